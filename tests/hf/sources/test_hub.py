"""Revisions, tokens and refusals, against a small Hub on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from tokenizers import Tokenizer, models

from tests.processes import python

pytestmark = pytest.mark.slow  # they share one fresh process

TOKEN = "hf_for_this_test"
COMMITS = {"main": "1" * 40, "old": "2" * 40}


def tokenizer_files(id_of_a, folder=""):
    entries = ["?", "b", "c", "d"]
    entries.insert(id_of_a, "a")
    model = models.WordLevel({entry: index for index, entry in enumerate(entries)}, unk_token="?")
    config = json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"})
    return {f"{folder}tokenizer.json": Tokenizer(model).to_str(), f"{folder}tokenizer_config.json": config}


# Without a model's configuration, the AutoTokenizer of transformers 5.17 drops the token.
MODEL = {"config.json": json.dumps({"model_type": "gpt2"})}
FILES = {
    COMMITS["main"]: MODEL | tokenizer_files(1) | tokenizer_files(3, "inner/"),
    COMMITS["old"]: tokenizer_files(2),
}


class Hub(BaseHTTPRequestHandler):
    """Serves the same files as org/open, org/private and org/gated."""

    def do_GET(self):
        path = urlsplit(self.path).path.removeprefix("/api/models")
        _, _, repository, action, revision, file = (path.split("/", 5) + [""] * 5)[:6]
        commit = COMMITS.get(revision or "main", revision)
        has_access = repository == "open" or self.headers["Authorization"] == f"Bearer {TOKEN}"
        if repository == "gated" and not has_access:
            self.refuse(401, "GatedRepo", "Access to model org/gated is restricted.")
        elif not has_access:
            self.refuse(401, "RepoNotFound", "Invalid username or password.")
        elif commit not in FILES:
            self.refuse(404, "RevisionNotFound", f"Invalid rev id: {revision}")
        elif action in ("", "revision"):
            self.answer(200, json.dumps({"id": f"org/{repository}", "sha": commit}), {})
        elif action == "resolve" and file in FILES[commit]:
            content = FILES[commit][file]
            self.answer(200, content, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content.encode()).hexdigest()})
        else:
            self.answer(404, "", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})

    do_HEAD = do_GET

    def refuse(self, status, code, message):
        self.answer(status, "", {"X-Error-Code": code, "X-Error-Message": message})

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


PROGRAM = """
from pathlib import Path
from hf_tokplug import SubwordTokenizer, load_tokenizer
from hf_tokplug.cli import app

folder, token = Path(sys.argv[1]), sys.argv[2]
cases = {
    "main": ("org/open", {}),
    "revision": ("org/open", {"revision": "old"}),
    "subfolder": ("org/open", {"subfolder": "inner"}),
    "gated": ("org/gated", {}),
    "private": ("org/private", {}),
    "no such revision": ("org/open", {"revision": "nope"}),
    "not downloaded": ("org/open", {"cache_dir": folder / "empty", "local_files_only": True}),
    "token": ("org/private", {"token": token, "cache_dir": folder / "cache"}),
    "offline": ("org/private", {"cache_dir": folder / "cache", "local_files_only": True}),
}
results = {}
for case, (name, options) in cases.items():
    for function in (SubwordTokenizer.wrap, load_tokenizer):
        try:
            tokenizer = function(name, **options)
            tokenizer.save_pretrained(folder / "saved" / case)
            results.setdefault(case, []).append(tokenizer.encode("a"))
        except ValueError as error:
            results.setdefault(case, []).append(str(error))
app(["wrap", "org/open", "--revision", "old", "-o", str(folder / "wrapped")], standalone_mode=False)
app(["export", "org/open", str(folder / "plain.json"), "--revision", "old"], standalone_mode=False)
results["commands"] = [load_tokenizer(folder / name).encode("a") for name in ("wrapped", "plain.json")]
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hub")


@pytest.fixture(scope="module")
def results(folder):
    """What `wrap` and `load_tokenizer` give in each case. The Hub client reads its address once, as it is imported."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(folder / "home"),
            "HF_HUB_CACHE": str(folder / "home" / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": "",
            "no_proxy": "127.0.0.1",
        }
        try:
            return python(PROGRAM, folder, TOKEN, env=environment)
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("case", "index"), [("main", 1), ("revision", 2), ("subfolder", 3), ("token", 1), ("offline", 1), ("commands", 2)]
)
def test_the_keywords_choose_the_files(case, index, results):
    assert results[case] == [[index], [index]]


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        ("gated", ["Access to model org/gated is restricted.", "https://huggingface.co/org/gated"]),
        ("private", ["Invalid username or password.", "private repository", "https://huggingface.co/models"]),
        ("no such revision", ["Invalid rev id: nope", "https://huggingface.co/org/open"]),
        ("not downloaded", ["cached files"]),
    ],
)
def test_a_refusal_gives_the_hubs_reason(case, phrases, results):
    for message in results[case]:
        assert [phrase for phrase in phrases if phrase not in message] == []
        assert ("Unknown tokenizer" in message) == (case == "not downloaded")


def test_the_token_is_not_saved(results, folder):
    saved = [path.read_text() for path in (folder / "saved" / "token").iterdir()]
    assert saved
    assert not any(TOKEN in content for content in saved)
