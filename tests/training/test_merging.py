"""BPE and WordPiece against slow twins that recount everything at each step."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import train_tokenizer
from hf_tokplug.training.merge_loop import SegmentedWords, merge_commonest

pytestmark = pytest.mark.filterwarnings("ignore:This corpus supports")
WORKED = ["low"] * 5 + ["lower"] * 2 + ["newest"] * 6 + ["widest"] * 3
corpora = st.lists(st.text("abcd", min_size=1, max_size=7), min_size=1, max_size=25).map(
    lambda words: words + words[::2]
)


def bpe_symbols(word):
    return [*word[:-1], word[-1] + "</w>"]


def wordpiece_symbols(word):
    return [word[0], *(f"##{letter}" for letter in word[1:])]


def merged(symbols, pair):
    result = []
    for symbol in symbols:
        if result and (result[-1], symbol) == pair:
            result[-1] += symbol.removeprefix("##")
        else:
            result.append(symbol)
    return result


def twin(words, alphabet, symbols_of, by_likelihood, size):
    """The tokens after the special tokens, and the merges."""
    tokens, merges, segmentations = list(alphabet), [], [symbols_of(word) for word in words]
    while len(tokens) < size:
        singles = Counter(symbol for segmentation in segmentations for symbol in segmentation)
        pairs = Counter(pair for segmentation in segmentations for pair in pairwise(segmentation))
        ranked = [
            (
                -Fraction(count, singles[a] * singles[b] if by_likelihood else 1),
                -count,
                tokens.index(a),
                tokens.index(b),
                (a, b),
            )
            for (a, b), count in pairs.items()
            if count > 1
        ]
        if not ranked:
            break
        merges.append(best := min(ranked)[-1])
        segmentations = [merged(segmentation, best) for segmentation in segmentations]
        tokens += [token for token in merged(best, best) if token not in tokens]
    return tokens, merges


def learn(algorithm, words, merges, **options):
    """The tokenizer with room for this many merges, its tokens, and its alphabet."""
    letters = sorted(set("".join(words)))
    alphabet = [c + "</w>" for c in letters] + letters if algorithm == "bpe" else letters + ["##" + c for c in letters]
    tokenizer = train_tokenizer(algorithm, [" ".join(words)], 5 + len(alphabet) + merges, exact_size=False, **options)
    return tokenizer, tokenizer.convert_ids_to_tokens(range(5, len(tokenizer))), alphabet


def longest_first(word, tokens):
    if not word:
        return []
    forms = [(word[:end] + "</w>" * (end == len(word)), end) for end in range(len(word), 0, -1)]
    token, end = next(((form, end) for form, end in forms if form in tokens), ("[UNK]", 1))
    return [token, *longest_first(word[end:], tokens)]


def test_bpe_on_a_worked_example():
    tokenizer, tokens, _ = learn("bpe", WORKED, 3)
    assert tokens[-3:] == ["es", "est</w>", "lo"]  # 9, 9 and 7 times
    assert tokenizer.tokenize("lowest") == ["lo", "w", "est</w>"]
    assert tokenizer.decode(tokenizer.encode("lowest sir"), skip_special_tokens=True) == "lowest sir"


def test_likelihood_on_a_worked_example():
    # i+d: 3/(3*3), and w+i ties with it, but ##i ##d is the later pair. The commonest pair, e+s, has only 9/(17*9).
    assert learn("wordpiece", WORKED, 3, wordpiece_score="likelihood")[1][-3:] == ["wi", "wid", "lo"]
    assert learn("wordpiece", WORKED, 1)[1][-1] == "##es"


@given(corpora, st.integers(0, 30), st.text("abcd", min_size=1, max_size=9))
def test_bpe_equals_its_twin(words, count, unseen):
    tokenizer, tokens, alphabet = learn("bpe", words, count)
    expected, merges = twin(words, alphabet, bpe_symbols, False, len(alphabet) + count)
    assert tokens == expected
    symbols = [symbol if symbol in alphabet else "[UNK]" for symbol in bpe_symbols(unseen)]
    for pair in merges:
        symbols = merged(symbols, pair)
    assert tokenizer.tokenize(unseen) == symbols
    assert learn("bpe", words, count, longest_match=True)[0].tokenize(unseen) == longest_first(unseen, tokens)


@given(corpora, st.integers(0, 30))
@pytest.mark.parametrize("score", ["likelihood", "frequency"])
def test_wordpiece_equals_its_twin(score, words, count):
    _, tokens, alphabet = learn("wordpiece", words, count, wordpiece_score=score)
    assert tokens == twin(words, alphabet, wordpiece_symbols, score == "likelihood", len(alphabet) + count)[0]


@given(corpora, st.text("abcd", max_size=2))
def test_the_merge_loop_equals_recounting_after_each_merge(words, forbidden):
    segmented = SegmentedWords(words, weights=[2] * len(words))
    expected = list(map(list, words))
    for pair, token, count in merge_commonest(segmented, lambda a, b: None if a + b == forbidden else a + b):
        counts = Counter(pair for word in expected for pair in pairwise(word) if "".join(pair) != forbidden)
        best = min(counts, key=lambda pair: (-counts[pair], len("".join(pair)), pair))
        assert (pair, token, count) == (best, "".join(best), 2 * counts[best])
        expected = [merged(word, pair) for word in expected]
        for other in counts:
            holders = {index for index, word in enumerate(expected) if other in pairwise(word)}
            assert set(segmented.find_words_with(other)) == holders
    assert {"".join(pair) for word in expected for pair in pairwise(word)} <= {forbidden}


def test_a_word_that_looks_like_a_continuation_costs_no_token():
    assert len(train_tokenizer("wordpiece", ["### ### ### ## ## abab abab"], 5 + 6 + 3)) == 14


def test_a_minimum_frequency_stops_the_merging():
    assert learn("wordpiece", WORKED, 50, wordpiece_score="likelihood", min_frequency=8)[1][20:] == ["##st", "##est"]
