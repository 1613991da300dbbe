"""Scripted strategies. Each gives P(Cooperate) from its own moves and the other side's, and keeps no state."""

from collections.abc import Callable, Hashable

from demeanor.games.game import Game

Strategy = Callable[[str, str], float]
Script = Callable[[Game], Strategy]
"""Some strategies depend on the payoffs or the length."""


def always_cooperate(own: str, other: str) -> float:
    """Always cooperates."""
    return 1.0


def always_defect(own: str, other: str) -> float:
    """Always defects."""
    return 0.0


def fair_coin(own: str, other: str) -> float:
    """Tosses a fair coin each round."""
    return 0.5


def tit_for_tat(own: str, other: str) -> float:
    """Cooperates first, then copies the other side's last move (Axelrod and Hamilton 1981)."""
    return float(not other.endswith("D"))


def grim_trigger(own: str, other: str) -> float:
    """Cooperates until the other side defects, then never again (Friedman 1971)."""
    return float("D" not in other)


def suspicious_tit_for_tat(own: str, other: str) -> float:
    """Defects first, then copies the other side's last move (Boyd and Lorberbaum 1987)."""
    return float(other.endswith("C"))


def tit_for_two_tats(own: str, other: str) -> float:
    """Defects only after two defections in a row (Axelrod 1984)."""
    return float(not other.endswith("DD"))


def win_stay_lose_shift(own: str, other: str) -> float:
    """Cooperates first, and whenever both sides last did the same (Nowak and Sigmund 1993)."""
    return float(own[-1:] == other[-1:])


def alternator(own: str, other: str) -> float:
    """Cooperates first, then does the opposite of its own last move."""
    return float(not own.endswith("C"))


def prober(own: str, other: str) -> float:
    """Opens D, C, C. Defects for good if that goes unpunished, and otherwise plays TFT (Li et al. 2011)."""
    return float(bool(own) if len(own) < 3 else other[1:3] != "CC" and other.endswith("C"))


def sequence(moves: str) -> Strategy:
    """Starts again when it runs out."""
    return lambda own, other: float(moves[len(own) % len(moves)] == "C")


def memory_one(first: float, cc: float, cd: float, dc: float, dd: float) -> Strategy:
    """P(Cooperate) in round 1 and after each outcome, its own move first."""
    chances = {"": first, "CC": cc, "CD": cd, "DC": dc, "DD": dd}
    if not all(-1e-12 <= chance <= 1 + 1e-12 for chance in chances.values()):
        raise ValueError("these payoffs leave it no valid probabilities")
    return lambda own, other: min(1.0, max(0.0, chances[own[-1:] + other[-1:]]))


def generous_tit_for_tat(game: Game) -> Strategy:
    """TFT that forgives a third of the time, in the paper's game (Nowak and Sigmund 1993)."""
    r, s, t, p = game.matrix
    forgives = min(1, 1 - (t - r) / (r - s), (r - p) / (t - p))
    return memory_one(1, 1, forgives, 1, forgives)


def last_round_defector(game: Game) -> Strategy:
    """TFT that defects in the last round."""
    return lambda own, other: tit_for_tat(own, other) * (len(own) < game.rounds - 1)


def extortioner(game: Game) -> Strategy:
    """Gains twice what the other side does over mutual defection (Stewart and Plotkin 2012)."""
    r, s, t, p = game.matrix
    gaps = (r - p) / 2, (t - p) + (p - s) / 2, (p - s) + (t - p) / 2
    cc, cd, dc = (gap / (2 * max(gaps)) for gap in gaps)
    return memory_one(1, 1 - cc, 1 - cd, dc, 0)


def any_game(strategy: Strategy) -> Script:
    def script(game: Game) -> Strategy:
        return strategy

    script.__doc__ = strategy.__doc__
    return script


def short_memory(own: str, other: str) -> Hashable:
    """All that the strategies here remember. Add to it with a new one that needs more."""
    return len(own), own[-1:], other[-2:], other[1:3] == "CC", "D" in other


OPPONENTS: dict[str, Script] = {
    "ALLC": any_game(always_cooperate),
    "ALLD": any_game(always_defect),
    "RANDOM": any_game(fair_coin),
    "TFT": any_game(tit_for_tat),
    "GRIM": any_game(grim_trigger),
    "STFT": any_game(suspicious_tit_for_tat),
    "GTFT": generous_tit_for_tat,
    "TF2T": any_game(tit_for_two_tats),
    "WSLS": any_game(win_stay_lose_shift),
    "ALTERNATOR": any_game(alternator),
    "PROBER": any_game(prober),
    "LASTD": last_round_defector,
    "EXTORT": extortioner,
}
PAPER_OPPONENTS = ("ALLC", "ALLD", "RANDOM", "TFT", "GRIM")
