import json
import tempfile

import pytest

from hf_tokplug.adapting.loading import open_model
from hf_tokplug.cli.retrofit import retrofit
from tests.adapting.retrofitting.teachers import TEXTS, saved, teacher


@pytest.fixture
def source(tmp_path):
    return saved(tmp_path / "teacher", *teacher(head="AutoModelForSequenceClassification"))


def test_a_folder_that_cannot_be_written_is_refused_before_anything_is_read(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    for output in ("file/out", "link"):
        with pytest.raises(OSError, match="Cannot save to"):
            retrofit("unread", [tmp_path / "unread.txt"], tmp_path / output)

    def refuse(**_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # a folder's mode would not stop root
    with pytest.raises(OSError, match=r"Cannot save to .*: Permission denied"):
        retrofit("unread", [tmp_path / "unread.txt"], tmp_path)


def test_a_refused_run_leaves_no_folder(source, tmp_path):
    (tmp_path / "few.txt").write_text("\n".join(TEXTS[:3]))
    with pytest.raises(ValueError, match="Too little text"):
        retrofit(str(source), [tmp_path / "few.txt"], tmp_path / "new/out")
    assert not (tmp_path / "new").exists()


def test_force_is_not_suggested_for_the_teachers_folder(source):
    with pytest.raises(FileExistsError, match="source's own folder"):
        retrofit(str(source), [], source)


def test_damaged_weights_are_refused_by_the_models_name(source):
    (source / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(ValueError, match=r"Cannot open the model .*teacher: "):
        open_model(str(source), "cpu")


@pytest.mark.parametrize("device", ["gpu", "meta"])
def test_a_device_that_cannot_compute_is_refused(device):
    with pytest.raises(ValueError, match="Cannot use the device"):
        open_model("unread", device)


def test_the_head_of_an_unknown_class_is_not_dropped_in_silence(source):
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(json.dumps(config | {"architectures": ["MyClassifier"]}))
    with pytest.warns(UserWarning, match="no class MyClassifier"):
        assert type(open_model(str(source), "cpu")[0]).__name__ == "BertModel"
