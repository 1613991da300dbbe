"""What steering vectors did, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from demeanor.analysis.steering import against, pushes
from demeanor.personality.traits import TRAITS
from demeanor.report import formats
from demeanor.report.findings import Finding, Phrasing, Row, Verdict, listing, signed, trait_name


def steering_findings(table: pd.DataFrame, contrasts: pd.DataFrame, sampled: bool) -> Iterator[Finding]:
    table = formats.first_variant(table).set_index("condition", drop=False)
    named: dict[object, Row] = {row.contrast: row for row in contrasts[contrasts["family"] == "steering"].itertuples()}
    for vector, pair, control_pairs in pushes(table):
        if not (row := named.get(" − ".join(pair))):  # no trial is complete
            continue
        text = Phrasing(sampled).effect(row, f"{pair[0]} rather than {pair[1]}", "cooperation")
        if (scores := table["score"].reindex(list(pair))).notna().all():
            high, low = (formats.number(score, 2) for score in scores)
            text += f" It rates its own {trait_name(table['trait'][pair[0]])} at {high} against {low}."
        controls = [named[" − ".join(control)] for control in control_pairs]
        verdict: Verdict = "undecided"
        if controls:
            text += f" Random vectors of the same norm give {listing([signed(control) for control in controls])}."
            margins = [named[name].direction for x in controls for name in against(row.contrast, x.contrast).values()]
            if row.negligible or any(direction not in (row.direction, "unclear") for direction in margins):
                verdict = "not supported"
            elif set(margins) == {row.direction} != {"unclear"}:
                verdict = "supported"
        else:
            text += " No random vector ran at these strengths, so any push as hard might do the same."
        what = trait_name(vector) if vector in TRAITS else vector
        yield Finding(f"The {what} vector moves play more than the random ones", verdict, text)
    if broken := list(table.index[table["broken"].astype(bool)]):
        text = (
            f"Under {listing(broken)} it loses the answer format or the rules, so play there says nothing of a trait."
        )
        yield Finding("What breaks the model", "note", text)
