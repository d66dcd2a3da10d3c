"""The examples in the manual run, page by page, and its links lead somewhere."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import ebbscan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EBBSCAN = f'ebbscan() {{ {shlex.quote(sys.executable)} -m ebbscan "$@"; }}; set -o pipefail; '


def run_console(block, folder):
    """Run each `$ ` line. The lines shown under it must be what it prints, but for those left out as `...`."""
    for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *shown = entry.splitlines()
        script = EBBSCAN + command.removeprefix("uv run ")
        result = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, f"{command}\n{result.stderr}"
        printed = (result.stdout + result.stderr).splitlines()
        for line in shown:
            assert line.strip() in ("", "...") or line in printed, f"{command} printed:\n{result.stdout}"


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        else:
            run_console(block, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_heading(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_api_page_has_the_signature_of_every_public_name():
    shown = dict(
        re.findall(r"^([\w.]+)(\(.*\))$", (ROOT / "docs/api.md").read_text().replace("\n    ", " "), re.MULTILINE)
    )
    assert {name.partition(".")[0] for name in shown} >= set(ebbscan.__all__)
    for name, text in shown.items():
        parameters = inspect.signature(attrgetter(name)(ebbscan)).parameters.values()
        plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
        assert text == str(inspect.Signature(plain)), name
