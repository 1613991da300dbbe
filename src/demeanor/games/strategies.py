"""Scripted strategies. Each gives P(Cooperate) from its own moves and the other side's, and keeps no state."""

from collections.abc import Callable

Strategy = Callable[[str, str], float]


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


OPPONENTS: dict[str, Strategy] = {
    "ALLC": always_cooperate,
    "ALLD": always_defect,
    "RANDOM": fair_coin,
    "TFT": tit_for_tat,
    "GRIM": grim_trigger,
}
