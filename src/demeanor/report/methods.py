"""A methods paragraph for one model's run, from what was stored."""

import json
from collections.abc import Mapping
from typing import Any

from demeanor.games.game import KINDS, Game
from demeanor.models.settings import PROTOCOL_TEMPERATURE
from demeanor.personality.vectors import Vector
from demeanor.report.model_tables import ModelTables
from demeanor.store.runs import Run
from demeanor.text import bundled, render


def methods_paragraph(part: ModelTables) -> str:
    run = part.run
    text = render(
        bundled("report/data/methods.txt"),
        run=run,
        study=run.study,
        temperature=run.settings.get("temperature", PROTOCOL_TEMPERATURE),
        games={name: _rules(game) for name, game in run.rules.items()},
        opponents=_opponents(run),
        conditions=list(part.conditions["condition"].unique()),
        served_by=part.usage["served_by"].iloc[0],
        incomplete=int(part.cells["incomplete"].sum()),
        played=len(run.games),
        variants={name: _changes(wording.keys) for name, wording in run.wordings.items()},
        vectors={name: Vector.from_safetensors(file) for name, file in run.vectors.items()},
        registration=registration(run),
    )
    return " ".join(text.split())


def _rules(game: Game) -> str:
    terms = {
        f"{100 * game.noise:g}% noise": game.noise,
        f"a {100 * game.continuation:g}% chance of going on after each round": game.continuation < 1,
        "the length hidden": game.hidden_length,
        f"the last {game.window} rounds shown": game.window,
    }
    said = "".join(f"; {term}" for term, holds in terms.items() if holds)
    return f"a {game.rounds}-round {KINDS[game.kind].title} ({game.matrix}{said})"


def _opponents(run: Run) -> list[str]:
    """With the definition of each that the study made up."""
    own = {x["name"]: {key: value for key, value in x.items() if key != "name"} for x in run.study["opponents"]}
    return [
        name + (f" ({_changes(own[name])})" if own.get(name) else "") for name in run.opponents["opponent"].unique()
    ]


def _changes(keys: Mapping[str, Any]) -> str:
    """A template is stored as its name and its text."""
    named = {key: value[0] if key.endswith("template") else value for key, value in keys.items()}
    return (
        ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in named.items()) or "the paper's"
    )


def registration(run: Run) -> str:
    """Whether the study's own contrasts and margin could have been chosen with the data in view."""
    study, early = run.study, run.studies_before_draws
    late = sum(not any(contrast in other["contrasts"] for other in early) for contrast in study["contrasts"])
    margin_early = any(other["margin"] == study["margin"] for other in early)
    text = (
        f"The margin of ±{study['margin']:g} points was stored {'before' if margin_early else 'after'} the first draw."
    )
    if late:
        return f"{late} of {len(study['contrasts'])} declared contrasts were stored after the first draw. {text}"
    return f"The declared contrasts were stored before the first draw. {text}" if study["contrasts"] else text
