"""The `demeanor` command. Each verb imports what it needs, so that help comes at once."""

import shlex
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demeanor.errors import BudgetError, DemeanorError, InputError, UnfinishedError

if TYPE_CHECKING:
    from demeanor.api import Results
    from demeanor.job import Job

ASK_ABOVE_DOLLARS = 5
REQUIREMENT_NOT_MET = 3

app = typer.Typer(
    help="Measure a language model's Big Five personality, steer it, and see how it plays repeated games.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def run(
    study: Annotated[str, typer.Argument(help="A TOML file, or a bundled study.")] = "quick",
    models: Annotated[
        list[str] | None, typer.Option("--model", "-m", metavar="PROVIDER/NAME", help="Replaces the study's models.")
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="By default runs/NAME.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Overrides a key, as in game.rounds=5.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="The most that this folder may ever spend.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run hf/ models on this Dask scheduler, or on 'local' workers."),
    ] = None,
    cluster_wait: Annotated[float, typer.Option(metavar="SECONDS", help="How long it may have no worker.")] = 600,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what it would take, and send nothing.")] = False,
    prompts: Annotated[bool, typer.Option("--prompts", help="A dry run that also prints the exact prompts.")] = False,
) -> None:
    """Run a study, buying only what is not stored yet."""
    from demeanor.study.loading import parse_setting

    keys = dict(map(parse_setting, settings or ()))
    from demeanor.job import prepare
    from demeanor.report.terminal import TerminalProgress, describe

    job = prepare(study, models or None, out, budget, keys).on(cluster, cluster_wait)
    for title, prompt in job.first_prompts().items() if prompts else ():
        typer.echo("".join(f"=== {title} [{role}]\n{text}\n\n" for role, text in prompt.messages), nl=False)
    if dry_run or prompts:
        typer.echo("\n".join(map(describe, job.forecast())))
        return
    if budget is None and sys.stdin.isatty():
        _confirm_cost(job)
    try:
        with TerminalProgress() as progress:
            results = job.run(progress)
    except UnfinishedError as error:
        if error.results:
            _show(error.results)
        raise
    _show(results)
    if not results.passed:
        raise typer.Exit(REQUIREMENT_NOT_MET)


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="A run's folder, or several to compare.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="By default the run's own.")] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV file of someone else's cell means, to show alongside.")
    ] = None,
) -> None:
    """Rebuild tables, figures and the page from the store."""
    from demeanor.api import load

    if len(folders) > 1 and not out:
        raise InputError("A comparison needs a folder of its own. Add -o DIR.")
    results = load(*folders)
    results.write(out, reference)
    _show(results, out)


@app.command()
def init(
    study: Annotated[str, typer.Argument(help="The bundled study to start from, or a new file's name.")] = "quick",
) -> None:
    """Write a commented study file to edit."""
    from demeanor.study.bundled import bundled_studies, bundled_text

    path = Path(study if study.endswith(".toml") else f"{study}.toml")
    text = bundled_text(path.stem if path.stem in bundled_studies() else "quick" if study.endswith(".toml") else study)
    if path.exists():
        raise InputError(f"{path} exists already. Move it away, or give another name that ends in .toml.")
    path.write_text(text, encoding="utf-8")
    typer.echo(f"Wrote {path}. Edit it, then: demeanor run {shlex.quote(str(path))}")


@app.command("list")
def list_choices() -> None:
    """List bundled studies, opponents, games, messages and providers."""
    from demeanor.games.game import KINDS, Game
    from demeanor.games.prompt import SPEECHES
    from demeanor.games.strategies import OPPONENTS
    from demeanor.models.providers import PROVIDERS
    from demeanor.study.bundled import bundled_studies, bundled_text

    sections: dict[str, dict[str, str | None]] = {
        "Studies": {name: bundled_text(name).splitlines()[0].removeprefix("# ") for name in bundled_studies()},
        "Opponents": {name: strategy.__doc__ for name, strategy in OPPONENTS.items()},
        "Games": {
            name: f"{kind.title}: {kind.usual}" if kind.usual else "Any game.payoffs" for name, kind in KINDS.items()
        },
        "Messages": {name: speech.format(*Game.labels) for name, speech in SPEECHES.items()},
        "Providers": {f"{name}/": provider.summary for name, provider in PROVIDERS.items()},
    }
    for title, entries in sections.items():
        typer.echo("\n".join([title, *(f"  {name:<19}{summary}" for name, summary in entries.items())]))


def _confirm_cost(job: "Job") -> None:
    from demeanor.report.terminal import describe

    plans = [] if all(agent.is_local for agent in job.agents) else job.forecast()
    if sum(plan.cost[1] for plan in plans if plan.cost) > ASK_ABOVE_DOLLARS:
        typer.echo("\n".join(map(describe, plans)), err=True)
        if not typer.confirm("There is no --budget. Go on?", err=True):
            raise DemeanorError("Nothing was sent. Add --budget USD to cap the cost.")


def _show(results: "Results", out: Path | None = None) -> None:
    from demeanor.report.terminal import show

    show(results)
    typer.echo(f"Report: {(out or results.folder) / 'report.html'}")


def _next_step(error: UnfinishedError) -> str:
    budgets = [cause.suggestion for cause in error.causes.values() if isinstance(cause, BudgetError)]
    if not budgets:
        return "\nWhat was bought is stored, and running again goes on from there." if error.results else ""
    words = ["demeanor", *sys.argv[1:]]
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if "--budget" not in (before, word.split("=")[0])
    ]
    return f"\nTo go on: {shlex.join([*kept, '--budget', f'{max(budgets):g}'])}"


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # on Windows a pipe's own encoding has no minus sign
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="demeanor")
    except DemeanorError as error:
        typer.echo(f"Error: {error}{_next_step(error) if isinstance(error, UnfinishedError) else ''}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        typer.echo(f"Error: {error}. Check the disk and the folder's permissions, then run again.", err=True)
        sys.exit(1)
