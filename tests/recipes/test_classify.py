import random

import pytest

import classify

KEYWORDS = {"card": "mastercard", "loan": "mortgage", "cash": "withdrawal"}
FILLERS = ["please", "help", "with", "my", "the", "about", "today"]


def write_texts(path, count, seed):
    generator = random.Random(seed)
    labels = generator.choices(list(KEYWORDS), k=count)
    lines = [f"{' '.join(generator.sample(FILLERS, 3))} {KEYWORDS[label]},{label}\n" for label in labels]
    path.write_text("text,label\n" + "".join(lines))
    return path


@pytest.fixture
def files(tmp_path):
    return "--train", write_texts(tmp_path / "train.csv", 700, 0), "--test", write_texts(tmp_path / "test.csv", 60, 1)


def test_every_tokenizer_learns_and_typos_hurt_whole_words_most(rows_of, files, tmp_path, capsys):
    (tmp_path / "wrong.tsv").write_text("morgage\tmortgage\nwithdrawl\twithdrawal\n")
    options = ("-t", "trigram:num_buckets=512", "word:15", "--seeds", 2, "--misspellings", tmp_path / "wrong.tsv")
    trigram, word = rows_of(classify, *files, *options)

    assert [trigram["tokenizer"], word["tokenizer"]] == ["trigram:num_buckets=512", "word:15"]
    assert min(trigram["accuracy"], word["accuracy"]) > 0.95
    assert trigram["typo_accuracy"] > word["typo_accuracy"]
    assert trigram["misspelling_accuracy"] > word["misspelling_accuracy"]
    assert trigram["capitals_accuracy"] > word["capitals_accuracy"]
    assert trigram["embedding_values"] == (512 + 1) * 128
    assert trigram["positions_per_text"] == word["positions_per_text"] == 4
    assert len(trigram["runs"]) == 2
    assert trigram["train_seconds"] > 0
    assert "| word:15 " in capsys.readouterr().out


def test_the_linear_models_are_scored_on_the_same_splits(rows_of, files):
    rows = rows_of(classify, *files, "--seeds", 2, "-t", "char-tfidf", "trigram-tfidf")
    assert [row["tokenizer"] for row in rows] == ["char-tfidf", "trigram-tfidf"]
    for row in rows:
        assert row["accuracy"] == row["capitals_accuracy"] == 1
        assert row["typo_accuracy"] > 0.9
        assert len(row["runs"]) == 2


def test_linear_and_neural_models_get_the_same_copies_with_typos(rows_of, files, monkeypatch):
    seen = []

    def record_splits(*arguments):
        *_, train, dev, _, _ = arguments
        seen.append((train, dev))
        return {"tokenizer": arguments[0], "accuracy": 1}

    monkeypatch.setattr(classify, "evaluate", record_splits)
    monkeypatch.setattr(classify, "evaluate_linear", record_splits)
    rows_of(classify, *files, "--typo-copies", 2, "-t", "char-tfidf", "trigram")
    clean, dev, _ = classify.read_splits(files[1], None)
    first, second = seen[0][0][: len(clean)], seen[0][0][len(clean) :]
    assert seen == [(first + second, dev)] * 2
    assert [label for _, label in second] == [label for _, label in clean]
    assert clean != first != second != clean


@pytest.mark.other_library
def test_fasttext(rows_of, files):
    pytest.importorskip("fasttext")
    (row,) = rows_of(classify, *files, "--seeds", 1, "-t", "fasttext")
    assert row["accuracy"] == row["capitals_accuracy"] == 1


def test_a_narrow_table_learns_and_its_projection_is_counted(rows_of, files):
    (row,) = rows_of(classify, *files, "--seeds", 1, "--table-width", 16, "-t", "trigram:num_buckets=512")
    assert row["accuracy"] > 0.95
    assert row["embedding_values"] == (512 + 1 + 128) * 16


@pytest.mark.slow
def test_a_result_does_not_depend_on_the_other_tokenizers(rows_of, files):
    (alone,) = rows_of(classify, *files, "--seeds", 1, "-t", "bpe:60")
    _, second = rows_of(classify, *files, "--seeds", 1, "-t", "hash-char:num_buckets=64", "-t", "bpe:60")
    assert (alone["accuracy"], alone["typo_accuracy"]) == (second["accuracy"], second["typo_accuracy"])


def test_the_development_split_is_held_out_and_stands_in_for_a_missing_test_file(tmp_path):
    (tmp_path / "train.csv").write_text("text,label\n" + "".join(f"text {n},{n % 2}\n" for n in range(50)))
    train, dev, test = classify.read_splits(tmp_path / "train.csv", None)
    assert (len(train), len(dev), len({*train, *dev})) == (45, 5, 50)
    assert test == dev


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("--test", None, "bad.csv"),
        ("--test", "text,label\nhello,weather\n", "the label 'weather'"),
        ("--test", "text,label\n", "no texts"),
        ("--train", "text,category\nhello,card\n", "label"),
        ("--train", "text,label\nhello,card\n", "two labels"),
        ("--misspellings", "teh->the\n", "line 1"),
        ("--misspellings", "teh\tthe\t12\n", "line 1"),
        ("--misspellings", "\n", "no misspellings"),
        ("--misspellings", None, "Cannot read"),
    ],
)
def test_bad_files(error_of, files, tmp_path, option, content, message):
    if content is not None:
        (tmp_path / "bad.csv").write_text(content)
    assert message in error_of(classify, *files, option, tmp_path / "bad.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-t", "trigram", "bytepair:100"], "'bytepair:100'"),
        (["-t", "bpe"], "as in 'bpe:2000'"),
        (["-t", "trigram:num_buckets=0"], "num_buckets"),
        (["-t", "./no/such/folder"], "./no/such/folder"),
        (["-t", "trigram", "hash-char:num_hashes=3"], "must divide the model's width"),
        (["--label-smoothing", "1"], "less than 1"),
        (["--seeds", "0"], "not a positive number"),
        (["--json", "no/such/folder/results.json"], "cannot write"),
        (["--plot", "results.doc"], "must end in"),
    ],
)
def test_bad_options(error_of, files, arguments, message):
    assert message in error_of(classify, *files, *arguments)


def test_a_spreadsheets_file_is_read(tmp_path):
    (tmp_path / "a.csv").write_bytes('\ufeffLabel;Text\r\nx;"café; tea"\r\n;\r\n\r\nx;\r\ny ;two\r\n'.encode())
    train, dev, _ = classify.read_splits(tmp_path / "a.csv", None)
    assert sorted(train + dev) == [("café; tea", 0), ("two", 1)]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", b"text,label\ncaf\xe9,x\n"), ("a.csv", b"sentence,label\ntea,x\n"), ("a.txt", b"text,label\ntea,x\n")],
)
def test_an_unreadable_file_gets_advice_that_can_be_followed(error_of, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    message = error_of(classify, "--train", tmp_path / name)
    assert message.endswith("Expected a UTF-8 .csv file with the columns text and label.")
    assert "Name " not in message


def test_space_around_a_misspelling_is_ignored(tmp_path):
    (tmp_path / "wrong.tsv").write_bytes(b"laon \tLoan \r\n\r\n")
    assert classify.read_misspellings(tmp_path / "wrong.tsv") == {"loan": ["laon"]}


def test_results_overwrite_neither_the_data_nor_each_other(error_of, files, tmp_path):
    assert "the file of --train" in error_of(classify, *files, "--json", tmp_path / "train.csv")
    assert "the file of --json" in error_of(classify, *files, "--json", tmp_path / "results.png")


def test_texts_that_are_skipped_or_cut_are_reported(rows_of, files, tmp_path, capsys):
    write_texts(tmp_path / "train.csv", 20, 0)
    (tmp_path / "test.csv").write_text(f"text,label\n{'my mortgage ' * 50},loan\n,loan\nmastercard,card\n")
    rows = rows_of(classify, *files, "--seeds", 1, "-t", "trigram:num_buckets=64", "bytes")
    assert [row["truncated_texts"] for row in rows] == [0, 1]
    printed = capsys.readouterr().err
    assert "2 to score" in printed
    assert "bytes cuts 1 of the 2" in printed
