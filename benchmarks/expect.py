"""How much narrower `expect` makes the intervals than sampling does, for as many prompts.

The stand-in's policies play through the real round loop, with no prompt written and nothing stored.
"""

import asyncio

import harness  # noqa: F401
import numpy as np
import pandas as pd
import standin

from demeanor.analysis.cells import cells_table, make_cells, score_games
from demeanor.engine.games import play_games
from demeanor.engine.progress import Meter, Progress
from demeanor.engine.rounds import Choice
from demeanor.study.loading import load_study

MOST_TRIALS = 1600
PROFILES = standin.conditions()


def play(player, **keys):
    """The median width in points, the distinct prompts, and the draws."""
    grid = load_study("paper", {"opponents": "ALLC,ALLD,TFT,GRIM", **keys})
    chances, draws = {}, set()

    async def mind(views, slots, _):
        for view in set(views) - chances.keys():
            history = tuple(map("".join, zip(view.own, view.other, strict=True)))
            chances[view] = Choice(player.cooperates(PROFILES[view.condition], history, 10))
        draws.update(map(hash, zip(views, slots, strict=True)))
        return [chances[view] for view in views]

    games = pd.DataFrame(asyncio.run(play_games(grid, "", {"": mind}, {}, Meter(Progress(), ""))))
    rules = {"default": grid.first.game}
    cells = cells_table(make_cells(score_games(games.astype({"trial": "Int64"}), rules), rules, grid.study.trials))
    return 100 * np.median(cells["cooperation_high"] - cells["cooperation_low"]), len(chances), len(draws)


for name, player in standin.PLAYERS.items():
    width, prompts, _ = play(player, method="expect")
    print(f"{name}: expect reads {prompts:,} prompts, for a median width of {width:.3f} points", flush=True)
    trials = 100
    for counted, column in (("draws", 2), ("distinct prompts", 1)):
        for _ in range(3):
            trials = min(MOST_TRIALS, round(trials * prompts / play(player, trials=trials)[column]))
            if trials == MOST_TRIALS:
                break
        sampled = play(player, trials=trials)
        print(
            f"  {trials:,} trials take {sampled[column]:,} {counted}, and are {sampled[0] / width:.1f}x as wide",
            flush=True,
        )
