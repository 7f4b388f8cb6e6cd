"""From a corpus to the counts of its words, in one pass."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from hf_tokplug.batching.added_tokens import NO_MATCHES, TokenFinder
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.ragged import Ints, unflatten
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.text.batch import TextBatch, from_codes

# Every trainer takes quadratic time or worse in the length of a word.
MAX_WORD_LENGTH = 128


def count_chunks(batches: Iterable[TextBatch], pre_tokenizer: PreTokenizer, special: Mapping[int, Any]) -> Counter[str]:
    """Cut the texts where encoding will cut them. A chunk is a word with the white space before it."""
    counts: Counter[str] = Counter()
    finder = TokenFinder(special)
    for batch in batches:
        tokens = finder.find(batch) or NO_MATCHES
        edges = batch.edges()
        edges[find_boundaries(batch, pre_tokenizer, tokens.outer_starts, tokens.outer_ends).cuts] = True
        edges[tokens.outer_starts] = edges[tokens.outer_ends] = True
        cuts = np.flatnonzero(edges)
        chunks = _cut(batch, cuts)
        for index in cuts.searchsorted(tokens.outer_starts).tolist():
            chunks[index] = ""
        counts.update(chunks)
    del counts[""]
    return counts


def count_words(chunks: Mapping[str, int], own_splitter: Any) -> Counter[str]:
    """Pass each distinct chunk through the algorithm's own splitter, the very one that encoding uses."""
    words: dict[str, int] = {}
    split, so_far = own_splitter.pre_tokenize_str, words.get
    for chunk, count in chunks.items():
        for word, _ in split(chunk):
            words[word] = so_far(word, 0) + count
    return Counter(words)


def cut_long_words(words: Counter[str]) -> Counter[str]:
    if not (too_long := [word for word in words if len(word) > MAX_WORD_LENGTH]):
        return words
    warnings.warn(
        f"{len(too_long):,} of the corpus's words are too long for a trainer (up to {max(map(len, too_long)):,} "
        f"characters), so it learns from them in pieces of {MAX_WORD_LENGTH}.",
        stacklevel=3,
    )
    return _recount(words, re.compile(f".{{1,{MAX_WORD_LENGTH}}}", re.DOTALL))


def count_characters(words: Mapping[str, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for character in word:
            counts[character] += count
    return counts


def keep_characters(words: Counter[str], alphabet: Iterable[str]) -> Counter[str]:
    """Cut the words at every other character, which is then unknown."""
    return _recount(words, re.compile(f"[{re.escape(''.join(alphabet))}]+"))


def commonest(counts: Mapping[str, int]) -> list[str]:
    """By falling count, and then by code point, so that the order of the corpus does not matter."""
    return sorted(counts, key=lambda item: (-counts[item], item))


def repeated(words: Mapping[str, int]) -> Iterator[str]:
    """Each word as often as it occurs, between spaces: the trainers of `tokenizers` do not take counts."""
    line: list[str] = []
    for word, count in words.items():
        while count:
            line += [word] * (now := min(count, 512))
            count -= now
            if len(line) >= 512:
                yield " ".join(line)
                line = []
    yield " ".join(line)


def _cut(batch: TextBatch, cuts: Ints) -> list[str]:
    """One `split` takes half the time of a slice for each chunk."""
    if "\x00" in batch.joined or len(cuts) < 2:
        return unflatten(batch.joined, cuts)
    return from_codes(np.insert(batch.codes, cuts[1:-1], 0)).split("\x00")


def _recount(words: Counter[str], piece: re.Pattern[str]) -> Counter[str]:
    pieces: Counter[str] = Counter()
    for word, count in words.items():
        for found in piece.findall(word):
            pieces[found] += count
    return pieces
