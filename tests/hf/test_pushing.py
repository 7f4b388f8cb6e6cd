"""Pushes to a Hub that lives in a dict. Nothing leaves this process."""

from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest

from hf_tokplug import ByteTokenizer, TrigramTokenizer


@pytest.fixture
def repository(monkeypatch):
    files = {}

    def commit(self, repo_id, operations, **_):
        for one in operations:
            if isinstance(one, huggingface_hub.CommitOperationDelete):
                del files[one.path_in_repo]
            else:
                files[one.path_in_repo] = Path(one.path_or_fileobj).read_bytes()
        return SimpleNamespace(pr_revision=None)

    monkeypatch.setattr(huggingface_hub.HfApi, "create_repo", lambda self, name, **_: SimpleNamespace(repo_id=name))
    monkeypatch.setattr(huggingface_hub.HfApi, "create_commit", commit)
    monkeypatch.setattr(huggingface_hub.HfApi, "list_repo_files", lambda self, name, **_: list(files))
    monkeypatch.setattr(huggingface_hub.ModelCard, "load", lambda *_, **__: huggingface_hub.ModelCard(""))
    return files


@pytest.mark.parametrize("template", [None, "new", {"default": "new", "rag": "newer"}])
@pytest.mark.parametrize("way", ["push_to_hub", "save_pretrained"])
def test_a_push_over_an_old_repository_gives_what_a_local_save_gives(template, way, repository, tmp_path):
    ByteTokenizer(chat_template={"default": "old", "tools": "older"}).push_to_hub("user/model")
    tokenizer = TrigramTokenizer(chat_template=template)
    if way == "push_to_hub":
        tokenizer.save_pretrained(tmp_path)
        tokenizer.push_to_hub("user/model")
    else:
        tokenizer.save_pretrained(tmp_path, push_to_hub=True, repo_id="user/model")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    del repository["README.md"]
    assert repository == {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in files}
