"""Every example in the manual runs, and the manual keeps up with the code."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT

from goodfit.cli import run
from goodfit.findings import CATALOGUE
from goodfit.models.library import LIBRARY

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "docs" / "images").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page):
    namespace = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("goodfit "):
            assert run(shlex.split(line, comments=True)[1:]) == 0, line
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_shows_what_the_command_prints(capsys):
    command = re.search(r"\.venv/bin/(goodfit compare .*)", PAGES[0].read_text("utf-8"))[1]
    assert run(shlex.split(command)[1:]) == 0
    assert capsys.readouterr().out == blocks(PAGES[0], "text")[0]


def test_the_readme_gives_windows_the_same_commands():
    posix = blocks(PAGES[0], "sh")[0].replace(" && ", "\n").replace("python3", "py")
    windows = blocks(PAGES[0], "bat")[0].replace(".\\.venv\\Scripts", ".venv/bin")
    assert windows.replace("\\", "/").splitlines() == list(dict.fromkeys(posix.splitlines()))


def test_every_finding_and_curve_is_in_the_manual():
    findings, curves = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("findings.md", "curves.md")
    )
    for kind in CATALOGUE.values():
        assert f"| `{kind.code}` | {kind.severity} | {kind.meaning} | {kind.advice} |" in findings
    assert all(f"`{name}`" in curves for name in LIBRARY)
