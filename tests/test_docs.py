"""Every `python` block, and every `coalhmm` line of a `console` block, runs as it is written."""

import logging
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

import coalhmm
from coalhmm.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_command(line):
    outcome = CliRunner().invoke(main, shlex.split(line, comments=True)[1:], catch_exceptions=False)
    assert outcome.exit_code == 0, f"{line}\n{outcome.output}"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    run_command(f"coalhmm simulate -o {shlex.quote(str(folder / 'demo'))}")
    run_command(f"coalhmm simulate --data array -o {shlex.quote(str(folder / 'array'))}")
    return folder


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, simulated, tmp_path, monkeypatch):
    if page.name not in ("README.md", "tutorial.md"):  # those make their own files
        shutil.copytree(simulated, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("coalhmm"), "handlers", [])
    names = {"__name__": "example"}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            for line in text.replace("\\\n", " ").splitlines():
                if line.startswith("coalhmm "):
                    run_command(line)
    plt.close("all")


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", *sorted((ROOT / "figures").glob("*.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            anchors = [re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in anchors + re.findall(r'<a id="(.*?)">', path.read_text())


def test_the_reference_lists_every_public_name_and_command():
    text = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in coalhmm.__all__ if f"`{name}" not in text] == []
    assert [name for name in COMMANDS if f"coalhmm {name}`" not in text] == []
    assert all(getattr(coalhmm, name) for name in coalhmm.__all__)
