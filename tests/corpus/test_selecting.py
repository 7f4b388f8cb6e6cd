"""Samples, and parallel groups that stay in step."""

from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import read_corpus
from tests.corpus.writing import write_workbook

NUMBERS = [str(number) for number in range(1000)]


def by_group(corpus):
    """The texts of each group, which must be the same from the corpus's shards and from `texts`."""
    records = list(corpus)
    assert [record for shard in corpus.shards(100) for record in shard] == records
    assert list(corpus.texts()) == [record.text for record in records]
    texts = {}
    for record in records:
        texts.setdefault(record.group, []).append(record.text)
    return texts


def test_a_sample_has_n_texts_of_each_group_in_their_order():
    source = {"large": iter(NUMBERS), "blanks": ["", "a", " ", "b", "c", "", "d"] * 2, "small": ["x"]}
    sample = by_group(read_corpus(source, sample=5))
    assert {group: len(texts) for group, texts in sample.items()} == {"large": 5, "blanks": 5, "small": 1}
    assert sample["large"] == sorted(set(sample["large"]), key=int)


def test_the_seed_alone_decides(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n\n".join(NUMBERS))
    sample = by_group(read_corpus(NUMBERS, sample=5))
    assert sample == by_group(read_corpus(tmp_path, sample=5)) == by_group(read_corpus(read_corpus(NUMBERS), sample=5))
    assert sample != by_group(read_corpus(NUMBERS, sample=5, sample_seed=1))


def test_every_subset_is_equally_likely():
    corpus = read_corpus({"letters": list("abcde")})
    counts = Counter(tuple(read_corpus(corpus, sample=2, sample_seed=seed).texts()) for seed in range(2000))
    assert set(counts) == set(combinations("abcde", 2))
    assert sum((count - 200) ** 2 / 200 for count in counts.values()) < 27.88  # chi-squared with 9 degrees, at 0.001


def test_groups_that_a_column_names_are_sampled_apart():
    rows = [{"text": number, "kind": "rare" if int(number) % 300 == 0 else "common"} for number in NUMBERS]
    sample = by_group(read_corpus(rows, group_column="kind", sample=10))
    assert (len(sample["common"]), sample["rare"]) == (10, ["0", "300", "600", "900"])


@pytest.mark.parametrize(
    "options", [{"sample": 0}, {"sample": 0.5}, {"sample": True}, {"sample": 1, "sample_seed": -1}]
)
def test_a_wrong_size_or_seed_is_refused(options):
    with pytest.raises(ValueError, match="must be a whole number"):
        read_corpus(NUMBERS, **options)


def test_a_pair_with_a_blank_line_is_left_out(tmp_path):
    (tmp_path / "p.en").write_text("one\ntwo\nthree\n\n")
    (tmp_path / "p.de").write_text("eins\n\ndrei")
    with pytest.warns(UserWarning, match="so 1 row is left out of each"):
        corpus = read_corpus([tmp_path / "p.en", tmp_path / "p.de"], parallel=True)
    assert by_group(corpus) == {"en": ["one", "three"], "de": ["eins", "drei"]}


@pytest.mark.parametrize(("ending", "blank"), [(".csv", ""), (".csv", ","), (".xlsx", "")])
def test_a_blank_row_of_a_table_counts_as_a_blank_line_does(ending, blank, tmp_path):
    for name, texts in {"en": ["one", None, "three", "four"], "de": ["eins", "zwei", None, "vier"]}.items():
        rows = [["id", "text"], *([str(number), text] if text else [] for number, text in enumerate(texts))]
        if ending == ".csv":
            (tmp_path / f"{name}.csv").write_text("\n".join(",".join(row) or blank for row in rows))
        else:
            write_workbook(tmp_path / f"{name}.xlsx", Sheet=rows)
    with pytest.warns(UserWarning, match="so 2 rows are left out of each"):
        assert by_group(read_corpus(tmp_path, parallel=True)) == {"de": ["eins", "vier"], "en": ["one", "four"]}


@pytest.mark.filterwarnings("ignore:The groups have blank lines")
@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans())), st.integers(1, 8), st.booleans())
def test_parallel_groups_stay_aligned_in_a_sample(gaps, size, is_one_table):
    gaps = [*gaps, (False, False, False)]
    cells = [[" " if is_blank else str(number) for is_blank in row] for number, row in enumerate(gaps)]
    if is_one_table:
        rows = ({"text": text, "lang": lang} for row in cells for lang, text in zip("abc", row, strict=True))
        corpus = read_corpus(rows, group_column="lang", sample=size)
    else:
        corpus = read_corpus(dict(zip("abc", map(iter, zip(*cells, strict=True)), strict=True)), sample=size)
    sample = by_group(read_corpus(corpus, parallel=True))
    assert sample["a"] == sample["b"] == sample["c"]
    assert len(sample["a"]) == min(size, sum(not any(row) for row in gaps))


def test_blank_lines_that_only_space_a_file_out_are_skipped():
    corpus = read_corpus({"en": ["one", "", "two", "", "three"], "de": ["eins", "zwei", "drei"]}, parallel=True)
    assert by_group(corpus) == {"en": ["one", "two", "three"], "de": ["eins", "zwei", "drei"]}
    with pytest.raises(ValueError, match="unclear which texts are translations"):
        read_corpus({"en": ["one", "", "", "two", "three"], "de": ["eins", "zwei", "", "drei"]}, parallel=True)


@pytest.mark.parametrize("other", [NUMBERS[:999], [], [""] * 1000])
def test_a_sample_does_not_hide_that_groups_differ_in_length(other):
    with pytest.raises(ValueError, match=r"equally many texts, blank lines aside, but a has 1,000, b has (999|0)\."):
        read_corpus({"a": NUMBERS, "b": other}, sample=5, parallel=True)
