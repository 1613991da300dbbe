"""The manual's examples and links work."""

import re
from pathlib import Path

import pytest

from demeanor.study.loading import load_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, pages=PAGES):
    return [block for page in pages for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text.splitlines()[-1][:30])
def test_study_files_load(text, tmp_path):
    (tmp_path / "items.csv").write_text(blocks("csv")[0])
    (tmp_path / "study.toml").write_text(text)
    assert load_study(tmp_path / "study.toml", {}).variants


def test_a_model_of_ones_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,), names = blocks("python", [ROOT / "docs/providers.md"]), {}
    exec(code, names)
    assert names["results"].cells["cooperation"].between(0.3, 0.7).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
