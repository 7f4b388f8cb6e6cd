"""Keywords that other tokenizers take: each works, or is refused with advice that applies."""

import pytest
from hypothesis import given
from tokenizers import processors
from transformers import AutoTokenizer, DataCollatorForLanguageModeling, PreTrainedTokenizerFast

from hf_tokplug import ByteTokenizer, HashCharTokenizer, SubwordTokenizer, TrigramTokenizer, load_tokenizer
from tests import strategies, suite

SENTENCE = "the library opens early and the harbour stays calm today"


def trimmed(name, folder):
    suite.shared(name).save_pretrained(folder)
    return AutoTokenizer.from_pretrained(folder, trim_offsets=True)


@pytest.mark.many_cases
@suite.once_per_engine
def test_trimmed_offsets_hold_no_white_space_and_change_no_id(name, tmp_path):
    trimmed(name, tmp_path).save_pretrained(tmp_path)
    tokenizer = load_tokenizer(tmp_path)

    @given(strategies.texts)
    def check(text):
        plain, encoding = (one(text, return_offsets_mapping=True) for one in (suite.shared(name), tokenizer))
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


@pytest.mark.parametrize("name", ["hash-char", "bytes", "trained-byte-bpe", "trained-unigram", "trained-sentencepiece"])
def test_whole_word_masking_takes_some_words_and_each_of_them_whole(name, tmp_path):
    tokenizer = trimmed(name, tmp_path)
    row = tokenizer(SENTENCE, return_offsets_mapping=True, return_special_tokens_mask=True)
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
def test_trimming_keeps_the_assistants_tokens(name, tmp_path):
    template = (
        "{{ messages[0].content }}{% generation %}{{ messages[1].content }}{% endgeneration %}{{ messages[2].content }}"
    )
    chat = [{"role": "user", "content": content} for content in ("one,", " wet ropes ", "\nthe ferry")]
    options = {"chat_template": template, "return_assistant_tokens_mask": True}
    masks = [
        one.apply_chat_template(chat, **options)["assistant_masks"]
        for one in (suite.shared(name), trimmed(name, tmp_path))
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
    assert tokenizer("a", enable_sampling=False, add_prefix_space=False).data == tokenizer("a").data


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ({"add_special_tokens": True}, "special_tokens_pattern"),
        ({"add_special_tokens": False}, "special_tokens_pattern"),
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
