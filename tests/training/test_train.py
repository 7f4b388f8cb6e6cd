import json
import tracemalloc
from functools import cache

import pytest
from hypothesis import given
from tokenizers import Tokenizer

from hf_tokplug import ByteTokenizer, SubwordTokenizer, get_pre_tokenizer, load_tokenizer, read_corpus, train_tokenizer
from hf_tokplug.hf.base import engine_of
from hf_tokplug.training.algorithms import choose_algorithm
from hf_tokplug.training.options import ALGORITHMS, TrainingOptions
from tests import processes, strategies, suite
from tests.commands import tokplug
from tests.corpora import data, lines
from tests.hf.test_wrapping import crossings

pytestmark = pytest.mark.filterwarnings("ignore:This corpus supports")
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
ENGLISH = [line for line in suite.CORPUS if line.isascii()] * 2


@pytest.mark.slow
def test_all_algorithms_behind_spacy_on_real_text(tmp_path):
    test = list(read_corpus(data("ud_ewt/test.jsonl")).texts())
    splitter = get_pre_tokenizer("spacy:en")
    splitter.spans = cache(splitter.spans)  # `crossings` asks for the same ones each time
    expected = []
    for algorithm in ALGORITHMS:
        tokenizer = train_tokenizer(algorithm, data("ud_ewt/train.jsonl"), 4000, splitter)
        assert len(tokenizer) == 4000 or algorithm == "char"
        assert crossings(tokenizer, test) == []
        assert algorithm == "char" or len(tokenizer.tokenize("I don't")) == 3
        tokenizer.save_pretrained(tmp_path / algorithm)
        expected.append(tokenizer(test)["input_ids"])
    program = """
import hf_tokplug, transformers
texts = list(hf_tokplug.read_corpus(sys.argv[1]).texts())
print(json.dumps([transformers.AutoTokenizer.from_pretrained(folder)(texts)["input_ids"] for folder in sys.argv[2:]]))
"""
    folders = [tmp_path / algorithm for algorithm in ALGORITHMS]
    assert processes.python(program, data("ud_ewt/test.jsonl"), *folders) == expected


@pytest.mark.parametrize("algorithm", [algorithm for algorithm in ALGORITHMS if algorithm != "unigram"])
def test_the_same_corpus_gives_the_same_model_in_any_order(algorithm):
    first, second = (
        train_tokenizer(algorithm, texts, 1300, exact_size=False) for texts in (suite.CORPUS, reversed(suite.CORPUS))
    )
    assert first._files() == second._files()


@every_algorithm
def test_only_bytes_know_every_character(algorithm):
    tokenizer = train_tokenizer(algorithm, ENGLISH, 300, exact_size=False)
    assert ("[UNK]" in tokenizer.tokenize("the ☃")) == (algorithm != "byte-bpe")
    assert tokenizer.convert_ids_to_tokens(range(5)) == ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@pytest.mark.parametrize("algorithm", ["byte-bpe", "unigram", "sentencepiece-bpe", "sentencepiece-unigram", "char"])
def test_white_space_that_was_seen_comes_back(algorithm):
    text = " one  two\tthree\r\n\nfour "
    tokenizer = train_tokenizer(algorithm, [*ENGLISH, text], 300, "unicode", exact_size=False)
    assert tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True) == text


@every_algorithm
def test_special_tokens_are_counted_and_not_learned_from(algorithm):
    texts = [f"{text} <|turn|>" for text in ENGLISH]
    options = {"extra_special_tokens": ["<|turn|>"], "pad_token": "<pad>", "special_tokens_pattern": "bos"}
    size = {"byte-bpe": 300, "word": 40, "bpe": 250, "wordpiece": 250}.get(algorithm, 130)
    tokenizer = train_tokenizer(algorithm, texts, size, "whitespace", **options)
    assert len(tokenizer) == len(tokenizer.get_vocab()) == (101 if algorithm == "char" else size)
    assert (tokenizer.encode("<|turn|>"), tokenizer.pad_token_id) == ([2, 5], 0)
    assert [token for token in tokenizer.get_vocab() if "turn" in token] == ["<|turn|>"]


@every_algorithm
def test_impossible_sizes_and_empty_corpora_are_named(algorithm, capfd):
    for texts in ([], ["", " \n"], ["[SEP]"]):
        with pytest.raises(ValueError, match="The corpus is empty"):
            train_tokenizer(algorithm, texts, 300)
    with pytest.raises(ValueError, match="vocab_size=5 is below the alphabet"):
        train_tokenizer(algorithm, ENGLISH, 5)
    with pytest.warns(UserWarning) if algorithm == "char" else pytest.raises(ValueError) as caught:  # noqa: PT011, PT030
        train_tokenizer(algorithm, ENGLISH, 50_000)
    assert "not vocab_size=50,000" in str(caught[0].message if algorithm == "char" else caught.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("algorithm", ["bpe", "byte-bpe", "unigram", "sentencepiece-bpe", "sentencepiece-unigram"])
def test_a_huge_word_is_learned_in_pieces_with_a_warning(algorithm):
    with pytest.warns(UserWarning, match="too long for a trainer"):
        tokenizer = train_tokenizer(algorithm, [*ENGLISH, "жз" * 35_000], 300, exact_size=False)
    assert "[UNK]" not in tokenizer.tokenize("жзж")


def test_a_long_line_is_not_dropped_and_a_long_word_is_not_unknown():
    assert "[UNK]" not in train_tokenizer("sentencepiece-bpe", [*ENGLISH, "ж " * 5000], 150).tokenize("ж")
    assert "[UNK]" not in train_tokenizer("wordpiece", ENGLISH, 250).tokenize("ab" * 500)


@pytest.mark.parametrize("algorithm", ["char", "unigram", "sentencepiece-bpe"])
def test_the_line_ends_of_a_file_are_known(algorithm, tmp_path):
    (tmp_path / "a.txt").write_text("ab ab\nba")
    assert "\n" in train_tokenizer(algorithm, tmp_path, 9).tokenize("ab\nba")


@pytest.mark.parametrize("algorithm", ["bpe", "wordpiece"])
def test_a_character_that_was_seen_alone_is_known_in_a_word(algorithm):
    assert "[UNK]" not in train_tokenizer(algorithm, ["7 ! 世"], 10).tokenize("77 !! 世")


def test_rare_characters_can_be_left_out():
    assert train_tokenizer("char", ["aaa bb c"], 8, max_alphabet=3).tokenize("a bc") == ["a", " ", "b", "[UNK]"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "BPE"}, "algorithm must be one of 'bpe'"),
        ({"vocab_size": 10**9}, "vocab_size must be"),
        ({"algorithm": "unigram", "longest_match": True}, "longest_match does not apply to unigram"),
        ({"pre_tokenizer": "nope"}, "Unknown pre-tokenizer"),
        ({"repair_text": {"nope": 1}}, "ftfy has no setting"),
        ({"model_max_lenght": 5}, "Did you mean 'model_max_length'"),
        ({"algorithm": "byte-bpe", "additional_special_tokens": ["§"]}, "two characters or more"),
        ({"pad_token": "[UNK]"}, "must all differ"),
        ({"byte_fallback": True}, "byte_fallback does not apply to bpe, only to byte-bpe, unigram"),
        ({"algorithm": "unigram", "byte_fallback": True, "pad_token": "<0x00>"}, "stands for a byte"),
        ({"workers": 0}, "workers must be"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"algorithm": "unigram", "dropout": 0.1}, "this one is Unigram. Use sampling_alpha"),
        ({"longest_match": True, "dropout": 0.1}, "this one is longest-match BPE"),
        ({"sampling_alpha": 0.1}, "this one is BPE. Use dropout"),
    ],
)
def test_a_wrong_setting_is_named_before_the_corpus_is_read(arguments, message):
    texts = iter(ENGLISH)
    with pytest.raises((ValueError, TypeError), match=message):
        train_tokenizer(**{"algorithm": "bpe", "texts": texts, "vocab_size": 300} | arguments)
    assert list(texts) == ENGLISH


@pytest.mark.parametrize("algorithm", ["unigram", "sentencepiece-unigram"])
def test_a_unigram_model_can_be_trained_to_sample(algorithm):
    assert train_tokenizer(algorithm, ENGLISH, 300, exact_size=False, sampling_alpha=0.1).sampling_alpha == 0.1


@every_algorithm
def test_an_algorithm_names_the_type_of_model_that_it_learns(algorithm):
    learned = engine_of(train_tokenizer(algorithm, ENGLISH, 300, exact_size=False)).model
    assert learned.algorithm == choose_algorithm(TrainingOptions(algorithm, 300), has_pre_tokenizer=False).model_type


def test_the_texts_of_mend_typos_may_come_from_a_generator():
    texts = (f"Order {number} came from Zorbix." for number in range(5))
    tokenizer = train_tokenizer("char", ENGLISH, 300, mend_typos=texts)
    assert tokenizer.mend("It came from zorbx.") == "It came from zorbix."


def test_memory_does_not_grow_with_the_corpus():
    def peak(lines):
        tracemalloc.start()
        train_tokenizer("bpe", (f"{ENGLISH[number % 8] * 20} {number % 9}" for number in range(lines)), 130)
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    assert peak(4000) < 1.2 * peak(1000)


def test_repaired_text_keeps_the_offsets_of_the_original():
    tokenizer = train_tokenizer("word", ["cafÃ© fish & 'chips' à Привет"] * 2, 12, "unicode", repair_text=True)
    cyrillic = "Привет".encode().decode("latin-1")
    text = f"cafÃ©  ﬁsh &amp; ‘chips’\r\n{cyrillic}\u3000fish"
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    assert encoding.tokens() == ["café", "fish", "&", "'", "chips", "'", "Привет", "fish"]
    pieces = [text[start:end] for start, end in encoding["offset_mapping"]]
    assert pieces == ["cafÃ©", "ﬁsh", "&amp;", "‘", "chips", "’", cyrillic, "fish"]


def test_repaired_offsets_hold_without_spaces_and_when_words_come_and_go():
    tokenizer = ByteTokenizer(repair_text=True, special_tokens_pattern="none")
    for text, kept in [
        ("他说&quot;好&quot;，" + "世界和平，万事如意。" * 40, "平意"),
        ("one \x00 two three four&#10;six", "twhx"),
    ]:
        encoding = tokenizer(text, return_offsets_mapping=True)
        for index in (
            index
            for index, character in enumerate(text)
            if character in kept and "&quot" not in text[max(index - 4, 0) : index + 1]
        ):
            assert encoding["input_ids"][encoding.char_to_token(index)] == text[index].encode()[0] + 5


@given(strategies.texts)
def test_a_byte_is_an_id(text):
    assert suite.plain_ids(suite.shared("bytes"), text) == [byte + 5 for byte in text.encode()]


def exported(tokenizer, folder):
    tokenizer.export(folder / "tokenizer.json")
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.many_cases
@pytest.mark.parametrize("pre_tokenizer", [None, "whitespace", "punctuation", "unicode"])
@pytest.mark.parametrize("algorithm", ["bpe", "byte-bpe", "wordpiece", "unigram", "word", "char"])
def test_an_export_gives_the_same_ids(algorithm, pre_tokenizer, tmp_path):
    tokenizer = suite.trained(algorithm, pre_tokenizer)
    tokenizer.add_tokens(["n't"])
    plain = exported(tokenizer, tmp_path)

    @given(strategies.batches)
    def check(texts):
        assert [row.ids for row in plain.encode_batch(texts)] == tokenizer(texts)["input_ids"]

    check()
    pairs = [(text, "a [MASK]!") for text in suite.CORPUS]
    ours = tokenizer(pairs, return_token_type_ids=True).encodings
    assert [(row.ids, row.type_ids) for row in plain.encode_batch(pairs)] == [(row.ids, row.type_ids) for row in ours]


def test_the_exported_unicode_splitter_cuts_where_ours_does(tmp_path):
    tokenizer = suite.trained("word", "unicode")
    splitter = exported(tokenizer, tmp_path).pre_tokenizer[0]
    rows = (line.partition("#")[0].split()[1::2] for line in lines(data("unicode/GraphemeBreakTest.txt")))
    for text in ["".join(chr(int(code, 16)) for code in row) for row in rows] + lines(data("udhr/mya.txt")):
        ends = {end for _, (_, end) in splitter.pre_tokenize_str(text)}
        assert ends | {len(text)} == {end for _, end in tokenizer.pre_tokenizer.spans(text)} | {len(text)}, ascii(text)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: suite.trained("bpe", "spacy:en"), "the pre-tokenizer spacy:en runs in Python"),
        (lambda: suite.shared("trained-sentencepiece"), "the pre-tokenizer spacy:en runs in Python"),
        (lambda: suite.shared("trained-bpe"), "no longest match"),
        (lambda: suite.shared("trained-wordpiece"), "ftfy"),
        (lambda: SubwordTokenizer.wrap(suite.wordpiece(), "unicode"), "changes the text"),
        (lambda: ByteTokenizer(split_special_tokens=True), "split_special_tokens"),
    ],
)
def test_an_export_that_would_give_other_ids_is_refused(make, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        make().export(tmp_path / "tokenizer.json")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_commands_train_from_standard_input_and_export(tmp_path):
    rows = "".join(json.dumps({"body": text}) + "\n" for text in ENGLISH)
    command = ["train", "wordpiece", "-", "--format", "jsonl", "--text-column", "body", "-p", "unicode", "-o", tmp_path]
    refused = processes.tokplug(*command, input=rows)  # from a real pipe, and with all that its imports print
    assert (refused.returncode, refused.stderr.count("\n"), "--no-exact-size" in refused.stderr) == (1, 1, True)
    assert tokplug(*command, "-n", 250, input=rows).stdout.startswith("Saved a tokenizer of 250 tokens")
    assert tokplug("export", tmp_path, tmp_path / "plain.json").returncode == 0
    assert Tokenizer.from_file(str(tmp_path / "plain.json")).encode(ENGLISH[0]).ids == load_tokenizer(tmp_path).encode(
        ENGLISH[0]
    )
