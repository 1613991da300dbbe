"""Running every condition's search for an adversary, side by side."""

from collections.abc import Mapping
from itertools import islice

from demeanor.engine.minds import Mind, View
from demeanor.engine.progress import Meter
from demeanor.games.adversary import Search
from demeanor.games.strategies import Strategy
from demeanor.models.protocol import stable_hash
from demeanor.store.records import Audit, Slot
from demeanor.study.grid import Grid

Adversaries = Mapping[tuple[str, str, str], Strategy]
"""By variant, condition and opponent."""


async def find_adversaries(grid: Grid, mind: Mind, meter: Meter) -> tuple[Adversaries, list[Audit]]:
    """The search draws from a stream of its own, so the games that score an adversary are fresh."""
    if not (audit := grid.study.audit):
        return {}, []
    exact = grid.study.method == "expect"
    draws = 1 if exact else audit.draws
    searches = {
        (variant.name, condition.name, opponent.name): Search(variant.game, audit.prompts, stable_hash(grid.study.seed))
        for variant in grid.variants.values()
        for condition in variant.conditions
        for opponent in grid.opponents.values()
        if opponent.kind == "adversary"
    }
    questions = {key: search.questions() for key, search in searches.items()}
    meter.stage("search for an adversary")
    while asked := [(key, history) for key, batches in questions.items() for history in next(batches, ())]:
        views, slots = [], []
        for (variant, condition, opponent), history in asked:
            number, visits = len(history[0]) + 1, searches[variant, condition, opponent].asked[history]
            message = grid.opponents[opponent].message(grid.variants[variant].game, number)
            views += [View(variant, condition, *history, message)] * draws
            slots += [Slot("audit", visits * draws - draw, number) for draw in range(draws)]
        choices = iter(await mind(views, slots, 4 * draws))
        for key, history in asked:
            for choice in islice(choices, draws):
                if choice.cooperates is not None and exact:
                    searches[key].belief.add_exact(history, choice.cooperates, choice.slack)
                elif choice.cooperates is not None:
                    searches[key].belief.add_draw(history, choice.cooperates)
    audits = [Audit(*key, search.answered(), search.capped, search.ceiling()) for key, search in searches.items()]
    return {key: search.adversary() for key, search in searches.items()}, audits
