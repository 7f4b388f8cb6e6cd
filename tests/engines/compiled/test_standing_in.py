"""A compiled tokenizer stands in for its source: it is of its class, follows edits, saves and copies."""

import copy
import json
import pickle

import datasets
import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers, pre_tokenizers, processors, trainers
from transformers import (
    AutoTokenizer,
    BertTokenizer,
    ByT5Tokenizer,
    CodeLlamaTokenizer,
    LayoutLMv2Tokenizer,
    NllbTokenizer,
)

from hf_tokplug import compile_tokenizer
from tests import suite
from tests.engines.compiled.fuzzing import describe, describe_row
from tests.engines.compiled.sources import make_source
from tests.processes import python

TEXTS = ["The zorbin didn't  pay 1234 €.", "Naïve <s>ZORBIN 世界"]


def make_bert():
    return BertTokenizer(vocab=suite.wordpiece().get_vocab())


def observe(tokenizer):
    encoding = tokenizer(TEXTS, return_offsets_mapping=True)
    return describe(encoding), describe(tokenizer(TEXTS[0])), tokenizer.batch_decode(encoding["input_ids"])


def read_folder(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_is_of_the_class_of_the_source_which_stays_as_it_was():
    source = make_bert()
    before = observe(source)
    compiled = compile_tokenizer(source)
    compiled.add_tokens(["zorbin"])
    assert isinstance(compiled, BertTokenizer)
    assert type(source) is BertTokenizer
    assert observe(source) == before != observe(compiled)


@pytest.mark.parametrize("make", [make_bert, lambda: make_source("gpt2")], ids=["bert", "plain"])
def test_it_saves_the_folder_that_its_source_saves(make, tmp_path):
    source = make()
    compiled = compile_tokenizer(source)
    compiled(TEXTS)
    source.save_pretrained(tmp_path / "source")
    compiled.save_pretrained(tmp_path / "compiled")
    assert read_folder(tmp_path / "compiled") == read_folder(tmp_path / "source")


def test_a_folder_is_opened_with_the_options_of_auto_tokenizer(tmp_path):
    make_bert().save_pretrained(tmp_path)
    compiled = compile_tokenizer(tmp_path, do_lower_case=False)
    assert compiled.is_compiled
    assert observe(compiled) == observe(AutoTokenizer.from_pretrained(tmp_path, do_lower_case=False))
    assert observe(type(compiled).from_pretrained(tmp_path)) == observe(AutoTokenizer.from_pretrained(tmp_path))


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (5, {}, TypeError, "give a Hub name"),
        (suite.wordpiece, {}, TypeError, "give a Hub name"),
        (make_bert, {"padding_side": "left"}, TypeError, "padding_side needs a Hub name"),
        ("./missing", {}, FileNotFoundError, "missing"),
        ("org/model", {"trust_remote_code": True}, TypeError, "load its tokenizer with AutoTokenizer"),
    ],
)
def test_what_cannot_be_compiled_is_refused(source, options, error, message):
    with pytest.raises(error, match=message):
        compile_tokenizer(source() if callable(source) else source, **options)


def test_a_step_without_a_kernel_is_left_to_rust():
    source = make_bert()
    source.backend_tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("[aeiou]"), "isolated")
    compiled = compile_tokenizer(source)
    assert not compiled.is_compiled
    assert observe(compiled) == observe(source)


def test_an_added_token_that_the_model_also_gives_keeps_both_its_strings():
    source = make_source("llama2-legacy")
    source.add_tokens(["Ġ"])
    assert compile_tokenizer(source).tokenize("aĠ Ġ")[-2:] == source.tokenize("aĠ Ġ")[-2:] == ["Ġ", "▁Ġ"]


def test_a_tokenizer_in_python_stays_what_it_is():
    compiled = compile_tokenizer(ByT5Tokenizer())
    assert not compiled.is_compiled
    assert compiled(TEXTS) == ByT5Tokenizer()(TEXTS)


def test_a_method_that_is_replaced_on_the_backend_is_refused_before_compiling_and_followed_after():
    source = make_bert()
    compiled = compile_tokenizer(source)
    for tokenizer in (source, compiled):
        tokenizer.backend_tokenizer.decode = lambda *_, **__: "replaced"
    assert compiled.decode([7]) == "replaced"
    with pytest.raises(ValueError, match="decode was set from Python"):
        compile_tokenizer(source)


def test_a_subclass_and_a_patch_keep_their_say():
    class WithWordIds(BertTokenizer):
        def _convert_encoding(self, encoding, **options):
            fields, encodings = super()._convert_encoding(encoding, **options)
            return fields | {"word_ids": [encoding.word_ids]}, encodings

    source = WithWordIds(vocab=suite.wordpiece().get_vocab())
    assert not compile_tokenizer(source).is_compiled
    assert compile_tokenizer(source)(TEXTS[0])["word_ids"] == source(TEXTS[0]).word_ids()

    source = make_bert()
    compiled = compile_tokenizer(source)
    encode = compiled._encode_plus
    compiled._encode_plus = lambda text, **options: encode(text[:3], **options)
    assert compiled(TEXTS[0]) == source(TEXTS[0][:3])


def test_adding_a_token_again_compiles_nothing():
    compiled = compile_tokenizer(make_bert())
    encoders = []
    for _ in range(2):
        compiled.backend_tokenizer.add_special_tokens(["<tool>"])
        encoders.append(compiled._get_pipeline().encoder)
    assert encoders[0] is encoders[1]


def test_a_source_whose_copy_would_match_other_tokens_is_refused():
    source = make_bert()
    source.add_tokens(["Zorbin"])
    source.backend_tokenizer.normalizer.lowercase = False
    with pytest.raises(ValueError, match="normalizer changed"):
        compile_tokenizer(source)


def test_a_model_that_is_trained_through_another_tokenizer_is_followed():
    source = make_source("gpt2")
    compiled = compile_tokenizer(source)
    for tokenizer in (source, compiled):
        sharing = Tokenizer(tokenizer.backend_tokenizer.model)
        sharing.train_from_iterator(["zorbin"], trainers.BpeTrainer(show_progress=False))
    assert compiled.encode("zorbin") == source.encode("zorbin")


def test_dropout_still_samples():
    source = make_source("gpt2")
    compiled = compile_tokenizer(source)
    compiled.backend_tokenizer.model.dropout = 0.5
    assert not compiled.is_compiled
    assert len({tuple(compiled.encode(suite.CORPUS[0])) for _ in range(20)}) > 1


def set_part(name, part):
    return lambda tokenizer: setattr(tokenizer.backend_tokenizer, name, part)


EDITS = {
    "add_tokens": lambda tokenizer: tokenizer.add_tokens(["zorbin"]),
    "add_special_tokens": lambda tokenizer: tokenizer.add_special_tokens({"extra_special_tokens": ["<s>"]}),
    "backend tokens": lambda tokenizer: tokenizer.backend_tokenizer.add_tokens([AddedToken("pay", lstrip=True)]),
    "new normalizer": set_part("normalizer", normalizers.NFKD()),
    "new pre-tokenizer": set_part("pre_tokenizer", pre_tokenizers.WhitespaceSplit()),
    "new post-processor": set_part("post_processor", processors.TemplateProcessing("$A:1")),
    "new decoder": set_part("decoder", decoders.Fuse()),
    "normalizer in place": lambda tokenizer: setattr(tokenizer.backend_tokenizer.normalizer, "lowercase", False),
    "model in place": lambda tokenizer: setattr(tokenizer.backend_tokenizer.model, "max_input_chars_per_word", 3),
    "decoder in place": lambda tokenizer: setattr(tokenizer.backend_tokenizer.decoder, "prefix", "@@"),
    "new backend": lambda tokenizer: setattr(tokenizer, "_tokenizer", copy.deepcopy(OTHER_BACKEND)),
}
OTHER_BACKEND = suite.byte_bpe()


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_after_compiling_is_followed(edit):
    source = make_bert()
    compiled = compile_tokenizer(source)
    before = observe(compiled)
    for tokenizer in (source, compiled):
        EDITS[edit](tokenizer)
    assert observe(compiled) == observe(source) != before


def test_a_result_keeps_its_tokens_and_offsets_when_the_tokenizer_is_edited_later():
    source = make_bert()
    compiled = compile_tokenizer(source)
    result = compiled(TEXTS)
    compiled.add_tokens(["zorbin"])
    compiled.backend_tokenizer.normalizer = None
    assert describe(result) == describe(source(TEXTS))


def make_llama_like(kind):
    model = make_source("llama2").backend_tokenizer
    merges = [tuple(merge) for merge in json.loads(model.to_str())["model"]["merges"]]
    return kind(vocab=model.get_vocab(with_added_tokens=False), merges=merges)


def test_code_llama_fills_in_and_follows_add_bos_token():
    source = make_llama_like(CodeLlamaTokenizer)
    compiled = compile_tokenizer(source)
    for adds_bos in (True, False):
        source.add_bos_token = compiled.add_bos_token = adds_bos
        assert observe(compiled) == observe(source)
    assert compiled.is_compiled

    text = "def f():<FILL_ME>return 1"
    filled_in = compiled(text)
    assert source.middle_id in filled_in["input_ids"]
    assert describe(filled_in) == describe(source(text))
    assert observe(compiled) == observe(source)


def test_nllb_follows_its_languages():
    source = make_llama_like(NllbTokenizer)
    compiled = compile_tokenizer(source)
    for tokenizer in (source, compiled):
        tokenizer.src_lang, tokenizer.tgt_lang = "deu_Latn", "fra_Latn"
    ours = compiled(TEXTS[0], text_target=TEXTS[1])
    assert ours == source(TEXTS[0], text_target=TEXTS[1])
    assert ours["labels"][0] == source.convert_tokens_to_ids("fra_Latn")
    assert observe(compiled) == observe(source)


def test_layout_lm_keeps_its_boxes():
    source = LayoutLMv2Tokenizer(vocab=suite.wordpiece().get_vocab())
    options = {"text": ["unexpected", "cost"], "boxes": [[1, 2, 3, 4], [5, 6, 7, 8]]}
    assert compile_tokenizer(source)(**options) == source(**options)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one)), compile_tokenizer])
def test_a_copy_is_compiled_and_independent(duplicate):
    compiled = compile_tokenizer(make_bert())
    before = observe(compiled)
    twin = duplicate(compiled)
    assert twin.is_compiled
    assert observe(twin) == before
    twin.add_tokens(["zorbin"])
    assert observe(compiled) == before != observe(twin)


def test_a_result_pickles_with_its_word_ids():
    source = make_bert()
    result = pickle.loads(pickle.dumps(compile_tokenizer(source)(TEXTS)))
    assert list(map(describe_row, result.encodings)) == list(map(describe_row, source(TEXTS).encodings))


@pytest.mark.slow
def test_a_pickle_opens_in_a_fresh_process(tmp_path):
    compiled = compile_tokenizer(make_bert())
    (tmp_path / "pickle").write_bytes(pickle.dumps(compiled))
    program = (
        "import pickle; tokenizer = pickle.load(open(sys.argv[1], 'rb'))\n"
        "print(json.dumps([tokenizer.is_compiled, tokenizer.encode(sys.argv[2])]))"
    )
    assert python(program, tmp_path / "pickle", TEXTS[0]) == [True, compiled.encode(TEXTS[0])]


def test_use_does_not_change_the_fingerprint_by_which_datasets_finds_its_cache():
    compiled = compile_tokenizer(make_bert())
    before = datasets.fingerprint.Hasher.hash(compiled)
    observe(compiled)
    assert datasets.fingerprint.Hasher.hash(compiled) == before
    compiled.add_tokens(["zorbin"])
    assert datasets.fingerprint.Hasher.hash(compiled) != before
