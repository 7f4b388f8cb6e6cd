"""The manual's code runs, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import sys
import tomllib

import pytest

import hf_tokplug
from hf_tokplug.corpus.reader import SAMPLE
from tests.corpora import ROOT
from tests.processes import run, tokplug

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *DOCS]
TUTORIAL = ROOT / "docs" / "tutorial.md"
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


def install_plugins(page, folder):
    """Do what pip would with a page's pyproject.toml, and with the blocks that start with their file's name."""
    for block in blocks(page, "python"):
        if name := re.match(r"# (\w+\.py)\n", block):
            (folder / name[1]).write_text(block, "utf-8")
    for block in blocks(page, "toml"):
        project = tomllib.loads(block)["project"]
        metadata = folder / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
        lines = []
        for group, entries in project["entry-points"].items():
            lines += [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
        (metadata / "entry_points.txt").write_text("\n".join(lines))


@pytest.fixture
def folder(page, tmp_path):
    """The files that the manual speaks of."""
    install_plugins(page, tmp_path)
    shutil.copytree(SAMPLE, tmp_path / "corpus")
    (tmp_path / "reviews.csv").write_text("review,language\nVery good.,eng\nSehr gut.,deu\n")
    queries = [
        f"my {thing} has not {event}" for thing in ("card", "refund", "transfer", "pin", "cash") for event in EVENTS
    ]
    (tmp_path / "queries.csv").write_text("\n".join(["text", *queries]))
    return tmp_path


def check_python_blocks(page, folder, **environment):
    program = "\n".join(blocks(page, "python"))
    done = run(sys.executable, "-c", program, cwd=folder, env={"OMP_NUM_THREADS": "1", **environment})
    assert done.returncode == 0, done.stderr
    promised = re.findall(r"^print\(.*\)  # (.*)$", program, re.MULTILINE)
    assert [line for line in promised if line not in done.stdout.splitlines()] == []


def check_commands(page, folder, **environment):
    for command in commands(page):
        done = tokplug(
            *shlex.split(command, comments=True)[1:], cwd=folder, env={"OMP_NUM_THREADS": "1", **environment}
        )
        assert done.returncode == 0, (command, done.stderr)


def pages_with(examples):
    """The tutorial has a test of its own."""
    pages = [page for page in PAGES if examples(page) and page != TUTORIAL]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pytest.mark.hub
@pages_with(lambda page: blocks(page, "python"))
def test_python_blocks_run_and_print_what_they_say(page, folder):
    check_python_blocks(page, folder)


@pytest.mark.hub
@pages_with(commands)
def test_commands_run(page, folder):
    check_commands(page, folder, PYTHONPATH=f"{folder}{os.pathsep}{ROOT}")


@pytest.mark.slow
def test_the_tutorial_needs_no_file_and_no_download(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty-cache")}
    check_python_blocks(TUTORIAL, tmp_path, **offline)
    check_commands(TUTORIAL, tmp_path, **offline)


@every_page
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / (name or page.name)).read_text("utf-8"), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in DOCS if f"](docs/{page.name})" not in readme] == []


def test_the_pages_that_the_code_names_exist():
    sources = [
        path for name in ("hf_tokplug", "recipes", "examples", "scripts") for path in (ROOT / name).rglob("*.py")
    ]
    named = {page for path in sources for page in re.findall(r"\bdocs/[\w-]+\.md", path.read_text("utf-8"))}
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_files_that_contributors_are_sent_to_exist():
    guide = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    folders = [ROOT, ROOT / "hf_tokplug", ROOT / "hf_tokplug" / "comparison"]
    paths = re.findall(r"`([\w/]+\.pyi?)`", guide)
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


@pytest.mark.slow
def test_the_site_lists_every_public_name_and_fails_on_broken_links(tmp_path):
    for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "mkdocs.yml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    for name in ("hf_tokplug", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    broken = ["no-page.md", "metrics.md#no-anchor", "../no-code.py"]
    with (tmp_path / "docs" / "tutorial.md").open("a") as page:
        page.writelines(f"\n[A link]({target})\n" for target in broken)

    done = run(sys.executable, "-m", "mkdocs", "build", cwd=tmp_path)
    assert done.returncode != 0
    warnings = "\n".join(line for line in done.stderr.splitlines() if line.startswith("WARNING"))
    assert [target for target in broken if target not in warnings] == []

    reference = (tmp_path / "site" / "api.html").read_text("utf-8")
    listed = re.findall(r'<h3 id="hf_tokplug\.[\w.]+\.(\w+)"', reference)
    assert [name for name in hf_tokplug.__all__ if name not in listed] == []
