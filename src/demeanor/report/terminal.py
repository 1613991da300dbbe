"""Progress on standard error, and results on standard output."""

import textwrap
import time
from typing import Self

import pandas as pd
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from demeanor.engine.pricing import Forecast
from demeanor.engine.progress import Progress
from demeanor.report import formats
from demeanor.report.results import Results

PLAIN_LINE_SECONDS = 30


def console(stderr: bool = False) -> Console:
    """Models' names and replies are never markup, and piped output is never folded."""
    shown = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not shown.is_terminal:
        shown.width = 200
    return shown


class TerminalProgress(Progress):
    """A bar for each model on a terminal, and a plain line now and then anywhere else."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = console(stderr=True)
        self._console.quiet = quiet
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            "left",
            console=self._console,
            transient=True,
            speed_estimate_period=120,
            disable=quiet or not (self._console.is_terminal or self._console.is_jupyter),
        )
        self._tasks: dict[str, bars.TaskID] = {}
        self._updated: dict[str, tuple[str, float]] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.live.stop()

    def say(self, message: str) -> None:
        self._console.print(message)

    def work(self, model: str, stage: str, done: float, total: float) -> None:
        shown, then = self._updated.get(model, ("", 0.0))
        if stage == shown and time.monotonic() - then < (PLAIN_LINE_SECONDS if self._bars.disable else 0.2):
            return
        self._updated[model] = (stage, time.monotonic())
        if model not in self._tasks:
            self._tasks[model] = self._bars.add_task(model)
        self._bars.update(self._tasks[model], description=f"{model}: {stage}", completed=done, total=total)
        if self._bars.disable:
            left = self._bars.tasks[self._tasks[model]].time_remaining
            self.say(f"{model}: {stage}" + (f", about {formats.duration(left)} left" if left else ""))


def describe(plan: Forecast) -> str:
    if plan.seconds:
        download = f"will download {plan.download_bytes / 1e9:.1f} GB from huggingface.co, then " * bool(
            plan.download_bytes
        )
        span = " to ".join(dict.fromkeys(map(formats.duration, plan.seconds)))
        return f"{plan.model}: {download}should take {span} on this machine."
    if not (plan.requests and plan.requests[1] and plan.input_tokens and plan.output_tokens):
        return f"{plan.model}: everything is already stored."
    counts = {
        "requests": plan.requests,
        "input tokens": plan.input_tokens,
        "output tokens, reasoning included": plan.output_tokens,
    }
    lines = [f"{low:,} to {high:,} {name}" for name, (low, high) in counts.items()]
    cost = " to ".join(map(formats.dollars, plan.cost)) if plan.cost else "unknown (set price.input and price.output)"
    return "\n  ".join([f"{plan.model}:", *lines, f"cost {cost}"])


def show(results: Results) -> None:
    out = console()
    for model, findings in results.findings.groupby("model", sort=False):
        out.print(f"{str(model) or 'Between models'}: findings, with 95% intervals", style="bold")
        for claim, verdict, text in findings[["claim", "verdict", "text"]].itertuples(index=False):
            lead = f"{claim}." if verdict == "note" else f"{claim}: {verdict}."
            out.print(
                textwrap.fill(
                    f"{lead} {text}",
                    min(out.width, 110),
                    break_on_hyphens=False,
                    initial_indent="- ",
                    subsequent_indent="  ",
                )
            )
        out.print()
    if len(results.traits):
        out.print(
            _table("Traits: mean (SD over repeats; for people, between people)", formats.traits(results.traits)), ""
        )
    for title, cells in formats.by_agent(results.cells, first_variant_only=True):
        out.print(_table(f"{title}: cooperation in % [95% interval]", formats.cells(cells, "cooperation")), "")
        out.print(_table(f"{title}: payoff in points [95% interval]", formats.cells(cells, "payoff")), "")
    for model, rows in results.wording.groupby("model", sort=False):
        out.print(
            _table(f"{model!s}: {rows['contrast'].iloc[0]} in cooperation, by wording", formats.wording(rows)), ""
        )
    for title, rows in formats.by_agent(results.steering, first_variant_only=True):
        out.print(_table(f"{title}: vectors and personas", formats.steering(rows)), "")
    for title, rows in formats.by_agent(results.audit):
        out.print(_table(f"{title}: against its best adversary [95% interval]", formats.audit(rows)), "")
    for row in results.usage.to_dict("records"):
        if row["input_tokens"] or row["failed"]:
            failed = f" ({row['faults']})" if row["failed"] else ""
            out.print(
                f"{row['model']}: {row['requests']:,} requests{failed}, {row['input_tokens']:,} input and "
                f"{row['output_tokens']:,} output tokens, cost {formats.dollars(row['cost'])}."
            )
    for note in results.notes:
        out.print(note)
    for title, rows in formats.by_agent(results.requirements):
        out.print("", _table(f"{title}: requirements", formats.requirements(rows)), "")


def _table(title: str, frame: pd.DataFrame) -> Table:
    columns = (Column(Text(str(name)), justify="right", overflow="fold") for name in frame.columns)
    table = Table(
        Column(overflow="fold"),
        *columns,
        title=Text(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        min_width=len(title),
    )
    table.pad_edge = table.show_edge = False
    table.collapse_padding = True
    for name, *values in frame.itertuples():
        table.add_row(*(Text(str(value)) for value in (name, *values)))
    return table
