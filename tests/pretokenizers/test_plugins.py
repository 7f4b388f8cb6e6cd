import shutil
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hf_tokplug import SubwordTokenizer, TrigramTokenizer, get_pre_tokenizer
from tests import suite
from tests.processes import python, run

PLUGIN = Path(__file__).with_name("plugin")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the plug-in and its entry point, as an install leaves them. pip would download setuptools."""
    folder = shutil.copytree(PLUGIN, tmp_path_factory.mktemp("plugin") / "site")
    project = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]
    [(group, entries)] = project["entry-points"].items()
    metadata = folder / "tokplug_delimiter-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\ndelimiter = {entries['delimiter']}\n")
    return folder


@pytest.fixture
def site_by_pip(tmp_path_factory):
    """A folder with the plug-in installed in it by pip."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(PLUGIN, folder / "source")
    done = run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site", source)
    assert done.returncode == 0, done.stderr
    return folder / "site"


@pytest.mark.slow
def test_a_plugin_splits_saves_and_loads(site_by_pip, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site_by_pip)
    assert get_pre_tokenizer("delimiter").spans("a b,c") == [(0, 3), (4, 5)]
    tokenizer = TrigramTokenizer(pre_tokenizer="delimiter:;")
    assert tokenizer.words("a,b;;c d") == ["a,b", ";;", "c d"]  # what it leaves out is kept

    tokenizer.save_pretrained(tmp_path)
    program = (
        "import hf_tokplug; print(json.dumps(hf_tokplug.TrigramTokenizer.from_pretrained(sys.argv[1]).words('a,b;c')))"
    )
    assert python(program, tmp_path, env={"PYTHONPATH": str(site_by_pip)}) == ["a,b", ";", "c"]

    monkeypatch.undo()
    with pytest.raises(ValueError, match=r"Unknown pre-tokenizer 'delimiter:;'.*install the package"):
        TrigramTokenizer.from_pretrained(tmp_path)


def test_what_a_plugin_leaves_out_is_a_boundary_too(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    assert SubwordTokenizer.wrap(suite.byte_bpe()).tokenize(" the") == ["Ġthe"]
    assert SubwordTokenizer.wrap(suite.byte_bpe(), "delimiter:h").tokenize(" the") == ["Ġt", "h", "e"]


def test_a_plugin_need_not_be_safe_for_threads(site, monkeypatch):
    def spans_through_own_state(self, text):
        self.text = text
        time.sleep(0.001)  # lets the other threads run
        return [(0, len(self.text))]

    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr("tokplug_delimiter.Delimiter.spans", spans_through_own_state)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(get_pre_tokenizer("delimiter").spans, ["a" * length for length in range(1, 20)]))
    assert found == [[(0, length)] for length in range(1, 20)]


@pytest.mark.parametrize("spans", [[(0, 9)], [(1, 1)], [(0, 2), (1, 3)], [(-1, 1)]])
def test_bad_spans_are_refused(site, monkeypatch, spans):
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr("tokplug_delimiter.Delimiter.spans", lambda self, text: spans)
    with pytest.raises(ValueError, match="The plug-in 'delimiter' gave the span"):
        get_pre_tokenizer("delimiter").spans("abc")
