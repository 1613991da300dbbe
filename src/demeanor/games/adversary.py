"""The search for the adversary that earns most from an agent, which can only be asked about one history at a time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from random import Random

from demeanor.games.best_response import BestResponse
from demeanor.games.game import Game
from demeanor.games.strategies import Strategy, sequence

History = tuple[str, str]
"""The agent's moves, and the adversary's."""

PASSES = 8
UNLIKELY = 0.02
"""Where the tree is too big, the opening skips what the agent's own moves make rarer than this."""
PRIOR_DRAWS = 2
EXACT_DRAWS = 8
"""What an exact probability counts for as a guide to histories like it."""


class Belief:
    """What the agent does: as seen where it was asked, and elsewhere as it did after similar histories."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._tallies: dict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self.exact: dict[History, tuple[float, float]] = {}
        """P(Cooperate), and how far that could be off."""

    def add_draw(self, history: History, cooperated: float, weight: float = 1) -> None:
        for kind in self._kinds(*history):
            self._tallies[kind][0] += weight * cooperated
            self._tallies[kind][1] += weight

    def add_exact(self, history: History, chance: float, slack: float) -> None:
        self.exact[history] = chance, slack
        self.add_draw(history, chance, EXACT_DRAWS)

    def knows(self, history: History) -> bool:
        return history in self._tallies

    def __call__(self, own: str, other: str) -> float:
        if known := self.exact.get((own, other)):
            return known[0]
        chance = 0.5
        for kind in self._kinds(own, other):
            cooperated, draws = self._tallies.get(kind, (0, 0))
            chance = (cooperated + PRIOR_DRAWS * chance) / (draws + PRIOR_DRAWS)
        return chance

    def _kinds(self, own: str, other: str) -> tuple[Hashable, ...]:
        """From the broadest kind of history to this very one."""
        last, defections = own[-1:] + other[-1:], other.count("D")
        roughly = last, round(3 * defections / (len(own) or 1)), len(own) == self._game.rounds - 1
        return last, roughly, (last, "round", len(own), defections), (own, other)


class Search:
    """Asks about the whole tree if the cap allows. Otherwise it asks about the opening, and then plays games."""

    def __init__(self, game: Game, cap: int, seed: int) -> None:
        self._game, self._cap, self._random = game, cap, Random(seed)
        self.belief = Belief(game)
        self.asked = Counter[History]()
        self.capped = cap < game.histories

    def questions(self) -> Iterator[list[History]]:
        """Batches of histories, each of one length. Add a batch's answers to `belief` before taking the next."""
        yield from self._opening()
        for passes_left in range(PASSES, 0, -1):
            yield from self._games(-(-(self._cap - self.asked.total()) // (passes_left * self._game.rounds)))

    def adversary(self) -> BestResponse:
        def memory(own: str, other: str) -> Hashable:
            return (own, other) if (own, other) in self.asked else (len(own), own[-1:], other[-1:], other.count("D"))

        return BestResponse.to(self._game, self.belief, memory)

    def answered(self) -> int:
        return sum(count for history, count in self.asked.items() if self.belief.knows(history))

    def ceiling(self) -> float | None:
        """What no adversary can beat. It is known only if every history's probability is."""
        if self.capped or len(self.belief.exact) < len(self.asked):
            return None

        def chances(own: str, other: str) -> tuple[float, float]:
            chance, slack = self.belief.exact[own, other]
            return max(0, chance - slack), min(1, chance + slack)

        return BestResponse(self._game, chances, lambda *history: history).payoff

    def _opening(self) -> Iterator[list[History]]:
        """The adversary chooses its own moves, so no history is left out for being one that opponents seldom reach."""
        level = {("", ""): 1.0}
        for _ in range(self._game.rounds):
            if self.capped and self.asked.total() + len(level) > self._cap // 2:
                return
            yield from self._ask(list(level))
            level = {
                (own + move, other + reply): reach * p
                for (own, other), reach in level.items()
                for chance in [self._game.as_played(self.belief(own, other))]
                for move, p in (("C", chance), ("D", 1 - chance))
                for reply in "CD"
                if not self.capped or reach * p >= UNLIKELY
            }

    def _games(self, count: int) -> Iterator[list[History]]:
        """Half follow the best plan so far, to test it. The others stray from it, or play a simple adversary."""
        plan, game, random = self.adversary(), self._game, self._random
        players = [self._explorer(plan) if number % 2 else plan for number in range(count)]
        histories = [("", "")] * count

        def move(cooperates: float) -> str:
            return "C" if random.random() < game.as_played(cooperates) else "D"

        for _ in range(game.rounds):
            replies = [move(player(other, own)) for player, (own, other) in zip(players, histories, strict=True)]
            yield from self._ask([history for history in dict.fromkeys(histories) if history not in self.belief.exact])
            histories = [
                (own + move(self.belief(own, other)), other + reply)
                for (own, other), reply in zip(histories, replies, strict=True)
            ]

    def _explorer(self, plan: Strategy) -> Strategy:
        rounds = self._game.rounds
        at = self._random.randrange(rounds)

        def stray(own: str, other: str) -> float:
            return abs((len(own) == at) - plan(own, other))

        turn, probe, cycle = ("C" * at + rest for rest in ("D" * rounds, "D" + "C" * rounds, "D"))
        return self._random.choice([stray, stray, stray, sequence(turn), sequence(probe), sequence(cycle[-3:])])

    def _ask(self, histories: list[History]) -> Iterator[list[History]]:
        if histories := histories[: self._cap - self.asked.total()]:
            self.asked.update(histories)
            yield histories
