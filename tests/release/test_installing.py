"""The package installs outside the checkout, with and without a C compiler, and works without torch."""

import json
import shutil
import sys
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES

import pytest

from tests import strategies, suite
from tests.corpora import ROOT
from tests.processes import run
from tests.release.every_loop import results_of_every_loop

pytestmark = pytest.mark.slow

TEXTS = [*suite.CORPUS[::9], "".join(strategies.AWKWARD), " ".join(strategies.AWKWARD), "x" * 100, ""]
PROGRAM = """
import json, sys
sys.modules["torch"] = None
import hf_tokplug
from every_loop import results_of_every_loop
from hf_tokplug.cli import app
from transformers import AutoTokenizer

hf_tokplug.TrigramTokenizer().save_pretrained("saved")
tokenizer = AutoTokenizer.from_pretrained("saved")
assert tokenizer.decode(tokenizer.encode("naïve 世界"), skip_special_tokens=True) == "naïve 世界"
results = results_of_every_loop(json.load(sys.stdin))
app(["compare", "--html", "report.html"], standalone_mode=False)
print(json.dumps([hf_tokplug.__file__, hf_tokplug.COMPILED, results]))
"""


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def install(requirement, folder, env=None):
    succeed(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site", requirement, env=env)


def check_installed(folder, compiled):
    """The installed copy gives what the checkout gives. Returns what it wrote to standard error."""
    shutil.copy(ROOT / "tests/release/every_loop.py", folder)
    env = {"PYTHONPATH": str(folder / "site"), "PYTHONWARNINGS": "always::RuntimeWarning"}
    done = succeed(sys.executable, "-c", PROGRAM, input=json.dumps(TEXTS), env=env, cwd=folder)
    expected = [str(folder / "site/hf_tokplug/__init__.py"), compiled, results_of_every_loop(TEXTS)]
    assert json.loads(done.stdout.splitlines()[-1]) == json.loads(json.dumps(expected))
    return done.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the checkout as it is now, without what git ignores."""
    ignored = shutil.ignore_patterns(".git", ".venv", ".*_cache", "build", "tests")
    source = shutil.copytree(ROOT, tmp_path_factory.mktemp("git") / "source", ignore=ignored)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"], ["clean", "-fdx"]):
        succeed("git", *command, cwd=source)
    return source


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """`build` makes an sdist, and then the wheel from that, as pip does to install an sdist."""
    folder = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--outdir", folder, repository)
    [wheel] = folder.glob("*.whl")
    return wheel


def test_the_wheel_holds_every_file_of_the_package_and_each_loop_compiled(wheel, repository):
    files = [path for path in (repository / "hf_tokplug").rglob("*") if path.is_file()]
    loops = [path for path in files if b"\nimport cython\n" in path.read_bytes()]
    in_cpp = [repository / "hf_tokplug" / name for name in ("batching/_lists", "engines/subword/compiled/_kernels")]
    files += [path.with_suffix(EXTENSION_SUFFIXES[0]) for path in (*loops, *in_cpp)]
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {path.relative_to(repository).as_posix() for path in files} >= {"hf_tokplug/py.typed"}
    assert len(loops) > 1


def test_the_wheel_runs_on_its_own(wheel, tmp_path):
    install(wheel, tmp_path)
    assert "without a C compiler" not in check_installed(tmp_path, compiled=True)


def test_a_git_url_installs_without_a_compiler_and_gives_the_same_ids_with_one_warning(repository, tmp_path):
    install(f"git+{repository.as_uri()}", tmp_path, env={"CC": "/bin/false", "CXX": "/bin/false"})
    assert check_installed(tmp_path, compiled=False).count("without a C compiler") == 1
