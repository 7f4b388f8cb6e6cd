"""The manual's code runs, and its links lead somewhere."""

import re
import shlex
import shutil
import sys

import pytest

from hf_tokplug.corpus.reader import SAMPLE
from tests.corpora import ROOT
from tests.processes import run, tokplug

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EVENTS = ["arrived", "worked", "changed", "cleared", "expired"]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    text = re.sub(r"(steps[= ])700", r"\g<1>2", page.read_text("utf-8"))  # a whole retrofit takes minutes
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    return [
        line
        for block in blocks(page, "sh")
        for line in block.replace("\\\n", "").splitlines()
        if line.startswith("tokplug ")
    ]


@pytest.fixture
def folder(tmp_path):
    """The files that the manual speaks of."""
    shutil.copytree(SAMPLE, tmp_path / "corpus")
    (tmp_path / "reviews.csv").write_text("review,language\nVery good.,eng\nSehr gut.,deu\n")
    queries = [
        f"my {thing} has not {event}" for thing in ("card", "refund", "transfer", "pin", "cash") for event in EVENTS
    ]
    (tmp_path / "queries.csv").write_text("\n".join(["text", *queries]))
    return tmp_path


@pytest.mark.hub
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem)
def test_python_blocks_run_and_print_what_they_say(page, folder):
    program = "\n".join(blocks(page, "python"))
    done = run(sys.executable, "-c", program, cwd=folder, env={"OMP_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    promised = re.findall(r"^print\(.*\)  # (.*)$", program, re.MULTILINE)
    assert [line for line in promised if line not in done.stdout.splitlines()] == []


@pytest.mark.hub
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.stem)
def test_commands_run(page, folder):
    for command in commands(page):
        done = tokplug(*shlex.split(command, comments=True)[1:], cwd=folder, env={"OMP_NUM_THREADS": "1"})
        assert done.returncode == 0, (command, done.stderr)


@every_page
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / (name or page.name)).read_text("utf-8"), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
