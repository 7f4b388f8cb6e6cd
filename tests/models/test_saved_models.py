import errno
import itertools
import json
import os
import pickle
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForTokenClassification, pipeline

from tests.models import tiny
from tests.models.forks import forking_python
from tests.processes import python

LOAD_ALL = """
{imports}
import torch, transformers
outputs = []
for auto, folder in json.loads(sys.argv[1]):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, {options})
    model = getattr(transformers, auto).from_pretrained(folder, {options})
    outputs.append(model(**tokenizer(sys.argv[2], return_tensors="pt"))[0].flatten()[-40:].tolist())
model.save_pretrained(folder)
print(json.dumps(outputs))
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    cases = [("trigram", head, backbone) for head in tiny.HEADS for backbone in tiny.BACKBONES]
    folders, expected = [], []
    for kind, head, backbone in cases + [("hash-char", head, "roberta") for head in tiny.HEADS]:
        tokenizer, folder = tiny.tokenizer(kind), tmp_path_factory.mktemp(head)
        model = tiny.model(head, backbone, tokenizer, scaling="sqrt")
        for weight in model.parameters():  # so that no weight equals a fresh one
            weight.data += 0.05 * torch.randn_like(weight)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        folders.append([tiny.HEADS[head].__name__, str(folder)])
        expected.append(model(**tiny.encode(tokenizer, tiny.TEXTS[0]))[0].flatten()[-40:].tolist())
    return folders, expected


@pytest.fixture(scope="module")
def forked():
    with forking_python() as run:
        yield run


@pytest.mark.slow
@pytest.mark.parametrize(("imports", "options"), [("import hf_tokplug", ""), ("", "trust_remote_code=True")])
def test_outputs_are_equal_in_a_fresh_process(saved, forked, imports, options):
    folders, expected = saved
    run = python if imports else forked  # one program imports us before torch
    outputs = run(LOAD_ALL.format(imports=imports, options=options), json.dumps(folders), tiny.TEXTS[0])
    assert outputs == [pytest.approx(values, abs=1e-5) for values in expected]


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "from transformers import AutoModel; import hf_tokplug",
        "from hf_tokplug import HashedForCausalLM",
        "from hf_tokplug import HashedConfig",
        "import hf_tokplug; from transformers import BertModel, Trainer",
        "import hf_tokplug; from transformers import PreTrainedModel",
        "from transformers import pipeline; import hf_tokplug",
    ],
)
def test_any_order_of_imports(saved, forked, imports):
    program = f"""
{imports}
from transformers import Pipeline, pipeline
from hf_tokplug import HashCharTokenizer
model = pipeline("feature-extraction", sys.argv[1]).model
try:
    pipeline("feature-extraction", model, tokenizer=HashCharTokenizer())
except ValueError as error:
    print(json.dumps([type(model).__name__, "does not match" in str(error), type(Pipeline.__init__).__name__]))
"""
    assert forked(program, saved[0][0][1]) == ["HashedModel", True, "function"]


@pytest.mark.other_library
def test_only_a_program_with_a_hashed_model_gets_the_global_hooks(forked, tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(tiny.model("base", "bert", tiny.tokenizer())))
    program = """
import hf_tokplug, pickle, sentence_transformers, torch, transformers
from peft.utils.constants import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as LORA_TARGETS
from transformers.pipelines import PIPELINE_REGISTRY
from transformers.trainer import DEFAULT_CALLBACKS

def find_hooks():
    torch_hooks = torch.nn.modules.module._global_module_registration_hooks.values()
    tables = [DEFAULT_CALLBACKS, PIPELINE_REGISTRY.to_dict(), [hook.__module__ for hook in torch_hooks], LORA_TARGETS]
    return ["tokplug" in str(table) for table in tables]

tokenizer = hf_tokplug.compile_tokenizer(transformers.BertTokenizer())
model = transformers.AutoModel.from_config(transformers.BertConfig(hidden_size=12, num_hidden_layers=1, vocab_size=8))
transformers.pipeline("feature-extraction", model, tokenizer=tokenizer)("a cat")
before = find_hooks()
pickle.load(open(sys.argv[1], "rb"))  # as in a worker process, which calls no constructor of ours
print(json.dumps([before, find_hooks()]))
"""
    assert forked(program, str(tmp_path / "model")) == [[False] * 4, [True] * 4]


def test_a_folder_holds_safetensors_and_none_of_our_source(tmp_path):
    tiny.model("base", "bert", tiny.tokenizer()).save_pretrained(tmp_path / "first")
    AutoModel.from_pretrained(tmp_path / "first", trust_remote_code=True).save_pretrained(tmp_path / "second")
    assert sorted(path.name for path in (tmp_path / "second").iterdir()) == [
        "config.json",
        "model.safetensors",
        "modeling_tokplug.py",
    ]


def test_a_pretrained_model_takes_another_head(tmp_path):
    tokenizer = tiny.tokenizer()
    masked, batch = tiny.model("masked", "llama", tokenizer), tiny.encode(tokenizer)
    masked.save_pretrained(tmp_path)
    tagger = AutoModelForTokenClassification.from_pretrained(tmp_path, num_labels=7)
    assert torch.equal(tagger.model(**batch)[0], masked.model(**batch)[0])
    assert tagger(**batch).logits.shape[-1] == 7
    assert 0 < tagger.classifier.weight.std() < 0.05


def test_half_precision_and_a_swapped_lexicon_reload(tmp_path):
    tokenizer = tiny.tokenizer()
    model, swapped = tiny.model("causal", "llama", tokenizer), tokenizer.with_lexicon([" dog"])
    model.use_lexicon_of(swapped)
    model.save_pretrained(tmp_path)
    loaded, batch = AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.bfloat16), tiny.encode(swapped)
    assert loaded(**batch).logits.dtype == torch.bfloat16
    torch.testing.assert_close(loaded(**batch).logits.float(), model(**batch).logits, atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("other", "message"),
    [({"word_hashes": 0}, "word_hashes is 0, the model's 1"), ({"lexicon": ["a"]}, "its lexicon")],
)
def test_a_folder_with_another_tokenizer_is_refused(other, message, tmp_path):
    tiny.model("sequence", "bert", tiny.tokenizer()).save_pretrained(tmp_path)
    tiny.tokenizer(**other).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=message):
        pipeline("text-classification", str(tmp_path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(tokplug_format=99), "has format 99"),
        (lambda config: config.pop("scaling"), "lacks scaling"),
    ],
)
def test_a_newer_or_damaged_configuration_is_refused(change, message, tmp_path):
    tiny.model("base", "bert", tiny.tokenizer()).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    change(config)
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match=message):
        AutoModel.from_pretrained(tmp_path)


def test_a_model_of_format_1_may_generate_any_reserved_id(tmp_path):
    """It did not record which of them its tokenizer uses."""
    tiny.model("causal", "gpt2", tiny.tokenizer()).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text()) | {"tokplug_format": 1}
    del config["added_token_ids"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    assert model.generate(torch.tensor([[2]]), max_new_tokens=1, sequence_bias=[[[900], 100.0]])[0, -1] == 900


@pytest.mark.many_cases
@pytest.mark.parametrize("head", ["masked", "causal"])
@pytest.mark.parametrize(
    ("kind", "lm_loss"), [("trigram", "softmax"), ("trigram", "multi-label"), ("hash-char", "softmax")]
)
def test_weights_offloaded_to_disk_give_the_same_logits(kind, lm_loss, head, tmp_path):
    tokenizer = tiny.tokenizer(kind)
    model = tiny.model(head, "llama", tokenizer, lm_loss=lm_loss)
    model.save_pretrained(tmp_path / "model")
    places = {"model.backbone": "cpu", "model.embeddings": "disk", "lm_head": "disk"}
    offloaded = tiny.HEADS[head].from_pretrained(
        tmp_path / "model", device_map=places, offload_folder=tmp_path / "disk"
    )
    assert offloaded.lm_head.weight.is_meta
    for texts in ("a cat", tiny.TEXTS * 4):  # fewer states than the head is wide, and more
        batch = tiny.encode(tokenizer, texts)
        torch.testing.assert_close(offloaded(**batch).logits, model(**batch).logits)


def read_folder(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=repr)
def test_a_save_that_is_cut_off_at_any_move_leaves_the_old_model(error, tmp_path, monkeypatch):
    tiny.model("causal", "gpt2", tiny.tokenizer()).save_pretrained(tmp_path)
    old = read_folder(tmp_path)
    model = tiny.enliven(tiny.model("causal", "gpt2", tiny.tokenizer(), {"num_hidden_layers": 1}, scaling="mean"))
    replace = os.replace
    for failing_move in itertools.count():
        moves = itertools.count()

        def replace_or_fail(source, target, moves=moves, failing_move=failing_move):
            if Path(target).parent == tmp_path and next(moves) == failing_move:
                raise error
            replace(source, target)

        monkeypatch.setattr(os, "replace", replace_or_fail)
        try:
            model.save_pretrained(tmp_path)
            break
        except type(error):
            assert read_folder(tmp_path) == old
    assert failing_move >= len(old)
    ids = torch.tensor([[2, 1030]])
    assert torch.equal(AutoModelForCausalLM.from_pretrained(tmp_path)(ids).logits, model(ids).logits)


def test_a_save_deletes_older_weights_and_nothing_else(tmp_path):
    tokenizer = tiny.tokenizer()
    model = tiny.model("base", "bert", tokenizer)
    model.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path, variant="fp16")
    assert (tmp_path / "model.safetensors").exists()
    tokenizer.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path / "checkpoint-1")
    kept = read_folder(tmp_path).keys() - {"model.safetensors"}
    (tmp_path / "pytorch_model.bin").write_bytes(b"older weights")

    model.save_pretrained(tmp_path, max_shard_size="50KB")
    shards = json.loads((tmp_path / "model.safetensors.index.json").read_text())["weight_map"].values()
    assert read_folder(tmp_path).keys() == {*kept, *shards, "model.safetensors.index.json"}


def test_a_process_that_is_not_the_main_one_leaves_the_folder_alone(tmp_path):
    tiny.model("base", "bert", tiny.tokenizer()).save_pretrained(tmp_path)
    old = read_folder(tmp_path)
    tiny.model("base", "gpt2", tiny.tokenizer()).save_pretrained(tmp_path, is_main_process=False)
    assert read_folder(tmp_path) == old


@pytest.fixture
def uploaded(monkeypatch):
    """The files that pushes send, by name. Nothing leaves this process."""
    files = {}

    def commit(self, repo_id, operations, **_):
        files.update({one.path_in_repo: Path(one.path_or_fileobj).read_bytes() for one in operations})

    monkeypatch.setattr(huggingface_hub.HfApi, "create_repo", lambda self, name, **_: SimpleNamespace(repo_id=name))
    monkeypatch.setattr(huggingface_hub.HfApi, "create_commit", commit)
    monkeypatch.setattr(huggingface_hub.ModelCard, "load", lambda *_, **__: huggingface_hub.ModelCard(""))
    return files


@pytest.mark.parametrize("part", ["config", "model"])
@pytest.mark.parametrize("way", ["push_to_hub", "a new folder", "an old folder"])
def test_a_push_gives_what_a_local_save_gives(part, way, uploaded, tmp_path):
    model = tiny.model("causal", "gpt2", tiny.tokenizer())
    saver = model if part == "model" else model.config
    saver.save_pretrained(tmp_path / "local")
    local = {path.name: path.read_bytes() for path in (tmp_path / "local").iterdir()}
    if way == "push_to_hub":
        saver.push_to_hub("user/model")
    else:
        folder = tmp_path / ("local" if way == "an old folder" else "new")
        saver.save_pretrained(folder if part == "config" else str(folder), push_to_hub=True, repo_id="user/model")
    uploaded.pop("README.md", None)
    assert "modeling_tokplug.py" in local
    assert uploaded == local


@pytest.mark.usefixtures("uploaded")
def test_a_push_that_fails_leaves_the_saved_folder(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub.HfApi, "create_commit", fail)
    with pytest.raises(ConnectionError):
        tiny.model("base", "bert", tiny.tokenizer()).save_pretrained(tmp_path, push_to_hub=True)
    assert AutoModel.from_pretrained(tmp_path).config.backbone_config.model_type == "bert"


@pytest.mark.slow
def test_without_torch_the_error_names_the_extra():
    program = """
sys.modules["torch"] = None
import hf_tokplug
try:
    hf_tokplug.TrigramEmbedding
except ImportError as error:
    print(json.dumps([str(error), hf_tokplug.TrigramTokenizer().words("a cat")]))
"""
    message, words = python(program)
    assert ("[torch]" in message, words) == (True, ["a", "cat"])
