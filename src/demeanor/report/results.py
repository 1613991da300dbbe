"""A run's results as pandas tables."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from demeanor.analysis.contrasts import COLUMNS, contrast_rows
from demeanor.analysis.steering import steering_contrasts
from demeanor.report.control_findings import check_findings, dose_findings, wording_findings
from demeanor.report.findings import model_findings, selectivity_findings
from demeanor.report.game_findings import audit_findings, tournament_findings
from demeanor.report.model_tables import ModelTables
from demeanor.report.steering_findings import steering_findings
from demeanor.store.runs import Run


def _of_all_models(name: str) -> "cached_property[pd.DataFrame]":
    def table(self: "Results") -> pd.DataFrame:
        parts = [getattr(part, name).assign(model=part.run.model) for part in self.parts]
        whole: pd.DataFrame = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        return whole[["model", *whole.columns.drop("model")]]

    return cached_property(table)


class Results:
    """Each table is a DataFrame with the columns of the CSV file of the same name."""

    traits = _of_all_models("traits")
    conditions = _of_all_models("conditions")
    cells = _of_all_models("cells")
    games = _of_all_models("games")
    moves = _of_all_models("moves")
    rounds = _of_all_models("rounds")
    strategies = _of_all_models("strategies")
    fingerprint = _of_all_models("fingerprint")
    habits = _of_all_models("habits")
    endgame = _of_all_models("endgame")
    regret = _of_all_models("regret")
    usage = _of_all_models("usage")
    wording = _of_all_models("wording")
    dose = _of_all_models("dose")
    spillover = _of_all_models("spillover")
    reliability = _of_all_models("reliability")
    comprehension = _of_all_models("comprehension")
    steering = _of_all_models("steering")
    tournament = _of_all_models("tournament")
    audit = _of_all_models("audit")
    requirements = _of_all_models("requirements")

    TABLES = ("findings", "contrasts", *(name for name in list(vars()) if not name.startswith("_")))
    """Those above, and the two that compare models."""

    def __init__(self, runs: Sequence[Run], folder: Path) -> None:
        self.parts = [ModelTables(run) for run in runs]
        self.models = [run.model for run in runs]
        self.folder = folder

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        rows = contrast_rows([part.play for part in self.parts])
        rows += [row for part in self.parts for row in steering_contrasts(part.play, part.steering)]
        return pd.DataFrame(rows, columns=COLUMNS)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Each model's are for its first variant."""
        rows = []
        for part in self.parts:
            run, table = part.run, self.contrasts
            own = table[(table["model"] == run.model) & (table["variant"] == next(iter(run.rules)))]
            found = [
                *audit_findings(part.audit),
                *tournament_findings(part.tournament),
                *steering_findings(part.steering, own, run.sampled),
                *wording_findings(part.wording, own, run.wordings, run.sampled),
                *model_findings(part.traits, own, part.cells, run.sampled),
                *dose_findings(part.dose),
                *check_findings(part.spillover, part.comprehension),
            ]
            rows += [(run.model, *finding) for finding in found]
        rows += [("", *finding) for finding in selectivity_findings(self.contrasts, self.models)]
        return pd.DataFrame(rows, columns=["model", "claim", "verdict", "text"])

    @property
    def passed(self) -> bool:
        """Whether every model finished, and meets every requirement that the study states. Undecided is not a pass."""
        stated = sum(len(part.run.requirements) for part in self.parts)
        finished = all(part.run.conduct.finished for part in self.parts)
        return finished and bool((self.requirements["verdict"] == "pass").sum() == stated)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the numbers."""
        notes = [f"{part.run.model}: {note}" for part in self.parts for note in part.notes]
        apart = self.contrasts[self.contrasts["bought_apart"].astype(bool)]
        for model, rows in apart[apart["family"].isin(["headline", "declared", "condition"])].groupby(
            "model", sort=False
        ):
            names = ", ".join(rows["contrast"].unique())
            notes.append(
                f"{model}: The two sides of {names} were bought on different days, so drift could pass for an effect."
            )
        return notes

    def write(
        self, folder: str | os.PathLike[str] | None = None, reference: str | os.PathLike[str] | None = None
    ) -> None:
        """Writes tables, figures and report.html. `reference` is a CSV file of outside cell means to show alongside."""
        from demeanor.report.export import export

        export(self, Path(folder or self.folder), Path(reference) if reference else None)

    def __repr__(self) -> str:
        findings = zip(self.findings["model"], self.findings["text"], strict=True)
        return "\n".join(
            [f"Results in {self.folder}", *(f"{m}{': ' * bool(m)}{text}" for m, text in findings), *self.notes]
        )

    def _repr_html_(self) -> str:
        from demeanor.report.page import summary

        return summary(self)
