"""`train_new_from_iterator`, with the stock method as the oracle."""

import pytest
from tokenizers import processors
from transformers import PreTrainedTokenizerFast

from hf_tokplug import ByteTokenizer, SubwordTokenizer, load_tokenizer
from tests import suite

wrap = SubwordTokenizer.wrap
SUBWORD_NAMES = [name for name in suite.NAMES if not name.startswith(("hash", "trigram", "canine", "plugin"))]
CORPUS = ["we didn't moor the ferry, and they didn't coil the ropes", "the ferry didn't leave"] * 5


def test_it_learns_what_the_stock_method_learns():
    stock = PreTrainedTokenizerFast(tokenizer_object=suite.byte_bpe(), cls_token="<s>", sep_token="</s>")
    options = {"new_special_tokens": ["<new>"], "special_tokens_map": {"<s>": "<go>"}, "min_frequency": 6}
    ours, theirs = (one.train_new_from_iterator(iter([CORPUS]), 300, **options) for one in (wrap(stock), stock))
    assert ours.get_vocab() == theirs.get_vocab()
    assert ours(CORPUS, ["é<new><go>"] * 10).data == theirs(CORPUS, ["é<new><go>"] * 10).data
    assert (ours.special_tokens_map, ours.extra_special_tokens) == (theirs.special_tokens_map, ["<new>"])


@pytest.mark.many_cases
@pytest.mark.parametrize("name", SUBWORD_NAMES)
def test_every_kind_keeps_its_settings_and_learns_the_corpus(tokenizer, tmp_path):
    tokenizer.padding_side = "left"
    before = tokenizer(CORPUS)["input_ids"]
    tokenizer.train_new_from_iterator(iter(CORPUS), 320, show_progress=False).save_pretrained(tmp_path)
    new = load_tokenizer(tmp_path)
    assert tokenizer(CORPUS)["input_ids"] == before
    assert (type(new), new.padding_side, new.repair_text) == (SubwordTokenizer, "left", tokenizer.repair_text)
    assert (repr(new.pre_tokenizer), new.special_tokens_map) == (
        repr(tokenizer.pre_tokenizer),
        tokenizer.special_tokens_map,
    )
    assert new.tokenize("", add_special_tokens=True) == tokenizer.tokenize("", add_special_tokens=True)
    assert len(new) <= 320
    assert new.decode(new.encode("the ferry"), skip_special_tokens=True).strip() == "the ferry"


def test_no_token_is_spent_across_a_boundary():
    plain = ByteTokenizer().train_new_from_iterator(CORPUS, 400)
    split = ByteTokenizer(pre_tokenizer="nltk").train_new_from_iterator(CORPUS, 400)
    assert (plain.tokenize(" didn't"), split.tokenize(" didn't")) == (["Ġdidn", "'t"], ["Ġdid", "n", "'t"])
    assert "Ġdidn" not in split.get_vocab()


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_byte_fallback_survives(model_type):
    options = {"byte_fallback": True, "vocab_size": 1400, "normalization_rule_name": "identity"}
    new = wrap(suite.sentencepiece_processor(model_type=model_type, **options)).train_new_from_iterator(CORPUS, 400)
    assert new.decode(new.encode("the ☃"), skip_special_tokens=True) == "the ☃"
    assert [token for token in new.get_vocab() if "▁" in token[1:]] == []


def test_a_template_within_a_sequence_gets_the_new_ids():
    """As in Llama 3, where the stock method leaves the old ones."""
    source = suite.byte_bpe()
    source.add_special_tokens(["<|begin|>"])
    template = processors.TemplateProcessing("<|begin|> $A", special_tokens=[("<|begin|>", 900)])
    source.post_processor = processors.Sequence([processors.ByteLevel(), template])
    new = wrap(source, dropout=0.1).train_new_from_iterator(CORPUS, 300)
    assert (new.tokenize("a", add_special_tokens=True), new.dropout) == (["<|begin|>", "a"], 0.1)


@pytest.mark.parametrize(
    ("texts", "size", "message"),
    [
        ("one text", 300, "not one string"),
        ([{"text": "a"}], 300, "not dict"),
        ([["a", None]], 300, "not NoneType"),
        ([" "], 300, "corpus is empty"),
        (CORPUS, 0, "vocab_size must be"),
    ],
)
def test_bad_input_is_named(texts, size, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ByteTokenizer().train_new_from_iterator(texts, size)
