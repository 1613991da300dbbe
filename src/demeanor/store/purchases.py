"""The memory of what was paid for: prompts, requests, draws, odds and activations. Every write is committed at once."""

import hashlib
import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import chain

import safetensors.numpy

from demeanor.models.protocol import Answer, Decoding, Odds, Reply, Usage
from demeanor.store.records import Activations, Draw, Prompt, Slot, StoredOdds


@cache
def _sampling(decoding: Decoding, steer: str | None) -> str:
    """The token cap is left out, so that raising it keeps the replies that it did not cut."""
    settings = {
        "temperature": decoding.temperature,
        "reasoning_effort": decoding.reasoning_effort,
        "verbosity": decoding.verbosity,
        "extra": json.loads(decoding.extra) or None,
        "steer": steer,
    }
    return json.dumps({key: value for key, value in settings.items() if value is not None}, sort_keys=True)


def prompt_digest(identity: str, prompt: Prompt) -> bytes:
    sampling, texts = _sampling(prompt.decoding, prompt.steer and prompt.steer.key), chain(*prompt.messages)
    parts = (identity, sampling, *texts, *filter(None, [prompt.form.key]))
    return hashlib.sha256("".join(f"{len(part)}:{part}" for part in parts).encode()).digest()[:16]


class Purchases:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._lines: dict[str, int] = dict(db.execute("SELECT text, id FROM lines"))
        self._models: dict[str, int] = dict(db.execute("SELECT identity, id FROM models"))

    def model(self, identity: str) -> int:
        if identity not in self._models:
            with self._db:
                self._models[identity] = self._insert("models (identity)", identity)
        return self._models[identity]

    def find_prompt(self, digest: bytes) -> int | None:
        row = self._db.execute("SELECT id FROM prompts WHERE digest = ?", (digest,)).fetchone()
        return int(row[0]) if row else None

    def add_prompts(self, identity: str, prompts: Mapping[bytes, Prompt]) -> dict[bytes, int]:
        model, known, ids = self.model(identity), dict(self._lines), {}

        def line_id(text: str) -> int:
            known[text] = self._insert("lines (text)", text)
            return known[text]

        with self._db:
            for digest, (messages, decoding, _, steer) in prompts.items():
                packed = [(role, [known.get(x) or line_id(x) for x in text.split("\n")]) for role, text in messages]
                row = (digest, model, _sampling(decoding, steer and steer.key), to_json(packed))
                ids[digest] = self._insert("prompts (digest, model, sampling, messages)", *row)
        self._lines = known
        return ids

    def draws(self, prompt: int, seed: int) -> dict[Slot, list[Draw]]:
        """Each slot's attempts, in order."""
        rows = self._db.execute(
            """SELECT stream, trial, round, seat,
                   draws.id, request, attempt, reading, finish, max_tokens, temperature IS NOT NULL, void
               FROM draws JOIN requests ON requests.id = request
               WHERE prompt = ? AND seed = ? ORDER BY stream, trial, round, seat, attempt""",
            (prompt, seed),
        )
        found = defaultdict(list)
        for row in rows:
            found[Slot(*row[:4])].append(Draw(*row[4:]))
        return found

    def add_draws(
        self, identity: str, prompt: int, seed: int, answer: Answer, draws: list[tuple[Slot, int, Reply, str | None]]
    ) -> list[Draw]:
        """Each of `draws` is a slot, its attempt, the reply and how it was read."""
        model, decoding = self.model(identity), answer.ask.decoding
        with self._db:
            request = answer.request or self._add_request(model, "answered", False, answer.usage, None)
            self._db.execute(
                "UPDATE requests SET served_by = ?, temperature = ?, max_tokens = ? WHERE id = ?",
                (
                    answer.served_by,
                    decoding.temperature if answer.used_temperature else None,
                    decoding.max_tokens,
                    request,
                ),
            )
            stored = []
            for slot, attempt, reply, reading in draws:
                text = reply.text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
                draw = self._insert(
                    "draws (prompt, seed, stream, trial, round, seat, attempt, request, text, finish, reading)",
                    *(prompt, seed, *slot, attempt, request, text, reply.finish, reading),
                )
                stored.append(
                    Draw(
                        draw,
                        request,
                        attempt,
                        reading,
                        reply.finish,
                        decoding.max_tokens,
                        answer.used_temperature,
                        False,
                    )
                )
        return stored

    def odds(self, prompt: int, max_tokens: int) -> StoredOdds | None:
        query = "SELECT id, readings, unresolved FROM odds WHERE prompt = ? AND max_tokens = ?"
        row = self._db.execute(query, (prompt, max_tokens)).fetchone()
        return StoredOdds(row[0], json.loads(row[1]), row[2]) if row else None

    def add_odds(self, prompt: int, odds: Odds) -> StoredOdds:
        readings = {reading: float(mass) for reading, mass in odds.readings.items()}
        with self._db:
            row = (prompt, odds.ask.decoding.max_tokens, time.time(), to_json(readings), float(odds.unresolved))
            stored = self._insert("odds (prompt, max_tokens, time, readings, unresolved)", *row)
        return StoredOdds(stored, readings, odds.unresolved)

    def activations(self, identity: str, contexts: str) -> Activations | None:
        query = "SELECT tensors FROM activations WHERE model = ? AND contexts = ?"
        row = self._db.execute(query, (self._models.get(identity), contexts)).fetchone()
        return Activations(**safetensors.numpy.load(row[0])) if row else None

    def add_activations(self, identity: str, contexts: str, activations: Activations) -> None:
        model = self.model(identity)
        with self._db:
            self._insert("activations", model, contexts, safetensors.numpy.save(activations._asdict()))

    def gives_copies(self, identity: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM models WHERE identity = ? AND copies", (identity,)).fetchone())

    def void_shared_requests(self, identity: str) -> bool:
        """Keeps the draws that came several to a request, but never uses them again. False if done once before."""
        model = self.model(identity)
        with self._db:
            first = self._db.execute("UPDATE models SET copies = 1 WHERE id = ? AND NOT copies", (model,)).rowcount
            self._db.execute(
                """UPDATE draws SET void = 1 WHERE request IN (
                       SELECT request FROM draws JOIN requests ON requests.id = request
                       WHERE model = ? GROUP BY request HAVING count(*) > 1)""",
                (model,),
            )
        return bool(first)

    def book(self, identity: str, usage: Usage, cost: float | None) -> int:
        model = self.model(identity)
        with self._db:
            return self._add_request(model, "sent", True, usage, cost)

    def settle(self, request: int, outcome: str, usage: Usage | None, cost: float | None) -> None:
        with self._db:
            if usage is None:
                self._db.execute("UPDATE requests SET outcome = ? WHERE id = ?", (outcome, request))
            else:
                self._db.execute(
                    """UPDATE requests SET outcome = ?, worst_case = 0, input_tokens = ?, output_tokens = ?,
                       reasoning_tokens = ?, cost = ? WHERE id = ?""",
                    (outcome, *usage[:3], cost, request),
                )

    def price_earlier_requests(self, identity: str, input_rate: float, output_rate: float) -> None:
        with self._db:
            self._db.execute(
                """UPDATE requests SET cost = (input_tokens * ? + output_tokens * ?) / 1e6
                   WHERE cost IS NULL AND model = (SELECT id FROM models WHERE identity = ?)""",
                (input_rate, output_rate, identity),
            )

    def spent(self) -> float:
        return float(self._db.execute("SELECT total(cost) FROM requests").fetchone()[0])

    def _add_request(self, model: int, outcome: str, worst: bool, usage: Usage | None, cost: float | None) -> int:
        columns = "model, time, outcome, worst_case, input_tokens, output_tokens, reasoning_tokens, cost"
        tokens = usage[:3] if usage else (None,) * 3
        return self._insert(f"requests ({columns})", model, time.time(), outcome, worst, *tokens, cost)

    def _insert(self, into: str, *values: object) -> int:
        return self._db.execute(f"INSERT INTO {into} VALUES ({'?,' * (len(values) - 1)}?)", values).lastrowid or 0


to_json = json.JSONEncoder(separators=(",", ":")).encode
