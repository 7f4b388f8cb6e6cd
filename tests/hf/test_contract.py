"""What programs written for transformers expect, checked on every kind of tokenizer."""

import copy
import gc
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import datasets
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given

from hf_tokplug.hf.base import engine_of
from hf_tokplug.hf.compatibility import CAN_SANITIZE_CHATS
from tests import strategies, suite
from tests.suite import plain_ids

TEXTS = ["Dr. Alvarez didn't expect the low-cost re-analysis.", "Short one", "", "The library  opens;\nreally?"]
LONG = " ".join(f"word {number} opens" for number in range(30))
lossless = pytest.mark.parametrize("name", suite.LOSSLESS)


def everything(encoding, row=0):
    row = encoding.encodings[row]
    return row.ids, row.tokens, row.offsets, row.word_ids, row.sequence_ids


@suite.once_per_engine
def test_is_a_transformers_tokenizer(tokenizer):
    assert isinstance(tokenizer, transformers.PreTrainedTokenizer)
    assert tokenizer([])["input_ids"] == []


@pytest.mark.many_cases
@given(strategies.batches)
def test_a_batch_equals_its_texts_alone(name, texts):
    tokenizer = suite.shared(name)
    texts = [*texts, f"{texts[0]}{tokenizer.eos_token or tokenizer.sep_token} x"]
    batch = tokenizer(texts)
    assert [everything(batch, row) for row in range(len(texts))] == [everything(tokenizer(text)) for text in texts]
    # One short text, and a call that wants offsets, each take a path of their own.
    assert [tokenizer(text).data for text in texts] == [
        {key: batch[key][row] for key in batch} for row in range(len(texts))
    ]
    assert tokenizer(texts, return_offsets_mapping=True)["input_ids"] == batch["input_ids"]


@pytest.mark.many_cases
@given(strategies.texts)
def test_tokens_are_one_to_one_with_ids(name, text):
    tokenizer = suite.shared(name)
    assert tokenizer.convert_tokens_to_ids(tokenizer.tokenize(text)) == plain_ids(tokenizer, text)


@pytest.mark.many_cases
@given(strategies.texts)
def test_offsets_and_words_are_ordered_and_inside_the_text(name, text):
    encoding = suite.shared(name)(text, add_special_tokens=False, return_offsets_mapping=True)
    assert all(0 <= start <= end <= len(text) for start, end in encoding["offset_mapping"])
    words = [word for word in encoding.word_ids() if word is not None]
    assert words == sorted(words)


@lossless
@given(strategies.batches)
def test_round_trip_is_exact(name, texts):
    tokenizer = suite.shared(name)
    assert tokenizer.batch_decode(tokenizer(texts, padding=True)["input_ids"], skip_special_tokens=True) == texts


@given(strategies.texts)
@pytest.mark.parametrize("name", ["hash-char", "trigram", "trigram-lexicon", "trigram-spacy"])
def test_untrimmed_offsets_of_hashed_ids_are_their_text(name, text):
    tokenizer = copy.copy(suite.shared(name))
    tokenizer.trim_offsets = False
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    for index, (start, end) in zip(encoding["input_ids"], encoding["offset_mapping"], strict=True):
        assert tokenizer.decode(index) in (text[start:end], " " + text[start:end])


def test_offsets_index_the_original_text_whatever_its_case(tokenizer):
    text = "IŞIK İzmir x"
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    words = [text[slice(*encoding.word_to_chars(encoding.char_to_word(index)))].strip() for index in (1, 6, 11)]
    assert words == ["IŞIK", "İzmir", "x"]


def test_given_words_keep_their_numbers_and_their_own_offsets(tokenizer):
    texts = [["New", "York", "re-analysis"], [], ["one"]]
    batch = tokenizer(texts, is_split_into_words=True, return_special_tokens_mask=True)
    for row, words in enumerate(texts):
        assert [word is None for word in batch.word_ids(row)] == list(map(bool, batch["special_tokens_mask"][row]))
        assert [tuple(batch.word_to_chars(row, i)) for i in range(len(words))] == [(0, len(word)) for word in words]


@pytest.mark.parametrize("name", ["hash-char", "trigram", "trigram-lexicon"])
def test_given_words_read_like_running_text(tokenizer):
    assert tokenizer(["New", "York"], is_split_into_words=True)["input_ids"] == tokenizer("New York")["input_ids"]


# One of each template.
@pytest.mark.parametrize(
    "name", ["trigram", "canine", "byte-bpe", "wordpiece-spacy", "unigram-unicode", "sentencepiece"]
)
def test_pairs_in_every_shape(tokenizer):
    first, second = (plain_ids(tokenizer, text) for text in TEXTS[:2])
    pair = tokenizer(*TEXTS[:2], return_token_type_ids=True, return_special_tokens_mask=True)
    assert pair["input_ids"] == tokenizer.build_inputs_with_special_tokens(first, second)
    assert pair["token_type_ids"] == tokenizer.create_token_type_ids_from_sequences(first, second)
    assert pair["special_tokens_mask"] == tokenizer.get_special_tokens_mask(first, second)
    assert [pair.sequence_ids().count(n) for n in (0, 1)] == [len(first), len(second)]
    assert tokenizer(TEXTS[:1], TEXTS[1:2])["input_ids"] == tokenizer([TEXTS[:2]])["input_ids"] == [pair["input_ids"]]
    assert tokenizer([TEXTS[0], TEXTS[:2]])["input_ids"] == [tokenizer.encode(TEXTS[0]), pair["input_ids"]]


@pytest.mark.parametrize("side", ["left", "right"])
@suite.once
def test_windows_overlap_and_cover(tokenizer, side):
    tokenizer.truncation_side, whole = side, plain_ids(tokenizer, LONG)
    windows = plain_ids(tokenizer, LONG, truncation=True, max_length=16, stride=4, return_overflowing_tokens=True)
    assert windows[0] == (whole[:16] if side == "right" else whole[-16:])
    windows = windows if side == "right" else windows[::-1]
    assert windows[0] + [index for window in windows[1:] for index in window[4:]] == whole


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", ["trigram", "byte-bpe"])  # they pad with different ids
def test_padding_now_equals_padding_later(tokenizer, side):
    wanted = {"return_offsets_mapping": True, "return_special_tokens_mask": True, "return_token_type_ids": True}
    padding = {"padding": True, "padding_side": side, "pad_to_multiple_of": 8}
    now = tokenizer(TEXTS, **wanted, **padding)
    assert now.data == tokenizer.pad([tokenizer(text, **wanted) for text in TEXTS], **padding).data
    for kind, dtype in (("np", np.int64), ("pt", torch.int64)):
        tensors = tokenizer(TEXTS, return_tensors=kind, **wanted, **padding)
        assert all(tensors[key].dtype == dtype and np.array_equal(tensors[key], now[key]) for key in now)


@suite.once_per_engine
def test_changing_a_result_changes_nothing_else(tokenizer):
    encoding = tokenizer(TEXTS[0], return_tensors="np")
    expected = everything(tokenizer(TEXTS[0]))
    encoding["input_ids"][:] = 0
    encoding.word_ids().clear()
    tokenizer.add_tokens(["Alvarez didn"])
    assert everything(encoding) == expected


def test_an_engine_never_changes(tokenizer):
    engine = engine_of(tokenizer)
    before = pickle.dumps(engine)
    tokenizer(TEXTS, truncation=True, max_length=8, padding=True, split_special_tokens=True)
    tokenizer.add_tokens(["<x>"])
    assert (engine_of(tokenizer) is engine, pickle.dumps(engine)) == (False, before)
    with pytest.raises(AttributeError):
        engine.added_tokens = {}


@suite.once_per_engine
def test_stock_collators(tokenizer):
    rows = [dict(tokenizer(text)) for text in TEXTS]
    padded = transformers.DataCollatorWithPadding(tokenizer)(rows)["input_ids"]
    assert padded.tolist() == tokenizer(TEXTS, padding=True)["input_ids"]
    if tokenizer.mask_token:
        masked = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.9, seed=1)(rows * 20)
        assert tokenizer.mask_token in "".join(tokenizer.batch_decode(masked["input_ids"]))


def test_an_added_token_is_one_id_and_moves_no_other(tokenizer):
    before = tokenizer(TEXTS)["input_ids"]
    assert (tokenizer.add_tokens(["<x>"]), tokenizer.add_tokens(["<x>"])) == (1, 0)
    encoding = tokenizer("one<x>two", return_offsets_mapping=True)
    index = encoding["input_ids"].index(tokenizer.convert_tokens_to_ids("<x>"))
    assert (encoding["offset_mapping"][index], encoding.word_ids()[index]) == ((3, 6), 1)
    assert tokenizer(TEXTS)["input_ids"] == before
    assert tokenizer.convert_tokens_to_ids("<x>") < len(tokenizer)


@pytest.mark.many_cases
@pytest.mark.parametrize("name", [*suite.LOSSLESS, "canine", "sentencepiece", "sentencepiece-punctuation"])
@pytest.mark.parametrize("text", ["one<x>two", "one <x> two", "<x><x>", "wait , no .", "cab"])
def test_decoding_adds_and_removes_no_space(tokenizer, text):
    tokenizer.add_tokens(["<x>"])
    assert tokenizer.decode(plain_ids(tokenizer, text)) == text
    assert tokenizer.convert_tokens_to_string(tokenizer.tokenize(text)) == text


@lossless
def test_an_added_token_with_an_accent_decodes(tokenizer):
    tokenizer.add_tokens(["café"])
    assert tokenizer.decode(plain_ids(tokenizer, "é cafécafé!")) == "é cafécafé!"


@pytest.mark.parametrize("name", [name for name in suite.NAMES if name != "canine"])
def test_text_cannot_forge_control_ids(name, tokenizer):
    tokenizer.add_special_tokens({"extra_special_tokens": ["<turn>"]})
    tokenizer.add_tokens(["<x>"])
    text = "a" + "b".join(tokenizer.all_special_tokens) + "＜/s＞ a\ue001b a\x00b<x>"
    ids = plain_ids(tokenizer, text, split_special_tokens=True)
    assert not set(ids) & set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    assert ids[-1] == tokenizer.convert_tokens_to_ids("<x>")
    assert name in suite.LOSSY or tokenizer.decode(ids) == text
    assert tokenizer.convert_tokens_to_ids(tokenizer.tokenize(text, split_special_tokens=True)) == ids


def test_a_lone_surrogate_reads_as_the_replacement_character(tokenizer):
    assert everything(tokenizer("caf\udce9 \ud83d\ude00")) == everything(tokenizer("caf\ufffd \ufffd\ufffd"))


@suite.once_per_engine
def test_chat_templates_and_their_control_tokens(tokenizer):
    tokenizer.add_special_tokens({"extra_special_tokens": ["<end>"]})
    tokenizer.chat_template = (
        "{% for m in messages %}{% generation %}{{ m.content }}{% endgeneration %}<end>{% endfor %}"
    )
    end, chat = tokenizer.convert_tokens_to_ids("<end>"), [{"role": "user", "content": "the <end> one"}]
    rendered = tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True)
    assert rendered["input_ids"] == plain_ids(tokenizer, "the <end> one<end>")
    assert rendered["assistant_masks"][1:] == [1] * (len(rendered["input_ids"]) - 2) + [0]
    if not CAN_SANITIZE_CHATS:  # test_compatibility.py checks the refusal
        return
    sanitized = tokenizer.apply_chat_template(chat, sanitize_control_tokens=True)
    assert pickle.loads(pickle.dumps(sanitized))["input_ids"].count(end) == 1


@pytest.mark.slow
@suite.once_per_engine
def test_a_truncated_result_lets_go_of_what_was_cut_off(tokenizer):
    expected = everything(tokenizer(LONG, truncation=True, max_length=12))
    tracemalloc.start()
    encoding = tokenizer(text := " ".join([LONG] * 100), truncation=True, max_length=12)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    tokenizer.add_tokens(["word 0"])
    assert everything(encoding) == expected
    assert held < 2 * len(text)


@pytest.mark.many_cases
def test_pickles_and_keeps_one_fingerprint(tokenizer):
    before = datasets.fingerprint.Hasher.hash(tokenizer)
    encoding = tokenizer(TEXTS, truncation=True, max_length=20, split_special_tokens=True)
    assert everything(pickle.loads(pickle.dumps(encoding))) == everything(encoding)
    assert datasets.fingerprint.Hasher.hash(tokenizer) == before
    for twin in (pickle.loads(pickle.dumps(tokenizer)), copy.deepcopy(tokenizer)):
        assert everything(twin(TEXTS[0])) == everything(tokenizer(TEXTS[0]))


@pytest.mark.other_library
@suite.once_per_engine
def test_maps_over_a_dataset_in_workers(tokenizer):
    dataset = datasets.Dataset.from_dict({"text": TEXTS})
    mapped = dataset.map(lambda batch: tokenizer(batch["text"]), batched=True, num_proc=2)
    assert list(mapped["input_ids"]) == tokenizer(dataset["text"])["input_ids"]


@pytest.mark.slow
def test_eight_threads_with_different_settings(tokenizer):
    tokenizer.add_special_tokens({"extra_special_tokens": ["<tool>"]})

    def work(number):
        options = {"max_length": 8 + number % 8, "padding": "max_length", "split_special_tokens": number % 2 == 0}
        encoding = tokenizer([f"w{number} <tool> {LONG}", *TEXTS], truncation=True, **options)
        return encoding.data, everything(encoding)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == list(map(work, range(64)))


@suite.once
def test_decode_takes_ids_in_any_container(tokenizer):
    ids, text = tokenizer.encode(TEXTS[1]), tokenizer.decode(tokenizer.encode(TEXTS[1]))
    for row in (np.array(ids), torch.tensor(ids), list(torch.tensor(ids)), tuple(ids), {"input_ids": ids}):
        assert tokenizer.decode(row) == text
    assert tokenizer.batch_decode(torch.tensor([ids, ids])) == tokenizer.decode([torch.tensor(ids)] * 2) == [text] * 2
    assert (tokenizer.decode([]), tokenizer.batch_decode([]), tokenizer.batch_decode([[], ids])) == ("", [], ["", text])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t(["a", None]), TypeError, "must be a str, not NoneType"),
        (lambda t: t(b"a"), TypeError, "must be a str, not bytes"),
        (lambda t: t("a b", is_split_into_words=True), TypeError, "a list of words"),
        (lambda t: t([["a", "b", "c"]]), ValueError, "is_split_into_words=True"),
        (lambda t: t(["a", "b"], ["c"]), ValueError, "batch of 2"),
        (lambda t: t(LONG, truncation="only_second", max_length=8), ValueError, "needs a pair"),
        (lambda t: t(LONG, "a", truncation="only_second", max_length=8), ValueError, "leaves nothing"),
        (
            lambda t: t(LONG, truncation=True, max_length=8, stride=8, return_overflowing_tokens=True),
            ValueError,
            "stride=8",
        ),
        (lambda t: t(LONG, truncation=True, max_length=-1), ValueError, "max_length must be"),
        (lambda t: t(TEXTS, padding=True, padding_side="up"), ValueError, "padding_side must be"),
        (lambda t: t.decode([5, -100]), ValueError, "-100 is not an id"),
        (lambda t: t.decode([2**70]), ValueError, "64-bit integers"),
        (lambda t: t.decode([5.0]), ValueError, "64-bit integers"),
        (lambda t: t.add_tokens([5]), TypeError, "A token is a str"),
    ],
)
@suite.once
def test_bad_calls_name_their_cause(name, call, error, message):
    with pytest.raises(error, match=message):
        call(suite.shared(name))


def test_an_integer_far_beyond_the_vocabulary_is_no_id(name):
    with pytest.raises(ValueError, match="is not an id"):
        suite.shared(name).decode([2**40])
