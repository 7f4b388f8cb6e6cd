"""What the trainers need done to word counts."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from hf_tokplug.core.text_batch import from_codes, to_codes
from hf_tokplug.pretokenizers.base import Span
from hf_tokplug.training.counting import count_parts

# Every trainer takes quadratic time or worse in the length of a word.
MAX_WORD_LENGTH = 128
_PIECE_OF_WORD = re.compile(f".{{1,{MAX_WORD_LENGTH}}}", re.DOTALL)
_WORDS_PER_LINE = 512


def cut_long_words(words: dict[str, int]) -> dict[str, int]:
    """Cut each word that is too long for a trainer into pieces, with a warning."""
    too_long = {word: count for word, count in words.items() if len(word) > MAX_WORD_LENGTH}
    if not too_long:
        return words
    longest = max(map(len, too_long))
    warnings.warn(
        f"{len(too_long):,} of the corpus's words are too long for a trainer (up to {longest:,} characters), "
        f"so it learns from them in pieces of {MAX_WORD_LENGTH}.",
        stacklevel=4,  # the caller of train_tokenizer
    )
    counts = Counter({word: count for word, count in words.items() if word not in too_long})
    counts.update(_count_matches(too_long, _PIECE_OF_WORD))
    return dict(counts)


def keep_characters(words: dict[str, int], alphabet: Iterable[str]) -> dict[str, int]:
    """Cut the words at every other character, which is then unknown."""
    characters = re.escape("".join(alphabet))
    return _count_matches(words, re.compile(f"[{characters}]+"))


def alphabet_of(words: Iterable[str]) -> set[str]:
    codes = to_codes("".join(words))  # a set of the text itself would make a string of each character
    return set(from_codes(np.flatnonzero(np.bincount(codes))))


def count_characters(words: Mapping[str, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for character in word:
            counts[character] += count
    return counts


def commonest(counts: Mapping[str, int]) -> list[str]:
    """Sort by falling count, and then by code point, so that the order of the corpus does not matter."""
    return sorted(counts, key=lambda item: (-counts[item], item))


def repeated(counted_words: Iterable[tuple[str, int]]) -> Iterator[str]:
    """Yield lines that hold each word as often as it occurs, since the trainers of `tokenizers` take no counts."""
    line: list[str] = []
    for word, count in counted_words:
        while len(line) + count >= _WORDS_PER_LINE:
            room = _WORDS_PER_LINE - len(line)
            yield " ".join(line + [word] * room)
            line = []
            count -= room
        line += [word] * count
    yield " ".join(line)


def _count_matches(words: dict[str, int], pattern: re.Pattern[str]) -> dict[str, int]:
    def spans_of(word: str) -> list[Span]:
        return [match.span() for match in pattern.finditer(word)]

    return count_parts(words, map(spans_of, words))
