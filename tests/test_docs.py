"""The manual's examples and links work."""

import re
import shlex
from pathlib import Path
from random import Random

import generate_reference
import numpy as np
import pytest
from players import Anything, run
from safetensors.numpy import save_file
from typer.main import get_command

import demeanor
from demeanor.cli.main import app
from demeanor.study.loading import load_study, parse_setting

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, pages=PAGES):
    return [block for page in pages for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.fixture
def scene(tmp_path, monkeypatch, serve):
    """A folder with the files that the examples name, and a server behind `openai/`."""
    monkeypatch.chdir(tmp_path)
    server, model = serve("openai"), Anything()
    server.usual = lambda seen: server.wire.answer([model.reply(seen.prompt, Random(at)) for at in range(seen.n)])
    Path("items.csv").write_text(blocks("csv")[0])
    for name in ("current.txt", "new.txt"):
        Path(name).write_text(f"You are the {name} assistant.")
    save_file({"layer.1": np.ones(64, np.float32)}, "mine.safetensors", {"model": "python/steered"})


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text.splitlines()[-1][:30])
def test_study_files_run(text, scene):
    Path("study.toml").write_text(text)
    study = load_study("study.toml", {}).study
    smaller = {"audit.prompts": 30, "audit.draws": 1} if study.audit else {"trials": 2}
    if study.survey.inventory:
        demeanor.estimate("study.toml")
    else:
        assert run(Anything(), "out", "study.toml", **smaller).cells["games"].all()


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.splitlines()[-1][:30])
def test_programs_run(code, scene, monkeypatch):
    written = []
    monkeypatch.setattr(demeanor.Results, "write", lambda results, *_: written.append(results))  # figures are slow
    exec(code.replace("trials=50", "trials=2"), {})
    assert written[0].cells["games"].all()


def test_commands_and_their_studies_exist(scene):
    lines = [line for page in PAGES for line in re.findall(r"^(?:- run: )?demeanor (run .*)", page.read_text(), re.M)]
    assert len(lines) > 8
    for line in lines:
        given = get_command(app).commands["run"].make_context("run", shlex.split(line, comments=True)[1:]).params
        if not given["study"].endswith(".toml"):
            assert load_study(given["study"], dict(map(parse_setting, given["settings"] or ()))).variants


def test_the_reference_is_not_stale():
    assert generate_reference.PAGE.read_text(encoding="utf-8") == generate_reference.reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
