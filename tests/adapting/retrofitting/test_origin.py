"""A teacher's modules come from the revision and subfolder that it was loaded from. The Hub is a mock."""

import hashlib
import shutil

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import httpx
from transformers import AutoModel, AutoModelForSequenceClassification

from hf_tokplug.adapting.loading import open_model
from hf_tokplug.adapting.origin import Origin
from tests.adapting.retrofitting.teachers import quickly, saved, sentence_folder, teacher, word_piece

pytestmark = pytest.mark.filterwarnings(
    "ignore::hf_tokplug.adapting.report.AdaptationWarning", "error:The cache does not show"
)
TOKEN = "hf_for_this_test"
COMMITS = {"main": "1" * 40, "cls": "2" * 40, "same": "3" * 40, "plain": "4" * 40}
BARE_ANSWERS = {"mirrored": 404, "blocked": 403}  # to a request for a missing modules.json, without the Hub's headers


@pytest.fixture(scope="module")
def revisions(tmp_path_factory):
    root = tmp_path_factory.mktemp("revisions")
    sentence_folder(root / COMMITS["main"], "mean_tokens")
    shutil.copytree(root / COMMITS["main"], root / COMMITS["same"])
    sentence_folder(root / COMMITS["main"] / "inner", "max_tokens")
    sentence_folder(root / COMMITS["cls"], "cls_token")
    saved(root / COMMITS["plain"], *teacher())
    return root


@pytest.fixture(autouse=True)
def hub(revisions, monkeypatch, tmp_path):
    """Answers every request in this process. All repositories of org hold the same files."""

    def answer(_, request):
        path = request.url.path.removeprefix("/api/models")
        _, _, repository, action, revision, name = [*path.split("/", 5), "", "", "", "", ""][:6]
        commit = COMMITS.get(revision or "main", revision)
        if repository == "private" and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return httpx.Response(401, headers={"X-Error-Code": "RepoNotFound"})
        if commit not in COMMITS.values():
            return httpx.Response(404, headers={"X-Error-Code": "RevisionNotFound"})
        if action in ("", "revision"):
            return httpx.Response(200, json={"id": f"org/{repository}", "sha": commit})
        file = revisions / commit / name
        if repository in BARE_ANSWERS and not file.is_file():
            return httpx.Response(BARE_ANSWERS[repository] if name == "modules.json" else 404)
        if action != "resolve" or not file.is_file():
            return httpx.Response(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        content = file.read_bytes()
        return httpx.Response(
            200, content=content, headers={"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}
        )

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)


def pooling(model, **options):
    return quickly(model, word_piece(), steps=0, num_buckets=16, **options).report["settings"]["pooling"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "mean"),
        ({"revision": "cls"}, "cls"),
        ({"revision": COMMITS["cls"]}, "cls"),
        ({"subfolder": "inner"}, "max"),
    ],
)
def test_the_cache_shows_the_revision_and_the_subfolder(options, expected):
    assert pooling(AutoModel.from_pretrained("org/open", **options)) == expected


def test_revisions_whose_modules_differ_need_the_keyword():
    AutoModel.from_pretrained("org/open", revision="same")
    assert pooling(AutoModel.from_pretrained("org/open")) == "mean"
    model, _ = open_model("org/open", "cpu", "cls")
    with pytest.raises(ValueError, match=f"Pass one of these: .*revision='{COMMITS['cls']}'"):
        pooling(model)
    assert pooling(model, revision="cls") == "cls"
    with pytest.raises(OSError, match=r"Cannot get modules\.json of org/open"):
        pooling(model, revision="misspelt")


def test_subfolders_whose_modules_differ_need_the_keyword(revisions):
    model = AutoModel.from_pretrained(revisions / COMMITS["main"], subfolder="inner")
    with pytest.raises(ValueError, match="one of these: subfolder=''; subfolder='inner'"):
        pooling(model)
    assert pooling(model, subfolder="inner") == "max"
    assert pooling(model, subfolder="") == "mean"


def test_a_private_repository_needs_its_token():
    model = AutoModel.from_pretrained("org/private", revision="cls", token=TOKEN)
    with pytest.raises(OSError, match="pass the token"):
        pooling(model)
    assert pooling(model, token=TOKEN) == "cls"


def test_a_mirrors_not_found_means_no_modules_and_its_refusal_does_not():
    assert pooling(AutoModel.from_pretrained("org/mirrored", revision="plain")) == "mean"
    with pytest.raises(OSError, match=r"Cannot get modules\.json of org/blocked"):
        pooling(AutoModel.from_pretrained("org/blocked", revision="plain"))


def test_cached_modules_outlive_their_branch(monkeypatch):
    origin = Origin("org/open", revision="cls")
    modules = origin.read("modules.json")
    monkeypatch.delitem(COMMITS, "cls")
    assert b"Pooling" in modules
    assert origin.read("modules.json") == modules


def test_another_cache_is_read_on_request_and_missed_aloud(tmp_path):
    model = AutoModel.from_pretrained("org/open", revision="cls", cache_dir=tmp_path / "other")
    assert pooling(model, cache_dir=tmp_path / "other") == "cls"
    with pytest.warns(UserWarning, match="Pass the revision or cache_dir"):
        assert pooling(model) == "mean"


@pytest.mark.parametrize(("revision", "expected"), [("cls", "cls"), ("plain", "mean")])
def test_offline_the_modules_must_have_been_asked_for_once(revision, expected, monkeypatch):
    model = AutoModel.from_pretrained("org/open", revision=revision)
    with pytest.raises(OSError, match="Go online once"):
        pooling(model, local_files_only=True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match="Go online once"):
        pooling(model)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert pooling(model) == expected
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert pooling(model) == expected


def test_offline_a_classifier_goes_on_with_a_warning():
    model = AutoModelForSequenceClassification.from_pretrained("org/open", revision="plain")
    with pytest.warns(UserWarning, match="it may lose its activation"):
        assert pooling(model, local_files_only=True) == "mean"


def test_a_dense_layer_without_weights_is_refused(tmp_path):
    (sentence_folder(tmp_path / "teacher", "cls_token") / "2_Dense/pytorch_model.bin").unlink()
    with pytest.raises(ValueError, match=r"2_Dense/model\.safetensors is missing"):
        pooling(AutoModel.from_pretrained(tmp_path / "teacher"))
