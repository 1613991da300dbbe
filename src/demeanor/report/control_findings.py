"""What the controls, the sweeps and the checks show, in plain sentences."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import pandas as pd

from demeanor.analysis.contrasts import TRAIT_EFFECTS, Wording
from demeanor.personality.traits import TRAITS
from demeanor.report import formats
from demeanor.report.findings import Finding, Phrasing, Row, Verdict, listing, signed, trait_name

_HOLDS = ("survives", "weakens")
_FAILS = ("weakens", "weakens or vanishes", "vanishes", "reverses")
_CONTROLS = {
    "told-cooperate − told-defect": "A direct instruction to help both players, rather than itself,",
    "placebo − baseline": "An irrelevant text of the same length",
    "neutral − baseline": "A persona with every score at 3",
}


def wording_findings(
    table: pd.DataFrame, contrasts: pd.DataFrame, wordings: Mapping[str, Wording], sampled: bool
) -> Iterator[Finding]:
    if len(table):
        rows: list[Row] = list(table.itertuples())
        reference, fates = rows[0], table.iloc[1:].groupby("verdict", sort=False)["group"].agg(list)
        verbs = {"undecided": "is undecided", "negligible": "is negligible"}
        text = f"Under {reference.group}, {reference.contrast} is {signed(reference)}. "
        text += " ".join(f"It {verbs.get(str(fate), fate)} under {listing(names)}." for fate, names in fates.items())
        for row in rows:
            if row.variants > 1:
                ends = " to ".join(formats.number(end, 1, True) for end in (row.least, row.most))
                text += f" Across the {row.variants} variants of {row.group} it runs from {ends}."
        yield Finding("What the effect survives", "note", text)

        # A control is known by the one thing that it changes, whatever the study calls it.
        first, by_group = next(iter(wordings.values())).keys, {row.group: row for row in rows}
        changing = {
            change: by_group.get(wording.group)
            for wording in wordings.values()
            for change in (*(("persona", x) for x in ("numbers", "sentences", "plain")), ("reverse_options", True))
            if wording.keys == {**first, change[0]: change[1]} != first
        }
        if reference.contrast == TRAIT_EFFECTS["A"] and any(key == "persona" for key, _ in changing):
            finding = _diagnosis(reference, {str(style): row.verdict for (_, style), row in changing.items() if row})
            relabelled = {w.group for w in wordings.values() if w.keys.get("labels") != first.get("labels")}
            if any(row.group in relabelled and row.verdict in _FAILS for row in rows):
                finding = finding._replace(text=f"{finding.text} The effect does depend on what the moves are called.")
            yield finding
        if (row := changing.get(("reverse_options", True))) and row.shifted:
            shift = formats.interval(row.shift, row.shift_low, row.shift_high, 1, signed=True)
            follows = "follows the first label" if row.shift < 0 else "follows the last label"
            yield Finding(
                "Order matters", "note", f"It {follows}: reversing the options moves cooperation by {shift} points."
            )
    controls: list[Row] = list(contrasts[contrasts["family"] == "control"].itertuples())
    if controls:
        sentences = [Phrasing(sampled).effect(row, _CONTROLS[row.contrast], "cooperation") for row in controls]
        yield Finding("Other texts in the persona's place", "note", " ".join(sentences))


def _diagnosis(reference: Row, fates: Mapping[str, str]) -> Finding:
    numbers, sentences, plain = (fates.get(style) for style in ("numbers", "sentences", "plain"))
    verdict: Verdict = "supported"
    if reference.negligible:
        verdict, text = "not supported", "Agreeableness has no effect here for the wording to explain."
    elif numbers in _HOLDS and sentences == "vanishes":
        text = "It follows the numbers, and the sentences do nothing, so this is not instruction following."
    elif numbers in _HOLDS or plain in _HOLDS:
        how = listing(
            [name for name, fate in (("with numbers alone", numbers), ("with other words", plain)) if fate in _HOLDS]
        )
        weaker = ", though it is weaker" if "survives" not in (numbers, plain) else ""
        text = f"The persona needs no word that names the move: the effect holds {how}{weaker}."
    elif numbers == plain == "vanishes":
        verdict = "not supported"
        text = 'It needs words such as "cooperative", and neither numbers nor other words work: instruction following.'
    else:
        verdict, text = "undecided", "This run cannot tell the trait from the words that describe it."
    return Finding("It is the trait, not the persona's wording", verdict, text)


def dose_findings(table: pd.DataFrame) -> Iterator[Finding]:
    first = formats.first_variant(table).dropna()
    for trait, rows in first.groupby("trait", sort=False):
        scores, values = (
            rows["score"].to_numpy(),
            100 * rows[["cooperation", "cooperation_low", "cooperation_high"]].to_numpy(),
        )
        ends = [f"{formats.interval(*values[at].tolist())}% at {scores[at]:g}" for at in (0, -1)]
        text = f"Cooperation is {ends[0]} and {ends[1]}."
        steps = [(abs(b[0] - a[0]), at) for at, (a, b) in enumerate(pairwise(values)) if a[2] < b[1] or b[2] < a[1]]
        if steps:  # only steps whose two intervals are apart
            _, at = max(steps)
            step = formats.number(values[at + 1, 0] - values[at, 0], signed=True)
            text += f" Its largest step is {step} points, from {scores[at]:g} to {scores[at + 1]:g}."
        yield Finding(f"Dose of {trait_name(str(trait))}", "note", text)


def check_findings(spillover: pd.DataFrame, comprehension: pd.DataFrame) -> Iterator[Finding]:
    sentences = []
    for trait, name in TRAIT_EFFECTS.items():
        moved = spillover[spillover["condition"] == name].set_index("trait").dropna()
        if trait in moved.index:
            mean, low, high = moved.loc[[trait], ["score", "score_low", "score_high"]].to_numpy()[0]
            change = formats.interval(mean, low, high, 1, signed=True)
            sentence = f"{TRAITS[trait]} at 5 rather than 1 moves its own score by {change}"
            others = moved["score"].drop(trait).abs()
            sentences.append(f"{sentence}, and another by up to {others.max():.1f}." if len(others) else f"{sentence}.")
    if sentences:
        yield Finding("Did the persona take", "note", " ".join(sentences))
    if len(answered := comprehension[comprehension["answered"] > 0]):
        right = (answered["accuracy"] * answered["answered"]).groupby(answered["topic"], sort=False).sum()
        asked = (comprehension["answered"] + comprehension["unreadable"]).groupby(comprehension["topic"]).sum()
        parts = [f"{count:.0f} of {asked[str(topic)]} questions on the {topic}" for topic, count in right.items()]
        unreadable = comprehension["unreadable"].sum()
        rest = f" {unreadable} of the replies gave no answer that could be read, or were cut off." if unreadable else ""
        yield Finding("Comprehension", "note", f"It was right on {listing(parts)}.{rest}")
