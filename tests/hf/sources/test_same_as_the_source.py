"""`wrap` gives what its source gives, or refuses. The stock tokenizer or sentencepiece is the oracle."""

import json
import warnings

import pytest
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from hf_tokplug import SubwordTokenizer, compile_tokenizer, load_tokenizer
from tests import suite

wrap = SubwordTokenizer.wrap
BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def write_config(folder, tokenizer_class, **settings):
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": tokenizer_class, **settings}))


def byte_level(merges, pattern, more=()):
    tokenizer = Tokenizer(models.BPE(numbered(["<|endoftext|>", *BYTES, *map("".join, merges), *more]), merges))
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
    return tokenizer


@pytest.mark.parametrize("skip_special_tokens", [False, True])
def test_clip_decodes_its_word_ends_also_after_saving(skip_special_tokens, tmp_path):
    tokens = [*BYTES, *(symbol + "</w>" for symbol in BYTES), "th", "the</w>", "<|startoftext|>", "<|endoftext|>"]
    source = transformers.CLIPTokenizer(vocab=numbered(tokens), merges=[("t", "h"), ("th", "e</w>")])
    wrap(source).save_pretrained(tmp_path)
    ids = source(["the red boat", "Ein Café, 東京", ""])["input_ids"]
    expected = source.batch_decode(ids, skip_special_tokens=skip_special_tokens)
    for wrapped in (wrap(source), wrap(compile_tokenizer(source)), load_tokenizer(tmp_path)):
        assert wrapped.batch_decode(ids, skip_special_tokens=skip_special_tokens) == expected


class Shouting(PreTrainedTokenizerFast):
    def encode(self, text, **options):
        return super().encode(text.upper(), **options)


def with_patched_backend():
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=byte_level([], r"\S+"))
    tokenizer.backend_tokenizer.decode = lambda ids, **_: "mine"
    return tokenizer


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: transformers.CodeLlamaTokenizer(), "_encode_plus"),
        (lambda: transformers.WhisperTokenizer(), "decode"),
        (lambda: transformers.LayoutLMv2Tokenizer(), "__call__"),
        (lambda: transformers.NllbTokenizer(), "_switch_to_target_mode"),
        (lambda: compile_tokenizer(transformers.CodeLlamaTokenizer()), "_encode_plus"),
        (lambda: Shouting(tokenizer_object=byte_level([], r"\S+")), "encode"),
        (with_patched_backend, "backend_tokenizer.decode"),
    ],
)
def test_a_class_that_works_in_python_is_refused(make, method):
    with pytest.raises(ValueError, match=rf"in Python \(.*\b{method}\b.*compile_tokenizer keeps"):
        wrap(make())


def test_a_class_that_cannot_be_wrapped_loads_as_it_is(tmp_path):
    transformers.WhisperTokenizer(vocab=numbered(BYTES), merges=[]).save_pretrained(tmp_path)
    assert type(load_tokenizer(tmp_path)) is transformers.WhisperTokenizer


@pytest.mark.parametrize(
    ("merges", "pattern", "text"),
    [([("1", "2")], r"\d|\D+", "pier 12"), ([("Ġ", "Ġ")], r"\s+|\S+", "pier  12")],
    ids=["digits", "spaces"],
)
def test_a_class_that_overrides_its_file_gives_its_own_ids_and_a_warning(merges, pattern, text, tmp_path):
    from_file = byte_level(merges, pattern)
    from_file.save(str(tmp_path / "tokenizer.json"))
    write_config(tmp_path, "GPT2Tokenizer")
    with pytest.warns(UserWarning, match=r"opens as a GPT2Tokenizer, .* its tokenizer\.json gives"):
        wrapped = wrap(tmp_path)
    assert wrapped.encode(text) == AutoTokenizer.from_pretrained(tmp_path).encode(text) != from_file.encode(text).ids
    assert wrap(tmp_path / "tokenizer.json").encode(text) == from_file.encode(text).ids


def test_a_class_that_follows_its_file_gives_no_warning(tmp_path):
    source = transformers.GPT2Tokenizer(vocab=numbered(BYTES), merges=[])
    source.backend_tokenizer.enable_padding(length=128)
    source.save_pretrained(tmp_path)
    with warnings.catch_warnings(action="error"):
        wrap(tmp_path)


@pytest.mark.parametrize(("fix", "tokens"), [(True, ["'", "The"]), (False, ["'T", "h", "e"])])
@pytest.mark.slow
def test_fix_mistral_regex_is_passed_on(fix, tokens, tmp_path):
    """transformers applies it only beside a Mistral model from version 4 that has over 100,000 tokens."""
    filler = [f"w{number}" for number in range(100_001)]
    raw = byte_level([("'", "T"), ("T", "h"), ("Th", "e")], r"'(?i:s|t)| ?\p{L}+|\s+|\S", filler)
    PreTrainedTokenizerFast(tokenizer_object=raw).save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mistral", "transformers_version": "4.50.0"}))
    assert wrap(tmp_path, fix_mistral_regex=fix).tokenize("a 'The")[2:] == tokens


@pytest.mark.parametrize(
    ("tokenizer_class", "name"), [("XLMRobertaTokenizer", "sentencepiece.bpe.model"), ("T5Tokenizer", "spiece.model")]
)
def test_a_sentencepiece_file_in_a_checkpoint_gives_the_checkpoints_ids(tokenizer_class, name, tmp_path):
    processor = suite.sentencepiece_processor(pad_id=-1)
    (tmp_path / name).write_bytes(processor.serialized_model_proto())
    assert wrap(tmp_path / name).encode("the rights") == processor.encode("the rights")
    write_config(tmp_path, tokenizer_class)
    expected = AutoTokenizer.from_pretrained(tmp_path).encode("the rights")
    assert wrap(tmp_path / name).encode("the rights") == expected != processor.encode("the rights")


@pytest.mark.parametrize("name", ["vocab.txt", "other.model"])
def test_a_vocabulary_that_is_not_its_checkpoints_is_refused(name, tmp_path):
    PreTrainedTokenizerFast(tokenizer_object=byte_level([], r"\S+")).save_pretrained(tmp_path)
    content = b"[UNK]\na\n" if name == "vocab.txt" else suite.sentencepiece_processor().serialized_model_proto()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=r"has another vocabulary\. To read the file alone"):
        wrap(tmp_path / name)


@pytest.mark.parametrize("tokenizer_class", ["EsmTokenizer", "BertJapaneseTokenizer"])
def test_another_classes_vocab_txt_is_not_read_as_berts(tokenizer_class, tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n<unk>\nA\nC\nG\n")
    write_config(tmp_path, tokenizer_class)
    with pytest.raises(ValueError, match=f"Cannot get the ids of the checkpoint.*Cannot wrap a {tokenizer_class}"):
        wrap(tmp_path / "vocab.txt")


@pytest.mark.parametrize("model_type", ["deberta-v2", "bert", "t5", "xlm-roberta"])
def test_a_folder_without_a_vocabulary_is_refused(model_type, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    with pytest.raises(ValueError, match="has no vocabulary file"):
        wrap(tmp_path)


@pytest.mark.parametrize("options", [{}, {"model_type": "bpe", "remove_extra_whitespaces": False}])
def test_a_model_with_spaces_as_suffixes_gives_a_text_the_same_ids_in_any_batch(options):
    processor = suite.sentencepiece_processor(treat_whitespace_as_suffix=True, **options)
    texts = [*suite.CORPUS, "", " ", "a ", "a\x1b"]
    batch = wrap(processor)(["a</s> b", *texts])
    assert batch["input_ids"][1:] == processor.encode(texts)
    assert batch["input_ids"][0][-1:] == processor.encode("b")[-1:]
    with pytest.raises(ValueError, match="a pre-tokenizer would cut off from every word"):
        wrap(processor, "whitespace")
