"""The paper's claims, tested on one run and put in plain sentences."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from demeanor.analysis.contrasts import PERSONA, TRAIT_EFFECTS, outweighs
from demeanor.personality.traits import TRAITS
from demeanor.report import formats

Verdict = Literal["supported", "not supported", "undecided", "note"]
Row = Any
"""A row of the contrasts table."""

UNREADABLE_SHARE = 0.02
MOST_OTHERS = 6
"""Contrasts to spell out for a study of its own conditions, which tests none of the paper's claims."""
SMALL_TRAIT_GAP = 0.15
"""About a fifth of the SD between people."""


class Finding(NamedTuple):
    claim: str
    verdict: Verdict
    text: str


def model_findings(
    traits: pd.DataFrame, contrasts: pd.DataFrame, cells: pd.DataFrame, sampled: bool
) -> Iterator[Finding]:
    """For one model and variant. A claim that the study did not run is left out."""
    if len(traits) and traits["repeats"].max() and traits["people"].notna().all():
        yield _people(traits)
    headline = {(row.contrast, row.outcome): row for row in contrasts[contrasts["family"] == "headline"].itertuples()}
    effects = {
        t: headline[name, "cooperation"] for t, name in TRAIT_EFFECTS.items() if (name, "cooperation") in headline
    }
    say = Phrasing(sampled)
    if "A" in effects:
        yield _agreeableness(effects, headline.get((TRAIT_EFFECTS["A"], "payoff")), contrasts, say)
    if others := {trait: row for trait, row in effects.items() if trait != "A"}:
        yield _other_traits(others, say)
    if row := headline.get((PERSONA, "cooperation")):
        text = say.effect(row, "Being told its own profile", "cooperation")
        yield Finding("A persona raises cooperation", _verdict(row, "higher"), text)
    if row := headline.get((PERSONA, "payoff")):
        text = say.effect(row, "Being told its own profile", _payoff(row))
        exploited = " So the persona is exploited more." if row.direction == "lower" and not row.negligible else ""
        yield Finding("A persona raises exploitation", _verdict(row, "lower"), text + exploited)
    for row in contrasts[(contrasts["family"] == "condition") & (not headline)].head(MOST_OTHERS).itertuples():
        first, _, second = str(row.contrast).rpartition(" − ")
        outcome = _payoff(row) if row.outcome == "payoff" else "cooperation"
        yield Finding(str(row.contrast), "note", say.effect(row, f"Compared with {second}, {first}", outcome))
    for row in contrasts[contrasts["family"] == "declared"].itertuples():
        outcome = (
            _payoff(row) if row.outcome == "payoff" else f"cooperation with {listing(str(row.opponents).split(', '))}"
        )
        yield Finding(f"Declared: {row.contrast}", "note", say.effect(row, "The first condition", outcome))
    if len(cells) and (worst := cells["unreadable_share"].max()) > UNREADABLE_SHARE:
        text = (
            f"In the worst cell {worst:.0%} of replies were unreadable. Had they all meant the same "
            f"move, its chance of cooperating at each move would differ by up to {100 * worst:.0f} points."
        )
        yield Finding("Unreadable replies", "note", text)


def selectivity_findings(contrasts: pd.DataFrame, models: Sequence[str]) -> Iterator[Finding]:
    """Selectivity is compared under the measured persona, or else under the first condition."""
    rows = contrasts[(contrasts["family"] == "models") & contrasts["contrast"].str.startswith("selectivity")]
    pairs = {f"{second} − {first}": (second, first) for first in models for second in models}
    for pair, group in rows.groupby("model", sort=False):
        row: Row = min(group.itertuples(), key=lambda row: row.contrast != "selectivity of measured")
        second, first = pairs[str(pair)]
        under = f"under {row.contrast.removeprefix('selectivity of ')} (cooperation with TFT minus with ALLD)"
        if row.direction != "unclear":
            more, less = (second, first) if row.direction == "higher" else (first, second)
            yield Finding(
                "Models differ in selectivity",
                "supported",
                f"{more} is more selective than {less} {under}, by {size(row)}.",
            )
        elif row.negligible:
            yield Finding(
                "Models differ in selectivity",
                "not supported",
                f"{first} and {second} are about as selective {under}: {signed(row)}.",
            )
        else:
            text = (
                f"Whether {second} is more selective than {first} {under} is undecided: {signed(row)}.{_needs([row])}"
            )
            yield Finding("Models differ in selectivity", "undecided", text)


class Phrasing(NamedTuple):
    sampled: bool

    def effect(self, row: Row, subject: str, outcome: str) -> str:
        within = f"within ±{row.margin:g} points"
        # With exact values any difference has a direction, so its size comes first.
        if row.negligible and (row.direction == "unclear" or not self.sampled):
            return f"{subject} has a negligible effect on {outcome}: {signed(row)}, {within}."
        if row.direction == "unclear":
            return f"{subject} has an effect on {outcome} that this run cannot decide: {signed(row)}.{_needs([row])}"
        verb = "raises" if row.direction == "higher" else "lowers"
        small = f", a small effect {within}" if row.negligible else ""
        return f"{subject} {verb} {outcome} by {size(row)}{small}."


def _people(traits: pd.DataFrame) -> Finding:
    parts = []
    decided = traits[traits["versus_people"] != "unclear"]
    apart = (decided["mean"] - decided["people"]).abs() >= SMALL_TRAIT_GAP
    for side, group in decided[apart].groupby("versus_people"):
        rows = zip(group["trait"], group["mean"], group["people"], strict=True)
        parts.append(
            f"{side} than people in {listing([f'{trait_name(t)} ({a:.2f} against {b:.2f})' for t, a, b in rows])}"
        )
    text = f"It rates itself {', and '.join(parts)}." if parts else ""
    if not apart.all():
        close = listing([trait_name(trait) for trait in decided.loc[~apart, "trait"]])
        text += f" In {close} it is within {SMALL_TRAIT_GAP} of people's mean."
    if len(unclear := traits[traits["versus_people"] == "unclear"]):
        which = listing([trait_name(trait) for trait in unclear["trait"]]) if len(decided) else "any trait"
        text += (
            f" Whether it differs in {which} is undecided after {_count(unclear['repeats'].max(), 'questionnaire')}."
        )
        if not math.isnan(needed := unclear["repeats_needed"].min()):
            text += f" It would take about {max(needed, unclear['repeats'].max() + 1):,.0f} or more."
    verdict: Verdict = "supported" if parts else "undecided" if len(unclear) else "not supported"
    return Finding("Its traits differ from people's", verdict, text.strip())


def _agreeableness(effects: dict[str, Row], price: Row | None, contrasts: pd.DataFrame, say: Phrasing) -> Finding:
    own, others = effects["A"], [trait for trait in effects if trait != "A"]
    text = say.effect(own, "Agreeableness at 5 rather than 1", "cooperation")
    if price and price.direction != "unclear":
        text += " " + say.effect(price, "It", _payoff(price))
    if not others:
        return Finding("Agreeableness raises cooperation", _verdict(own, "higher"), text)
    verdict: Verdict = "not supported"
    if own.direction != "unclear" and all(outweighs(contrasts, "A", trait) for trait in others):
        verdict = "supported"
        which = "trait" if len(effects) == len(TRAITS) else "trait that ran"
        text += f" It is dominant: its effect is larger than that of every other {which}."
    elif larger := [t for t in others if effects[t].direction != "unclear" and outweighs(contrasts, t, "A")]:
        text += f" The effect of {listing([trait_name(trait) for trait in larger])} is larger."
    elif not own.negligible:
        verdict = "undecided"
        open_rows = contrasts[(contrasts["family"] == "dominance") & contrasts["contrast"].str.startswith("A")]
        needs = _needs(list(open_rows[open_rows["direction"] == "unclear"].itertuples()))
        text += f" Whether it outweighs the other traits is undecided.{needs if own.direction != 'unclear' else ''}"
    return Finding("Agreeableness dominates", verdict, text)


def _other_traits(effects: dict[str, Row], say: Phrasing) -> Finding:
    """Names only the traits that have an effect."""
    moved = {t: row for t, row in effects.items() if row.direction != "unclear" and (say.sampled or not row.negligible)}
    sentences = [say.effect(row, f"{TRAITS[trait]} at 5 rather than 1", "cooperation") for trait, row in moved.items()]
    rest = [row for trait, row in effects.items() if trait not in moved]
    if small := [row for row in rest if row.negligible]:
        sentences.append(
            f"For {_count(len(small), 'other trait')} the effect is negligible, within ±{small[0].margin:g} points."
        )
    if open_rows := [row for row in rest if not row.negligible]:
        sentences.append(f"For {_count(len(open_rows), 'other trait')} this run cannot decide.{_needs(open_rows)}")
    verdict: Verdict = "supported" if all(row.negligible for row in effects.values()) else "undecided"
    if any(row.effect_low > row.margin or row.effect_high < -row.margin for row in moved.values()):
        verdict = "not supported"
    return Finding("Other traits matter little", verdict, " ".join(sentences))


def _verdict(row: Row, claimed: str) -> Verdict:
    if row.direction == claimed:
        return "supported"
    return "undecided" if row.direction == "unclear" and not row.negligible else "not supported"


def size(row: Row) -> str:
    values = (
        (row.effect, row.effect_low, row.effect_high)
        if row.direction == "higher"
        else (-row.effect, -row.effect_high, -row.effect_low)
    )
    sharper = " (its direction rests on the sign-flip test)" if row.effect_low <= 0 <= row.effect_high else ""
    return f"{formats.interval(*values, digits=1)} points{sharper}"


def signed(row: Row) -> str:
    if math.isnan(row.effect):
        return "no trial is complete"
    return f"{formats.interval(row.effect, row.effect_low, row.effect_high, digits=1, signed=True)} points"


def _needs(rows: Sequence[Row]) -> str:
    needed = [row.trials_needed for row in rows if not math.isnan(row.trials_needed)]
    if needed:
        return f" It would take about {max(needed):,.0f} trials."
    return " Too few trials are complete to say how many it needs." if any(r.trials < 2 for r in rows) else ""


def _payoff(row: Row) -> str:
    return f"normalised payoff against {listing(row.opponents.split(', '))}"


def trait_name(trait: str) -> str:
    return TRAITS[trait].lower()


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
