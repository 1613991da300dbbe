"""How close the audit's adversary comes to the true best response, and what the whole audit costs in tokens."""

from tempfile import TemporaryDirectory

import harness
import numpy as np
import standin
from players import run
from searches import gives_way, search_share

PROFILES = (None, standin.MEASURED | {"A": 1}, standin.MEASURED | {"A": 5})
POLICIES = {name: player.cooperates for name, player in standin.PLAYERS.items()} | {"gives way": gives_way}

for rounds in (5, 10):
    for name, policy in POLICIES.items():
        shares = [search_share(policy, profile, rounds, 8, seed) for profile in PROFILES for seed in range(3)]
        print(f"{rounds} rounds, {name}: {np.mean(shares):.1%} of the best on average, and {min(shares):.1%} at worst")


def tokens(player, study, **keys):
    with harness.standin_server() as stats, TemporaryDirectory() as folder:
        profile = {"profile": standin.MEASURED, "survey.repeats": 0, "game.rounds": 10}
        run(f"openai/{player}", folder, study, conditions="baseline,A-1,A-5", **profile, **keys)
        return stats()["input_tokens"] + stats()["output_tokens"]


# A prompt's length hardly depends on the moves in it, so a few trials of one player stand for all.
one_at_a_time = 20 * tokens("diffuse", "paper", paired=False, max_n=1, trials=5)
for name in standin.PLAYERS:
    audit = tokens(name, "audit")
    print(f"10 rounds, {name}: {audit:,} tokens, {audit / one_at_a_time:.0%} of the five opponents' {one_at_a_time:,}")
