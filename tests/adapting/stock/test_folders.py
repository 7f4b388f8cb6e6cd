"""What both functions and both commands refuse, and the stock folders that they save."""

import copy
import json
import warnings

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers

from hf_tokplug import SubwordTokenizer, extend_vocabulary, trim_vocabulary
from hf_tokplug.cli import vocabulary as commands
from hf_tokplug.corpus.reader import SAMPLE
from tests.adapting.stock.sources import ENGLISH, KINDS, RUSSIAN, SIZES, outputs, source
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


def extend(model, tokenizer, texts):
    with warnings.catch_warnings(action="ignore"):
        return extend_vocabulary(model, tokenizer, texts, new_tokens=50, steps=1)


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
        result.save_pretrained(folder)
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
    adapt(model, tokenizer, ENGLISH).save_pretrained(tmp_path)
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
        result.save_pretrained(tmp_path / "link")
    other = saved(tmp_path / "other", "gpt2")
    (other / "vocab.txt").write_text("stale")
    result.save_pretrained(other)
    names = {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocabulary_report.json"}
    assert {path.name for path in other.iterdir()} == names


@pytest.mark.other_library
def test_trimming_follows_a_sentence_model_that_lowers_its_text(tmp_path):
    folder = sentence_model(tmp_path)
    settings = tmp_path / "source/sentence_bert_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_lower_case": True}))
    text = ENGLISH[0].upper()
    trim_vocabulary(transformers.AutoModel.from_pretrained(folder), source("bert")[1], [text]).save_pretrained(tmp_path)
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
        (transformers.CanineModel(transformers.CanineConfig(**sizes)), tokenizer, "no single table"),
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
    done = tokplug("extend", saved(tmp_path / "in", "gpt2"), "-", "-o", tmp_path / "out", *options, input=TEXT * 9)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report == json.loads((tmp_path / "out/vocabulary_report.json").read_text())
    assert report["ids_per_text"]["before"] == report["ids_per_text"]["after"]
    assert len(transformers.AutoTokenizer.from_pretrained(tmp_path / "out")) == len(source("gpt2")[1]) + 40


def test_the_trim_command(tmp_path, capsys):
    commands.trim(str(saved(tmp_path / "in", "roberta")), [SAMPLE / "eng.txt"], tmp_path / "out", vocab_size=450)
    assert "Texts with the same tokens: 100.0%" in capsys.readouterr().out
    assert transformers.AutoModelForMaskedLM.from_pretrained(tmp_path / "out").config.vocab_size == 450


@pytest.mark.parametrize("command", [commands.extend, commands.trim])
def test_the_commands_refuse_before_they_start(command, tmp_path):
    folder = saved(tmp_path / "in", "bert")
    with pytest.raises(FileExistsError, match="source's own folder"):
        command(str(folder), [], folder, force=True)
    (tmp_path / "spiece.model").touch()
    with pytest.raises(FileExistsError, match=r"spiece\.model.*--force"):
        command(str(folder), [], tmp_path)
    with pytest.raises(ValueError, match="Cannot use the device"):
        command(str(folder), [SAMPLE], tmp_path / "out", device="gpu")
    assert not (tmp_path / "out").exists()
