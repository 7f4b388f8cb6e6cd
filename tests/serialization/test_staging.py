"""A save is whole or absent. Each interruption is real, and hits a forked child before one of its file operations."""

import errno
import itertools
import json
import os
import resource
import shutil
import signal
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models
from transformers import AutoTokenizer, BertConfig, BertTokenizer

from hf_tokplug import TrigramTokenizer, load_tokenizer
from hf_tokplug.core.files import write_whole
from hf_tokplug.serialization.old_files import find_checkpoint_files
from hf_tokplug.serialization.staging import UNFINISHED_NOTICE, saving_to

USERS = {"notes.txt": "mine", "README.md": "my card", "onnx/notes.txt": "mine", "runs/config.json": "mine"}
OLD = {
    "config.json": '"old"',
    "tokenizer_config.json": "{}",
    "tokenizer.json": "old",
    "vocab.txt": "old",
    "pytorch_model.bin": "old",
    "onnx/model.onnx": "old",
}
NEW = {
    "config.json": '"new"',
    "tokenizer_config.json": '"new"',
    "tokenizer.json": "new",
    "model.safetensors": "new",
    "1_Pooling/config.json": "new",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def save(folder, files=NEW, **options):
    with saving_to(folder, find_checkpoint_files, **options) as draft:
        write(draft, files)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def kill():
    signal.raise_signal(signal.SIGKILL)


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def changes_the_disk(event, arguments):
    """Tell whether one of Python's audit events changes a file. Between two that do, the files stay the same."""
    if event == "open":
        return arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if event == "os.mkdir":
        return not os.path.exists(arguments[0])
    return event in ("os.rename", "os.remove", "os.rmdir", "os.chmod")


def was_interrupted(action, interrupt, step):
    """Run the action in a child, which is interrupted before its file operation with this number, if it has one."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != 0
    count = itertools.count()

    def before_each_operation(event, arguments):
        if changes_the_disk(event, arguments) and next(count) == step:
            interrupt()

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        sys.addaudithook(before_each_operation)
        action()
    finally:
        os._exit(next(count) > step)


def each_interruption(folder, before, interrupt):
    """Give what the folder holds after each interrupted save, apart from hidden leftovers."""
    for step in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        write(folder, before)
        if not was_interrupted(lambda: save(folder), interrupt, step):
            assert step > 20
            return
        yield {name: text for name, text in read(folder).items() if not name.startswith(".saving")}


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


@pytest.mark.parametrize(
    ("before", "interrupt"),
    [(OLD | USERS, ctrl_c), (OLD | USERS, full_disk), ({}, ctrl_c)],
    ids=["used", "full", "fresh"],
)
@pytest.mark.slow
def test_an_interrupted_save_leaves_the_old_folder_or_the_new(before, interrupt, tmp_path):
    after = NEW | (USERS if before else {})
    found = list(each_interruption(tmp_path / "out", before, interrupt))
    assert [files for files in found if files not in (before, after)] == []
    assert before in found
    assert after in found


@pytest.mark.parametrize("before", [OLD | USERS, {}], ids=["used", "fresh"])
@pytest.mark.slow
def test_a_killed_save_leaves_no_mixture_that_loads_and_the_next_save_restores_the_old_files(before, tmp_path):
    folder, after = tmp_path / "out", NEW | (USERS if before else {})
    mixtures = 0
    for files in each_interruption(folder, before, kill):
        is_mixture = files not in (before, after)
        if is_mixture:
            mixtures += 1
            assert not is_json(files["config.json"])
            if is_json(files.get("tokenizer_config.json", "")):  # a tokenizer class loads without config.json
                tokenizer = {name: files.get(name) for name in ("tokenizer_config.json", "tokenizer.json", "vocab.txt")}
                assert tokenizer in [{name: whole.get(name) for name in tokenizer} for whole in (before, after)]
        with saving_to(folder):
            pass
        assert read(folder) == (before if is_mixture else files)
    assert mixtures > 3


@pytest.mark.slow
def test_a_tokenizer_that_is_killed_as_it_saves_beside_a_model_is_the_old_the_new_or_an_error(tmp_path):
    old, new = BertTokenizer(vocab={"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3}), TrigramTokenizer(lexicon=["a"])
    BertConfig().save_pretrained(tmp_path / "old")
    old.save_pretrained(tmp_path / "old")
    outcomes = set()
    for step in itertools.count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(step))
        if not was_interrupted(partial(new.save_pretrained, folder), kill, step):
            break
        try:
            outcomes.add(tuple(AutoTokenizer.from_pretrained(folder).encode("a")))
        except json.JSONDecodeError:
            outcomes.add("error")
    assert outcomes == {(1, 3, 2), (2, 1024, 3), "error"}


@pytest.mark.parametrize(
    "fill",
    [
        lambda draft: (draft / "a").write_bytes(bytes(9000)),
        lambda draft: save_file({"a": np.zeros(9000)}, draft / "model.safetensors"),
        lambda draft: Tokenizer(models.WordLevel({"a" * 9000: 0}, "a")).save(str(draft / "tokenizer.json")),
    ],
    ids=["python", "safetensors", "tokenizers"],
)
def test_a_write_that_the_disk_refuses_is_one_line_that_names_the_folder(fill, tmp_path):
    write(tmp_path, OLD)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large") as caught, saving_to(tmp_path) as draft:
            fill(draft)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(caught.value) == f"[Errno {errno.EFBIG}] Cannot save to {tmp_path}: File too large."
    assert read(tmp_path) == OLD


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json"])
def test_transformers_opens_no_tokenizer_from_a_folder_that_is_marked_as_unfinished(name, tmp_path):
    BertConfig().save_pretrained(tmp_path)
    BertTokenizer(vocab={"[UNK]": 0, "a": 1, "b": 2}).save_pretrained(tmp_path)
    (tmp_path / name).write_bytes(UNFINISHED_NOTICE)
    with pytest.raises((OSError, json.JSONDecodeError)):
        AutoTokenizer.from_pretrained(tmp_path)
    with pytest.raises(ValueError, match="was cut off"):
        load_tokenizer(tmp_path)


def test_a_plan_that_came_with_a_folder_moves_no_file_outside_it(tmp_path):
    plan = json.dumps({"configs": ["config.json"], "others": ["../outside"], "replaced_configs": []})
    write(tmp_path, {"outside": "mine", "out/config.json": UNFINISHED_NOTICE.decode(), "out/.saving/plan.json": plan})
    with pytest.raises(ValueError, match="names a file outside its folder"):
        save(tmp_path / "out")
    assert (tmp_path / "outside").read_text() == "mine"


def test_a_failed_save_leaves_no_new_folder(tmp_path):
    with pytest.raises(ZeroDivisionError), saving_to(tmp_path / "a" / "b"):
        print(1 / 0)
    assert list(tmp_path.iterdir()) == []


def test_stale_files_go_with_their_folders_and_the_users_files_stay(tmp_path):
    stale = ["model-00001-of-00002.safetensors", "model.safetensors.index.json", "openvino/openvino_model.bin"]
    stale += ["2_Dense/model.safetensors", "tf_model.h5", "adapter_config.json", "chat_template.jinja"]
    write(tmp_path, OLD | USERS | dict.fromkeys(stale, "old") | {"modules.json": '[{"path": "2_Dense"}]'})
    save(tmp_path)
    assert read(tmp_path) == NEW | USERS
    assert {path.name for path in tmp_path.iterdir() if path.is_dir()} == {"1_Pooling", "onnx", "runs"}


def test_nothing_is_changed_or_deleted_through_a_link(tmp_path):
    shared = {"blob": '"shared"', "onnx/model.onnx": "shared"}
    write(tmp_path / "cache", shared)
    (tmp_path / "out").mkdir()
    for name, target in {"config.json": "blob", "pytorch_model.bin": "blob", "onnx": "onnx"}.items():
        (tmp_path / "out" / name).symlink_to(tmp_path / "cache" / target)
    save(tmp_path / "out")
    assert read(tmp_path / "cache") == shared
    assert not (tmp_path / "out" / "pytorch_model.bin").is_symlink()


def test_a_configuration_cannot_have_a_file_outside_the_folder_deleted(tmp_path):
    config = json.dumps({"tokplug": {"sha256": {"../outside": "", str(tmp_path / "outside"): ""}}})
    write(tmp_path, {"outside": "mine", "out/tokenizer_config.json": config})
    save(tmp_path / "out")
    assert (tmp_path / "outside").read_text() == "mine"


@pytest.mark.parametrize("source", ["out", "link", "out/tokenizer.json", "out/vocab.txt"])
def test_a_source_is_never_replaced_or_deleted(source, tmp_path):
    write(tmp_path / "out", OLD)
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with pytest.raises(FileExistsError, match="is the source's own"):
        save(tmp_path / "out", sources=["", "some/hub-name", tmp_path / source])
    assert read(tmp_path / "out") == OLD


def test_a_file_is_never_written_over_its_source(tmp_path):
    write(tmp_path, {"page.html": "corpus"})
    (tmp_path / "link").symlink_to(tmp_path / "page.html")
    with pytest.raises(FileExistsError, match="is the source's own file"):
        write_whole(tmp_path / "link", "report", sources=[tmp_path / "page.html"])
    assert (tmp_path / "page.html").read_text() == "corpus"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(mode, tmp_path):
    names = ["config.json", "tokenizer.json", "report.html"]
    write(tmp_path, dict.fromkeys(names, "{}"))
    for name in names:
        (tmp_path / name).chmod(mode)
    save(tmp_path)
    write_whole(tmp_path / "report.html", "new")
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in names] == [mode] * 3


def test_an_interrupted_file_is_the_old_one(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    for step in itertools.count():
        if not was_interrupted(lambda: write_whole(path, "new"), ctrl_c, step):
            break
        assert read(tmp_path) in ({"report.html": "old"}, {"report.html": "new"})
    assert step > 2
    assert read(tmp_path) == {"report.html": "new"}


def test_saves_at_the_same_time_take_turns(tmp_path):
    versions = [dict.fromkeys(NEW, str(number)) for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: save(tmp_path, files), versions))
    assert read(tmp_path) in versions
