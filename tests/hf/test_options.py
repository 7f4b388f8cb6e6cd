"""Keywords that other tokenizers take: each works, or is refused with advice that applies."""

import copy

import pytest
from hypothesis import given
from tokenizers import processors
from transformers import AutoTokenizer, DataCollatorForLanguageModeling, PreTrainedTokenizerFast

from hf_tokplug import ByteTokenizer, HashCharTokenizer, SubwordTokenizer, TrigramTokenizer, load_tokenizer
from tests import strategies, suite

SENTENCE = "the library opens early and the harbour stays calm today"


def reloaded(name, folder, **options):
    suite.shared(name).save_pretrained(folder)
    return AutoTokenizer.from_pretrained(folder, **options)


def with_trimming(name, trims):
    tokenizer = copy.copy(suite.shared(name))
    tokenizer.trim_offsets = trims
    return tokenizer


@suite.once_per_engine
def test_trimmed_offsets_hold_no_white_space_and_change_no_id(name):
    untrimmed, tokenizer = with_trimming(name, False), with_trimming(name, True)

    @given(strategies.texts)
    def check(text):
        plain, encoding = (one(text, return_offsets_mapping=True) for one in (untrimmed, tokenizer))
        assert (encoding["input_ids"], encoding.word_ids()) == (plain["input_ids"], plain.word_ids())
        spans = [text[slice(*span)] for span in encoding["offset_mapping"]]
        assert spans == [text[slice(*span)].strip() for span in plain["offset_mapping"]]
        assert tokenizer(text)[0].offsets == encoding["offset_mapping"]

    check()


def test_trimmed_offsets_are_robertas():
    backend = suite.byte_bpe()
    backend.post_processor = processors.ByteLevel(trim_offsets=False)
    ours = SubwordTokenizer.wrap(backend, trim_offsets=True)
    backend.post_processor = processors.ByteLevel(trim_offsets=True)
    theirs = PreTrainedTokenizerFast(tokenizer_object=backend)
    text = "the library  opens, naïvely"
    assert ours(text, return_offsets_mapping=True).data == theirs(text, return_offsets_mapping=True).data


@pytest.mark.parametrize(("name", "trims"), [("hash-char", False), ("bytes", False), ("sentencepiece", True)])
def test_a_folder_keeps_offsets_that_are_not_the_default(name, trims, tmp_path):
    reloaded(name, tmp_path, trim_offsets=trims).save_pretrained(tmp_path)
    text = "the library"
    offsets = load_tokenizer(tmp_path)(text, return_offsets_mapping=True)["offset_mapping"]
    assert any(" " in text[start:end] for start, end in offsets) != trims


@pytest.mark.parametrize("space", [" ", "\n"])
@pytest.mark.parametrize(
    "name",
    ["hash-char", "hash-char-bytes", "trigram", "trigram-bytes", "bytes"]
    + [f"trained-{algorithm}" for algorithm in ("byte-bpe", "unigram", "sentencepiece", "wordpiece")],
)
def test_whole_word_masking_takes_some_words_and_each_of_them_whole(name, space):
    tokenizer = suite.shared(name)
    row = tokenizer(SENTENCE.replace(" ", space), return_offsets_mapping=True, return_special_tokens_mask=True)
    collator = DataCollatorForLanguageModeling(
        tokenizer, whole_word_mask=True, mlm_probability=0.4, mask_replace_prob=1, random_replace_prob=0, seed=1
    )
    counts = []
    for labels in collator([dict(row) for _ in range(8)])["labels"].tolist():
        hidden = list(SENTENCE)
        for label, (start, end) in zip(labels, row["offset_mapping"], strict=True):
            if label != -100:
                hidden[start:end] = "#" * (end - start)
        words = "".join(hidden).split()
        assert all(set(word) == {"#"} or "#" not in word for word in words)
        assert len(words) == 10
        counts.append(sum("#" in word for word in words))
    assert sum(0 < count < 10 for count in counts) >= 6


@pytest.mark.parametrize("name", ["hash-char", "bytes", "sentencepiece"])
def test_trimming_keeps_the_assistants_tokens(name):
    template = (
        "{{ messages[0].content }}{% generation %}{{ messages[1].content }}{% endgeneration %}{{ messages[2].content }}"
    )
    chat = [{"role": "user", "content": content} for content in ("one,", " wet ropes ", "\nthe ferry")]
    options = {"chat_template": template, "return_assistant_tokens_mask": True}
    masks = [
        one.apply_chat_template(chat, **options)["assistant_masks"]
        for one in (with_trimming(name, False), with_trimming(name, True))
    ]
    assert masks[0] == masks[1]


@pytest.mark.parametrize("option", [{"enable_sampling": True}, {"alpha": 0.1}, {"nbest_size": -1}, {"dropout": 0.1}])
def test_a_call_that_asks_for_sampling_is_refused(option):
    with pytest.raises(TypeError, match=r"pass dropout or sampling_alpha to SubwordTokenizer\.wrap"):
        suite.shared("sentencepiece")("a", **option)
    with pytest.raises(TypeError, match="splits a text in one way only"):
        TrigramTokenizer().tokenize("a", **option)


def test_a_call_that_asks_for_nothing_new_is_not_refused():
    tokenizer = suite.shared("sentencepiece")
    assert tokenizer("a", enable_sampling=False, add_prefix_space=False, src_lang="en").data == tokenizer("a").data


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ({"add_special_tokens": True}, "special_tokens_pattern"),
        ({"add_special_tokens": False}, "special_tokens_pattern"),
        ({"max_length": 5}, "Pass it when you call"),
        ({"trim_ofsets": False}, "Did you mean 'trim_offsets'"),
        ({"lexicon": ["a"]}, "no setting 'lexicon'"),
        ({"added_tokens_are_words": False}, "no setting 'added_tokens_are_words'"),
        ({"sp_model_kwargs": {"enable_sampling": True}}, "pass dropout or sampling_alpha"),
    ],
)
def test_loading_refuses_what_it_would_ignore(option, advice, tmp_path):
    suite.shared("sentencepiece").save_pretrained(tmp_path)
    with pytest.raises(TypeError, match=advice):
        AutoTokenizer.from_pretrained(tmp_path, **option)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [(TrigramTokenizer, "set lowercase_hashes"), (HashCharTokenizer, "change the text"), (ByteTokenizer, "change the")],
)
def test_advice_on_case_applies_to_the_class(kind, advice):
    with pytest.raises(TypeError, match=advice):
        kind(do_lower_case=True)


@pytest.mark.parametrize("option", [{"repair_text": True}, {"mend_typos": True}, {"dropout": 0.1}])
@pytest.mark.parametrize("caller", [{}, {"_from_pipeline": "fill-mask"}])
def test_loading_refuses_a_setting_of_another_class(option, caller, tmp_path):
    with pytest.raises(TypeError, match=f"TrigramTokenizer has no setting '{min(option)}'"):
        reloaded("trigram", tmp_path, **option, **caller)


def test_loading_takes_what_asks_for_no_other_ids(tmp_path):
    ids = suite.shared("trigram").encode(SENTENCE)
    assert reloaded("trigram", tmp_path, use_fast=True, device_map="auto", legacy=False).encode(SENTENCE) == ids
    # This is how a pipeline passes on its `model_kwargs`.
    assert reloaded("trigram", tmp_path, _from_pipeline="fill-mask", num_labels=3).encode(SENTENCE) == ids


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ({"max_lenght": 5}, "Did you mean 'max_length'"),
        ({"repair_text": True}, "change the text"),
        ({"trim_offsets": True}, "when you make or load"),
    ],
)
def test_a_call_refuses_what_it_would_ignore(option, advice):
    with pytest.raises(TypeError, match=advice):
        suite.shared("trigram")("a", **option)
