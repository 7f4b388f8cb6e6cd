"""What both functions and both commands refuse, and the stock folders that they save."""

import copy
import json
import re
from functools import partial

import pytest
import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from hf_tokplug import SubwordTokenizer, extend_vocabulary, transplant_vocabulary, trim_vocabulary
from hf_tokplug.cli import vocabulary as commands
from hf_tokplug.corpus.reader import SAMPLE
from tests.adapting.stock.sources import CHAT, ENGLISH, KINDS, RUSSIAN, SIZES, bert, byte_level, outputs, source
from tests.commands import tokplug
from tests.processes import python

TEXT = f"{ENGLISH[0]} {RUSSIAN[0][:40]}"
WITHOUT_US = """
sys.modules["hf_tokplug"] = None
import torch, transformers
from sentence_transformers import SentenceTransformer
found = {}
for folder in sys.argv[2:]:
    config = transformers.AutoConfig.from_pretrained(folder)
    model = getattr(transformers, config.architectures[0]).from_pretrained(folder)
    ids = transformers.AutoTokenizer.from_pretrained(folder)(sys.argv[1], return_tensors="pt")["input_ids"]
    output = model(ids, **({"decoder_input_ids": ids} if config.is_encoder_decoder else {}))[0][0]
    found[folder] = {"ids": ids[0].tolist(), "output": output[..., -3:].tolist()}
    if "sentences" in folder:
        found[folder]["vector"] = SentenceTransformer(folder).encode(sys.argv[1], prompt_name="query").tolist()
print(json.dumps(found))
"""


pytestmark = pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")


def extend(model, tokenizer, texts):
    return extend_vocabulary(model, tokenizer, texts, new_tokens=50, steps=1, min_texts=1)


both = pytest.mark.parametrize("adapt", [extend, trim_vocabulary], ids=["extend", "trim"])


def saved(folder, kind):
    for part in source(kind):
        part.save_pretrained(folder)
    return folder


def sentence_transformer(folder, **options):
    from sentence_transformers import SentenceTransformer  # takes seconds, which the quick tests need not spend

    return SentenceTransformer(str(folder), **options)


def sentence_model(folder):
    """It pools in a way that retrofit cannot keep, and has a prompt."""
    model = sentence_transformer(saved(folder / "plain", "bert"), prompts={"query": "Bibliothek und Fahrrad: "})
    model.save(str(folder / "source"))
    settings = json.loads((folder / "source/1_Pooling/config.json").read_text())
    (folder / "source/1_Pooling/config.json").write_text(json.dumps(settings | {"pooling_mode": "lasttoken"}))
    return str(folder / "source")


@pytest.mark.other_library
def test_a_program_without_this_package_opens_every_kind(tmp_path):
    sentences = sentence_model(tmp_path)
    sources = {kind: source(kind) for kind in KINDS}
    sources["sentences"] = [
        auto.from_pretrained(sentences) for auto in (transformers.AutoModel, transformers.AutoTokenizer)
    ]
    results = {
        str(tmp_path / f"{kind}-{adapt.__name__}"): adapt(*pair, [TEXT, *RUSSIAN])
        for kind, pair in sources.items()
        for adapt in (extend, trim_vocabulary)
    }
    for folder, result in results.items():
        result.save_pretrained(folder, accept_loss=True)
    found = python(WITHOUT_US, TEXT, *results)
    for folder, result in results.items():
        assert found[folder]["ids"] == result.tokenizer.encode(TEXT)
        expected = outputs(result.model, result.tokenizer, TEXT)[..., -3:]
        torch.testing.assert_close(torch.tensor(found[folder]["output"]), expected)
    vector = sentence_transformer(sentences).encode(TEXT, prompt_name="query")
    assert found[str(tmp_path / "sentences-trim_vocabulary")]["vector"] == pytest.approx(vector, abs=1e-5)


@both
def test_a_splitter_that_the_class_would_not_rebuild_is_kept(adapt, tmp_path):
    model, tokenizer = copy.deepcopy(source("bert"))
    tokenizer.backend_tokenizer.normalizer = normalizers.Replace("q", "a")
    adapt(model, tokenizer, ENGLISH).save_pretrained(tmp_path, accept_loss=True)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path)("q b", "c").data.keys() == tokenizer("a").data.keys()
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).tokenize("q") == ["a"]


@both
def test_the_source_is_never_written_over_and_an_earlier_save_leaves_nothing(adapt, tmp_path, monkeypatch):
    folder = saved(tmp_path / "source", "bert")
    monkeypatch.chdir(tmp_path)
    result = adapt(transformers.AutoModel.from_pretrained("source"), source("bert")[1], ENGLISH)
    monkeypatch.chdir(folder)
    (tmp_path / "link").symlink_to(folder)
    with pytest.raises(FileExistsError, match="source's own folder"):
        result.save_pretrained(tmp_path / "link", accept_loss=True)
    other = saved(tmp_path / "other", "gpt2")
    (other / "onnx").mkdir()
    for name in ("vocab.txt", "pytorch_model.bin", "onnx/model.onnx"):
        (other / name).write_text("stale")
    result.save_pretrained(other, accept_loss=True)
    names = {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocabulary_report.json"}
    assert {path.name for path in other.iterdir()} == names


def opened(folder, auto=transformers.AutoModel, **options):
    return auto.from_pretrained(folder, **options), transformers.AutoTokenizer.from_pretrained(folder, **options)


def edit_json(path, drop=(), **changes):
    content = {name: value for name, value in json.loads(path.read_text()).items() if name not in drop}
    path.write_text(json.dumps(content | changes))


@both
def test_a_source_in_a_subfolder_is_never_written_over(adapt, tmp_path):
    inner = saved(tmp_path / "inner", "bert")
    with pytest.raises(FileExistsError, match="source's own folder"):
        adapt(*opened(tmp_path, subfolder="inner"), ENGLISH).save_pretrained(inner, accept_loss=True)
    assert len(transformers.AutoTokenizer.from_pretrained(inner)) == len(source("bert")[1])


@pytest.fixture(scope="module")
def older_folder(tmp_path_factory):
    """A chat model as transformers 4 saved it, with a step in its tokenizer.json that its class ignores."""
    folder = tmp_path_factory.mktemp("older")
    tokenizer = source("gpt2")[1]
    end = tokenizer.eos_token_id
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), eos_token_id=end, tie_word_embeddings=True, **SIZES)
    transformers.LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    tokenizer.backend_tokenizer.model.save(str(folder))
    edit_json(folder / "config.json", ["rope_parameters", "dtype"], rope_theta=1e5, torch_dtype="bfloat16", mine=[1])
    edit_json(
        folder / "tokenizer_config.json",
        ["extra_special_tokens"],
        additional_special_tokens=["<|turn|>"],
        chat_template=CHAT,
    )
    (folder / "chat_template.jinja").unlink()
    steps = [
        {"type": "Digits", "individual_digits": True},
        json.loads((folder / "tokenizer.json").read_text())["pre_tokenizer"],
    ]
    edit_json(folder / "tokenizer.json", pre_tokenizer={"type": "Sequence", "pretokenizers": steps})
    (folder / "onnx").mkdir()
    for name in ("LICENSE", "train_config.json", "onnx/model.onnx"):
        (folder / name).write_text(name)
    return folder


@both
def test_the_folder_is_the_sources_with_only_the_necessary_changes(adapt, older_folder, tmp_path):
    texts = [f"{text} 2015 19" for text in RUSSIAN]
    result = adapt(*opened(older_folder, transformers.AutoModelForCausalLM), texts)
    result.save_pretrained(tmp_path, accept_loss=True)

    def find_changes(name):
        old, new = (json.loads((folder / name).read_text()) for folder in (older_folder, tmp_path))
        return {key for key in old | new if old.get(key) != new.get(key)}

    old_names, new_names = ({path.name for path in folder.iterdir()} for folder in (older_folder, tmp_path))
    assert (old_names - new_names, new_names - old_names) == ({"onnx", "train_config.json"}, {"vocabulary_report.json"})
    assert find_changes("config.json") == {"vocab_size", "tie_word_embeddings" if adapt is extend else "eos_token_id"}
    assert find_changes("tokenizer_config.json") == set()
    assert find_changes("tokenizer.json") <= {"model", "added_tokens"}
    assert {tensor.dtype for tensor in load_file(tmp_path / "model.safetensors").values()} == {torch.bfloat16}
    new_tokens = result.tokenizer.get_vocab().keys() - source("gpt2")[1].get_vocab().keys()
    assert not [token for token in new_tokens if re.search(r".\d|\d.", token)]

    (tmp_path / "tokenizer.json").unlink()  # vocab.json and merges.txt are left
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).encode(TEXT) == result.tokenizer.encode(TEXT)


def test_a_transplant_takes_the_steps_of_the_new_tokenizers_file(older_folder, tmp_path):
    result = transplant_vocabulary(*source("llama"), opened(older_folder)[1], ENGLISH, steps=0)
    result.save_pretrained(tmp_path, accept_loss=True)
    old, new = (Tokenizer.from_file(str(folder / "tokenizer.json")) for folder in (older_folder, tmp_path))
    assert new.encode("a 4567", add_special_tokens=False).ids == old.encode("a 4567").ids
    assert str(older_folder) not in result.report.to_json()


def test_a_language_model_without_its_head_is_refused(older_folder):
    with pytest.raises(ValueError, match="Load it with AutoModelForCausalLM"):
        extend(*opened(older_folder), RUSSIAN)


@both
def test_one_tower_of_a_checkpoint_leaves_the_whole_loadable(adapt, tmp_path):
    tokenizer = source("roberta")[1]
    text = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 4, **SIZES}
    model = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config={"image_size": 32, **SIZES}))
    model.save_pretrained(tmp_path / "source")
    result = adapt(transformers.CLIPTextModel.from_pretrained(tmp_path / "source"), tokenizer, RUSSIAN)
    result.save_pretrained(tmp_path / "result", accept_loss=True)
    whole = transformers.AutoModel.from_pretrained(tmp_path / "result")
    torch.testing.assert_close(whole.vision_model.state_dict(), model.vision_model.state_dict())
    assert torch.equal(whole.text_model.get_input_embeddings().weight, result.model.get_input_embeddings().weight)


def test_what_was_changed_in_memory_is_saved_too(older_folder, tmp_path):
    model, tokenizer = opened(older_folder, transformers.AutoModelForCausalLM)
    model.float()
    tokenizer.pad_token = tokenizer.eos_token
    model.config.use_cache = False
    result = trim_vocabulary(model, tokenizer, ENGLISH)
    result.tokenizer.chat_template = "{{ messages }}"
    result.model.generation_config.max_new_tokens = 7
    (tmp_path / "LICENSE").write_text("the user's own")
    result.save_pretrained(tmp_path, accept_loss=True)
    assert (tmp_path / "LICENSE").read_text() == "the user's own"
    model, tokenizer = opened(tmp_path, transformers.AutoModelForCausalLM)
    assert (model.dtype, model.config.use_cache, model.generation_config.max_new_tokens) == (torch.float32, False, 7)
    assert (tokenizer.pad_token, tokenizer.chat_template) == ("<|endoftext|>", "{{ messages }}")
    assert "Digits" in (tmp_path / "tokenizer.json").read_text()


def test_half_precision_is_worked_on_in_float32_and_a_log_gets_progress_lines(older_folder, capsys):
    dtypes = set()
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda _, inputs: dtypes.update(one.dtype for one in inputs[:1] if isinstance(one, torch.Tensor))
    ):
        result = extend(*opened(older_folder, transformers.AutoModelForCausalLM), RUSSIAN)
    assert (dtypes, result.model.dtype) == ({torch.int64, torch.float32}, torch.bfloat16)
    assert "Distilling the new rows\n" in capsys.readouterr().err


@pytest.mark.parametrize("auto", [transformers.AutoModel, transformers.AutoModelForMaskedLM])
def test_every_tensor_of_the_checkpoint_is_carried_over(auto, tmp_path):
    model, tokenizer = bert(transformers.BertForPreTraining)
    model.cls.predictions.bias.data.normal_()
    for part in (model.eval(), tokenizer):
        part.save_pretrained(tmp_path / "source")
    trim_vocabulary(*opened(tmp_path / "source", auto), ENGLISH[:1]).save_pretrained(
        tmp_path / "result", accept_loss=True
    )
    trimmed, small = opened(tmp_path / "result", transformers.AutoModelForPreTraining)
    old, new = (one(**its(ENGLISH[0], return_tensors="pt")) for one, its in ((model, tokenizer), (trimmed, small)))
    kept = tokenizer.convert_tokens_to_ids(small.convert_ids_to_tokens(range(len(small))))
    torch.testing.assert_close(new.seq_relationship_logits, old.seq_relationship_logits)
    torch.testing.assert_close(new.prediction_logits, old.prediction_logits[..., kept])


@both
def test_a_processor_still_opens(adapt, tmp_path):
    tokenizer = transformers.GPT2Tokenizer(**byte_level(), extra_special_tokens={"image_token": "<image>"})
    config = transformers.LlavaConfig(
        text_config={"model_type": "llama", "vocab_size": len(tokenizer), **SIZES},
        vision_config={"model_type": "clip_vision_model", "image_size": 32, "patch_size": 16, **SIZES},
        image_token_index=tokenizer.image_token_id,
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained(tmp_path / "source")
    transformers.LlavaProcessor(transformers.CLIPImageProcessorPil(), tokenizer, patch_size=16).save_pretrained(
        tmp_path / "source"
    )
    adapt(*opened(tmp_path / "source", transformers.AutoModelForImageTextToText), RUSSIAN).save_pretrained(
        tmp_path / "result", accept_loss=True
    )
    processor = transformers.AutoProcessor.from_pretrained(tmp_path / "result")
    assert (processor.patch_size, processor.image_token_id) == (
        16,
        transformers.AutoConfig.from_pretrained(tmp_path / "result").image_token_id,
    )
    old, new = (load_file(tmp_path / name / "model.safetensors").keys() for name in ("source", "result"))
    assert old == new


def test_a_model_that_pools_at_its_highest_id_pools_at_the_end_or_is_refused():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = [*alphabet, *(f"{symbol}</w>" for symbol in alphabet), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[])
    sizes = {"vocab_size": len(tokens), "bos_token_id": 0, "eos_token_id": 2, **SIZES}
    result = extend(transformers.CLIPTextModel(transformers.CLIPTextConfig(**sizes)), tokenizer, ENGLISH)
    output = result.model(**result.tokenizer(ENGLISH[0], return_tensors="pt"))
    assert torch.equal(output.pooler_output[0], output.last_hidden_state[0, -1])
    with pytest.raises(ValueError, match="uses the values of its ids"):
        extend(transformers.OwlViTTextModel(transformers.OwlViTTextConfig(**sizes)), tokenizer, ENGLISH)


@pytest.mark.other_library
def test_trimming_follows_a_sentence_model_that_lowers_its_text(tmp_path):
    folder = sentence_model(tmp_path)
    settings = tmp_path / "source/sentence_bert_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_lower_case": True}))
    text = ENGLISH[0].upper()
    trim_vocabulary(transformers.AutoModel.from_pretrained(folder), source("bert")[1], [text]).save_pretrained(
        tmp_path, accept_loss=True
    )
    assert sentence_transformer(tmp_path).encode(text) == pytest.approx(sentence_transformer(folder).encode(text))


@both
def test_a_second_table_and_a_head_of_another_kind(adapt):
    tokenizer = source("llama")[1]
    size = {"vocab_size": len(tokenizer), **SIZES}
    gemma = transformers.Gemma4TextConfig(**size, vocab_size_per_layer_input=len(tokenizer), num_key_value_heads=1)
    deberta = transformers.DebertaV2Config(**size, legacy=False)
    for model in (transformers.Gemma4ForCausalLM(gemma).eval(), transformers.DebertaV2ForMaskedLM(deberta).eval()):
        result = adapt(model, tokenizer, ENGLISH[:1] + RUSSIAN)
        old, new = (
            one.base_model(torch.tensor([two.encode("a")]))[0]
            for one, two in ((model, tokenizer), (result.model, result.tokenizer))
        )
        torch.testing.assert_close(new, old)


def unread():
    raise AssertionError("the texts were read")
    yield


def refused_sources():
    model, tokenizer = source("bert")
    words = Tokenizer(models.WordLevel({"a": 0}, "a"))
    quantized = copy.deepcopy(model)
    quantized.config.quantization_config = {"quant_method": "gptq"}
    with_padding_row = transformers.BertConfig(vocab_size=len(tokenizer) + 2, pad_token_id=len(tokenizer), **SIZES)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    return [
        ("bert-base", tokenizer, "must be a transformers model"),
        (type("Mine", (transformers.BertModel,), {})(model.config), tokenizer, "not one of transformers' own"),
        (transformers.ViTModel(transformers.ViTConfig(**sizes)), tokenizer, "reads pixel_values"),
        (transformers.CanineModel(transformers.CanineConfig(**sizes)), tokenizer, "no single embedding matrix"),
        (transformers.BertModel(with_padding_row), tokenizer, "a row but no token"),
        (quantized, tokenizer, "quantized"),
        (copy.deepcopy(model).to("meta"), tokenizer, "offloaded"),
        (model, transformers.ByT5Tokenizer(), "not a ByT5Tokenizer"),
        (model, SubwordTokenizer.wrap(tokenizer), "not a SubwordTokenizer"),
        (model, transformers.PreTrainedTokenizerFast(tokenizer_object=words), "algorithm is WordLevel"),
        (model, source("llama")[1], "only [0-9]+ rows"),
    ]


@both
def test_an_unsupported_source_is_refused_before_any_text_is_read(adapt):
    for model, tokenizer, reason in refused_sources():
        with pytest.raises((TypeError, ValueError), match=reason):
            adapt(model, tokenizer, unread())
    with pytest.raises(ValueError, match=r"no text|empty"):
        adapt(*source("bert"), [" "])


def test_the_extend_command(tmp_path):
    options = ["--new-tokens", 40, "--steps", 2, "--keep", "ascii", "--eval", SAMPLE / "eng.txt", "--json"]
    options += ["--min-texts", 1, "--keep", SAMPLE / "deu.txt", "--accept-loss"]
    done = tokplug("extend", saved(tmp_path / "in", "gpt2"), "-", "-o", tmp_path / "out", *options, input=TEXT * 9)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report == json.loads((tmp_path / "out/vocabulary_report.json").read_text())
    assert report["ids_per_text"]["before"] == report["ids_per_text"]["after"]
    assert len(transformers.AutoTokenizer.from_pretrained(tmp_path / "out")) == len(source("gpt2")[1]) + 40


@pytest.mark.parametrize("kind", ["roberta", "gpt2"])
def test_a_command_saves_a_failed_result_only_on_request(kind, tmp_path, capsys):
    trim = partial(commands.trim, str(saved(tmp_path / "in", kind)), [SAMPLE / "eng.txt"], tmp_path / "out")
    with pytest.raises(ValueError, match=r"Nothing was saved.* the limit of .*larger vocab_size.*--accept-loss"):
        trim(held_out=[SAMPLE / "deu.txt"])
    assert "Verdict: failed" in capsys.readouterr().out
    assert not (tmp_path / "out").exists()
    trim(held_out=[SAMPLE / "deu.txt"], accept_loss=True)
    assert not json.loads((tmp_path / "out/vocabulary_report.json").read_text())["verdict"]["passed"]
    trim(held_out=[SAMPLE / "spa.txt"], vocab_size=len(source(kind)[1]) - 1, force=True)
    assert transformers.AutoConfig.from_pretrained(tmp_path / "out").vocab_size == len(source(kind)[1]) - 1


@pytest.mark.parametrize("command", [commands.extend, commands.trim])
def test_the_commands_refuse_before_they_start(command, tmp_path):
    folder = saved(tmp_path / "in", "bert")
    with pytest.raises(FileExistsError, match="source's own folder"):
        command(str(folder), [], folder, force=True)
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(FileExistsError, match=r"model\.safetensors.*--force"):
        command(str(folder), [], tmp_path)
    with pytest.raises(ValueError, match="Cannot use the device"):
        command(str(folder), [SAMPLE], tmp_path / "out", device="gpu")
    assert not (tmp_path / "out").exists()
