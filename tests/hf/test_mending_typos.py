import json
import pickle
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForQuestionAnswering, AutoTokenizer, pipeline

from hf_tokplug import SubwordTokenizer
from hf_tokplug.cli.show import show
from hf_tokplug.cli.wrap import wrap as wrap_command
from tests import strategies, suite

OWN = [f"I use zorbix for my card {number}." for number in range(50)]
WRITTEN = "I recieved  the zorbxi <mask> paymentt."
MEANT = "I received  the zorbix <mask> payment."


@pytest.fixture(scope="module", params=[suite.byte_bpe, suite.wordpiece, suite.sentencepiece_processor])
def pair(request):
    plain = SubwordTokenizer.wrap(request.param())
    return plain, SubwordTokenizer.wrap(plain, mend_typos=iter(OWN))


@pytest.fixture(scope="module")
def correcting():
    return SubwordTokenizer.wrap(suite.byte_bpe(), mend_typos=OWN, repair_text=True)


def words_by_offsets(tokenizer, text):
    encoding = tokenizer(text)
    numbers = dict.fromkeys(number for number in encoding.word_ids() if number is not None)
    return [text[slice(*encoding.word_to_chars(number))].strip() for number in numbers]


def test_the_ids_are_the_sources_for_the_corrected_text(pair):
    plain, correcting = pair
    assert (correcting.mend(WRITTEN), plain.mend(WRITTEN)) == (MEANT, WRITTEN)

    @given(st.lists(strategies.texts | st.just(WRITTEN), min_size=1, max_size=3))
    def check(texts):
        assert correcting(texts)["input_ids"] == plain(list(map(correcting.mend, texts)))["input_ids"]

    check()


def test_offsets_give_the_users_own_words(pair):
    text = "it is in the xpayment that the cardd was recived with"
    assert pair[1].mend(text) == "it is in the payment that the card was received with"
    assert words_by_offsets(pair[1], text) == text.split()
    offsets = pair[1]("xchrysanthemums", return_offsets_mapping=True)["offset_mapping"]
    assert "".join("xchrysanthemums"[start:end] for start, end in offsets) == "xchrysanthemums"


def test_split_words_are_not_corrected(pair):
    plain, correcting = (one.encode(WRITTEN.split(), is_split_into_words=True) for one in pair)
    assert plain == correcting


def test_repair_comes_first_and_offsets_pass_through_both(correcting):
    text = "we met in the cafÃ© for the conﬁrmaton cardd"
    assert correcting.mend(text) == "we met in the café for the confirmation card"
    assert words_by_offsets(correcting, text) == text.split()


def test_an_added_token_is_neither_corrected_nor_made(correcting):
    tokenizer = SubwordTokenizer.wrap(correcting)
    tokenizer.add_tokens(["recieved", "payment"], special_tokens=True)
    ids = tokenizer.encode("I recieved the paymentx and paymnet")
    assert [ids.count(index) for index in tokenizer.convert_tokens_to_ids(["recieved", "payment"])] == [1, 1]


def test_a_saved_folder_needs_no_word_list_and_credits_it(correcting, tmp_path, monkeypatch):
    correcting.save_pretrained(tmp_path)
    monkeypatch.setitem(sys.modules, "symspellpy", None)
    with pytest.raises(ImportError, match="needs a word list"):  # so none is remembered from an earlier test
        SubwordTokenizer.wrap(correcting, mend_typos=True)
    loaded = SubwordTokenizer.from_pretrained(tmp_path)
    assert loaded.encode(WRITTEN) == correcting.encode(WRITTEN) == correcting.encode(MEANT)
    assert "SCOWL" in json.loads((tmp_path / "word_counts.json").read_bytes())["notice"]
    assert AutoTokenizer.from_pretrained(tmp_path, mend_typos=False).mend(WRITTEN) == WRITTEN
    (tmp_path / "word_counts.json").unlink()
    with pytest.raises(ValueError, match=r"word_counts\.json is missing"):
        AutoTokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    "private", [["zorbina quaxley has my card and diabetes"], ["tell quaxley that quaxley has diabetes"] * 9]
)
def test_a_saved_folder_holds_only_common_words_and_pairs_in_sorted_order(private, tmp_path):
    with_number = [f"{word} 5551234567 ab12" for word in ("call", "ring", "dial")]
    SubwordTokenizer.wrap(suite.byte_bpe(), mend_typos=[*private, *OWN, *with_number]).save_pretrained(tmp_path)
    saved = json.loads((tmp_path / "word_counts.json").read_bytes())
    assert list(saved["own"]) == [".", "card", "for", "i", "my", "use", "zorbix"]
    assert list(saved["pairs"]) == [". .", ". i", "for my", "i use", "my card", "use zorbix", "zorbix for"]
    assert [file.name for file in tmp_path.iterdir() if b"quaxley" in file.read_bytes()] == []


def test_copies_correct_alike_and_a_pickle_holds_no_cache(correcting):
    before = pickle.dumps(correcting)
    correcting("some wrods that are new")
    assert pickle.dumps(correcting) == before
    for copy in (pickle.loads(before), SubwordTokenizer.wrap(correcting), correcting.train_new_from_iterator(OWN, 300)):
        assert (copy.mend_typos, copy.mend(WRITTEN)) == (True, MEANT)


def test_refusals(correcting, tmp_path):
    with pytest.raises(ValueError, match="corrected in Python"):
        SubwordTokenizer.wrap(correcting, repair_text=False).export(tmp_path / "tokenizer.json")
    with pytest.raises(ValueError, match="min_texts=3"):
        SubwordTokenizer.wrap(correcting, mend_typos=[])
    with pytest.raises(ValueError, match="min_texts=3"):
        SubwordTokenizer.wrap(correcting, mend_typos=["copies of one text"] * 9)
    with pytest.raises(FileNotFoundError):
        SubwordTokenizer.wrap(correcting, mend_typos="missing.txt")
    with pytest.raises(ValueError, match="needs that flag"):
        wrap_command("unread", tmp_path, corpus=[tmp_path])


def test_the_commands(tmp_path, capsys):
    suite.wordpiece().save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "own.csv").write_text("\n".join(["query", *OWN]))
    options = {"mend_typos": True, "corpus": [tmp_path / "own.csv"], "text_column": "query"}
    wrap_command(str(tmp_path / "tokenizer.json"), tmp_path / "out", **options)
    show("I recieved the zorbxi.", [str(tmp_path / "out")])
    assert "Corrected: recieved → received, zorbxi. → zorbix." in capsys.readouterr().out


@pytest.mark.hub
def test_entities_and_answers_are_the_users_own_characters():
    name = "dslim/bert-base-NER"
    tagger = pipeline("ner", name, tokenizer=SubwordTokenizer.wrap(name, mend_typos=True), aggregation_strategy="first")
    text = "The acomodation was recomended by Angela Merkel in Berlin."
    assert [text[entity["start"] : entity["end"]] for entity in tagger(text)] == ["Angela Merkel", "Berlin"]

    name = "distilbert/distilbert-base-cased-distilled-squad"
    text = "Anna recieved a beautifull necklase from her granmother."
    inputs = SubwordTokenizer.wrap(name, mend_typos=True)("What did Anna get?", text, return_tensors="pt")
    output = AutoModelForQuestionAnswering.from_pretrained(name)(inputs["input_ids"])
    first, last = (inputs.token_to_chars(int(logits.argmax())) for logits in (output.start_logits, output.end_logits))
    assert text[first.start : last.end].removeprefix("a ") == "beautifull necklase"
