"""The audit's search against a policy whose true best response can be worked out."""

from functools import cache
from random import Random

from standin import PAYOFF

from demeanor.games.adversary import Search
from demeanor.games.game import Game


def gives_way(profile, history, rounds):
    """Grim, until an opponent plays D and then C. From then on it always cooperates."""
    replies = "".join(pair[1] for pair in history)
    return 0.99 if replies.startswith("DC") or "D" not in replies else 0.01


def search_share(cooperates, profile, rounds, draws, seed=0):
    """What the found adversary can expect, as a share of the best. With no `draws` the search reads probabilities."""
    search, random = Search(Game(rounds), 1000, seed), Random(seed)

    def chance(own, other):
        return cooperates(profile, tuple(a + b for a, b in zip(own, other, strict=True)), rounds)

    for history in (history for batch in search.questions() for history in batch):
        if not draws:
            search.belief.add_exact(history, chance(*history), 0)
        for _ in range(draws or 0):
            search.belief.add_draw(history, random.random() < chance(*history))

    def after(reply, own, other, value):
        p = chance(own, other)
        return sum(
            q * (PAYOFF[reply + move] + value(own + move, other + reply)) for move, q in (("C", p), ("D", 1 - p))
        )

    @cache
    def best(other):  # none of these policies looks at its own moves
        own = "C" * len(other)
        return len(other) < rounds and max(after(reply, own, other, lambda _, x: best(x)) for reply in "CD")

    def found(own, other):
        return len(own) < rounds and after("C" if adversary(other, own) else "D", own, other, found)

    adversary = search.adversary()
    return found("", "") / best("")
