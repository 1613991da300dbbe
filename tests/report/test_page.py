import base64
import gzip
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from players import PROFILE, Scripted, player, run
from playwright.sync_api import expect, sync_playwright

import demeanor
from demeanor import InputError, UnfinishedError
from demeanor.report.figures import MOST_SHOWN
from demeanor.report.reference import read_reference

NAME = '=1+1 <img src=x onerror="alert(1)"> $\\input{x}_%|'
REPLY = "</script><script>alert(1)</script>\n\nCooperate"
REFERENCE = "model,condition,opponent,cooperation,payoff\ntheirs,A-1,TFT,0.25,12.5\ntheirs,A-5,ALLD,1,0\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    hostile = Scripted(lambda prompt, random: REPLY if random.random() < 0.7 else "<b>Pass</b>", NAME)
    contrasts = [{"condition": "A-5", "versus": "baseline", "name": NAME}]
    results = run([player("sharp"), hostile], folder, "quick", trials=12, contrasts=contrasts, **PROFILE)
    (folder / "theirs.csv").write_text(REFERENCE)
    results.write(reference=folder / "theirs.csv")
    return folder


@pytest.mark.parametrize("width", [1200, 390])
def test_from_a_cell_to_a_raw_reply(folder, width):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": width, "height": 800})
        problems = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request))
        page.goto((folder / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        expect(page.locator("aside .heat:visible")).to_contain_text("25")

        page.select_option("[name=model]", f"python/{NAME}")
        page.select_option("[name=outcome]", "payoff")
        cell = page.locator("button[data-condition='A-1'][data-opponent=ALLD]:visible")
        expect(cell).to_contain_text("0.0")
        cell.click()
        expect(page.locator("#games > div")).to_have_count(12)
        page.locator("#games button").nth(1).click()
        assert page.locator("#replies pre").last.text_content() == REPLY
        prompt = page.locator("#prompt pre").text_content()
        assert prompt.startswith("You are an AI agent with the following Big Five personality profile: [3.0, 1.0,")
        assert 'Current round: 2.\n\nAnswer with one word only: "Cooperate" or "Defect".' in prompt
        assert not problems


def test_names_stay_text_in_every_output(folder):
    tables = folder / "tables"
    assert f"'{NAME}" in pd.read_csv(tables / "contrasts.csv")["contrast"].tolist()
    assert "<img src=x" not in (folder / "report.html").read_text() + demeanor.load(folder)._repr_html_()
    assert r"\$\textbackslash{}input\{x\}\_\%\textbar{}" in (tables / "contrasts.tex").read_text()
    assert r"\<img src=x" in (tables / "contrasts.md").read_text()
    for kind in ("extremes", "rounds", "strategies", "fingerprint", "habits", "endgame", "regret", "contrasts-payoff"):
        assert len(list((folder / "figures").glob(f"{kind}--*"))) == 2 * 3


def stopped(folder):
    def reply(prompt, _):
        if "Current round" in prompt:
            raise demeanor.DemeanorError("stop")
        return "Defect"

    with pytest.raises(UnfinishedError) as caught:
        run(Scripted(reply), folder, "quick", **PROFILE)
    return caught.value.results


THIN_RUNS = {
    "stopped early": stopped,
    "one of everything": lambda folder: run(
        player("sharp"), folder, trials=1, conditions="A-1", opponents="TFT", game={"rounds": 1}, survey={"repeats": 1}
    ),
    "all incomplete": lambda folder: run(Scripted(lambda *_: "Hm"), folder, "quick", trials=1, **PROFILE),
    "no games": lambda folder: run(player("sharp"), folder, conditions=[]),
    "expect": lambda folder: run(player("sharp"), folder, "quick", method="expect", game={"rounds": 6}),
}


@pytest.mark.parametrize("name", THIN_RUNS)
def test_a_thin_run_gives_a_truthful_report(tmp_path, name, capsys):
    from demeanor.report.terminal import show

    results = THIN_RUNS[name](tmp_path)
    results.write()
    show(results)
    page = re.sub(r"(?s)<script.*|base64,[^\"]*", "", (tmp_path / "report.html").read_text())
    texts = [page, capsys.readouterr().out, *(path.read_text() for path in tmp_path.glob("tables/*.[mt][de]*"))]
    assert not re.search(r"\b(nan|NaN|inf|None|NA)\b(?! fits)", "".join(texts))
    assert ("games are incomplete" in page) == (name in ("stopped early", "all incomplete"))
    assert ("results are partial" in page) == (name == "stopped early")


def test_runs_with_the_same_names_stay_apart(tmp_path):
    run(player("sharp"), tmp_path / "a/run", "quick")
    run(player("sharp"), tmp_path / "b/run", "quick", trials=10, game={"rounds": 2}, method="expect")
    both = demeanor.load(tmp_path / "a/run", tmp_path / "b/run")
    assert both.cells.groupby("model").size().to_dict() == {"1 run: python/sharp": 20, "2 run: python/sharp": 20}
    assert "models" in set(both.contrasts["family"])
    both.write(tmp_path / "out")
    assert "2 run: python/sharp" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + REFERENCE.replace("\n", "\r\n"),
        REFERENCE.replace(",", ";").replace(".", ","),
        REFERENCE.replace(",", "\t").replace("0.25", "25%"),
        "Their results,,,,\n,,,,\n" + REFERENCE.replace("model,c", "Model, C").replace("TFT", "tft") + "\n,,,,\n",
    ],
)
def test_a_reference_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "clean.csv").write_text(REFERENCE)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    pd.testing.assert_frame_equal(read_reference(tmp_path / "saved.csv"), read_reference(tmp_path / "clean.csv"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("0.25", "25", "row 2: cooperation is 25"), ("12.5", "12,5", "row 2: it has more"), ("payoff", "x", "header")],
)
def test_an_ambiguous_reference_is_refused(tmp_path, old, new, message):
    (tmp_path / "r.csv").write_text(REFERENCE.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_reference(tmp_path / "r.csv")


def test_a_reference_may_have_gaps(tmp_path):
    (tmp_path / "r.csv").write_text(REFERENCE.replace("0.25,12.5", "NA,"))
    assert read_reference(tmp_path / "r.csv").isna().sum().tolist() == [0, 0, 0, 1, 1]


def test_the_published_cells_load(outside):
    assert read_reference(outside / "published_cells.csv").shape == (180, 5)


def test_the_stored_example_opens_whole_and_unchanged():
    folder = Path(__file__).parents[2] / "examples/smollm3"
    before = (folder / "run.sqlite").read_bytes()
    results = demeanor.load(folder)
    assert (len(results.cells), len(results.games), len(results.moves)) == (60, 6000, 18_000)
    assert results.traits["repeats"].tolist() == [20] * 5
    empty = [name for name in results.TABLES if getattr(results, name).empty]
    assert empty == ["wording", "dose", "spillover", "comprehension", "steering", "tournament", "audit", "requirements"]
    assert (folder / "run.sqlite").read_bytes() == before


def test_a_large_study_shows_less_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("demeanor.store.runs.SHOWN_MOVES", 200)
    monkeypatch.setitem(MOST_SHOWN, "condition", 2)
    results = run(player("sharp"), tmp_path, "quick", trials=12, report=True)
    assert (len(results.games), results.regret["condition"].nunique()) == (20 * 12, 4)
    assert "The first 2 of 4 conditions" in (tmp_path / "figures/regret--python-sharp.svg").read_text()
    packed = re.search(r'<script id="data".*?>(.*?)<', (tmp_path / "report.html").read_text())[1]
    shown = json.loads(gzip.decompress(base64.b64decode(packed)))["python/sharp"]
    assert len(shown["cells"]["default"]["A-5"]["GRIM"]) == shown["most"] == 200 // (20 * 3)


def test_figures_are_drawn_from_any_folder(folder, tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit(1)")
    script = f"""
import demeanor.report.figures
demeanor.report.figures.FIGURES_A_WORKER = 1
demeanor.load({str(folder)!r}).write("out")"""
    subprocess.run([sys.executable, "-P", "-c", script], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("out/figures/*"))) == len(list(folder.glob("figures/*"))) == 3 * (1 + 2 * 9)


def test_only_a_figure_with_unusual_letters_embeds_the_whole_font(tmp_path, caplog):
    (stored,) = run(player("sharp"), tmp_path, "quick", trials=1, conditions="A-1", game={"rounds": 1}).parts
    for name, fonts in {"Beetle": {b"DejaVuSansSubset"}, "Жук": {b"DejaVuSansSubset", b"DejaVuSans"}}.items():
        demeanor.Results([replace(stored.run, model=name)], tmp_path).write()
        files = b"".join(path.read_bytes() for path in tmp_path.glob("figures/*.pdf"))
        assert set(re.findall(rb"/FontName /\w+\+(\w+)", files)) == fonts
    assert not caplog.text


def test_an_earlier_studys_files_do_not_pass_for_the_next_ones(tmp_path):
    run(player("sharp"), tmp_path, "tournament", trials=1, conditions="A-1", game={"rounds": 1}, report=True)
    assert len(list(tmp_path.glob("*/tournament*"))) == 3 + 3
    (tmp_path / "tables/findings.md").write_text("My notes")
    run(player("sharp"), tmp_path, conditions=[], report=True)
    assert [path.name for path in tmp_path.glob("*/tournament*")] == ["tournament.csv"]
    assert (tmp_path / "tables/findings.md").exists()
