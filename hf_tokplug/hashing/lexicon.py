"""An optional list of words with small ids, so that a model can predict them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from hf_tokplug.hashing import spelling
from hf_tokplug.hashing.mixing import RESERVED_IDS
from hf_tokplug.hashing.packing import AFTER_SPACE, SPELLED
from hf_tokplug.hashing.spelling import Spellings
from hf_tokplug.hashing.trigrams import FIRST_RESERVED_SYMBOL
from hf_tokplug.ragged import Flags, Ints, unflatten
from hf_tokplug.text.batch import TextBatch


def split_entry(entry: str) -> tuple[bool, str]:
    """Whether an entry has the implied space, and its word. A run of white space is all word."""
    after_space = entry.startswith(" ") and not entry.isspace()
    return after_space, entry[after_space:]


class Lexicon:
    """Entry `i` has the id 1,024 + `i`. An entry includes its leading space: "cat" and " cat" are two."""

    def __init__(self, entries: Iterable[str]) -> None:
        if isinstance(entries, str | set | frozenset):
            raise TypeError(f"A lexicon is a list of words in a fixed order, not a {type(entries).__name__}.")
        self.entries = tuple(TextBatch.of(entries).texts)
        self.words = [split_entry(entry)[1] for entry in self.entries]
        self.ids = {entry: RESERVED_IDS + index for index, entry in enumerate(self.entries)}
        self.vocab_size = RESERVED_IDS + len(self.entries)
        if "" in self.ids:
            raise ValueError("The lexicon has an empty entry.")
        if len(self.ids) < len(self.entries):
            [(repeated, _)] = Counter(self.entries).most_common(1)
            raise ValueError(f"The lexicon has {repeated!r} more than once.")

    def __reduce__(self) -> tuple[type, tuple[Sequence[str]]]:
        return Lexicon, (self.entries,)

    def shorten(self, ids: Ints, bounds: Ints) -> tuple[Ints, Ints]:
        """Rows of spelled ids, with each word of the lexicon as its small id. Returns the ids and their bounds."""
        return spelling.shorten(ids, bounds, self._id_by_spelling) if self.entries else (ids, bounds)

    def follows_space(self, ids: Ints) -> Flags:
        """Which of these small or spelled ids have the implied space."""
        is_small = ids < SPELLED
        return np.where(is_small, self.has_space[ids * is_small], ids & AFTER_SPACE != 0)

    @cached_property
    def has_space(self) -> Flags:
        """For each small id, whether it has the implied space."""
        of_entries = [entry != word for entry, word in zip(self.entries, self.words, strict=True)]
        return np.array([False] * RESERVED_IDS + of_entries)

    @cached_property
    def symbols(self) -> Spellings:
        """What each small id is hashed as: one symbol beyond Unicode if it is reserved, and otherwise its word."""
        words = TextBatch.of(self.words)
        reserved = np.arange(RESERVED_IDS)
        codes = np.concatenate([FIRST_RESERVED_SYMBOL + reserved, words.codes], dtype=np.int32)
        return Spellings(codes, np.concatenate([reserved, RESERVED_IDS + words.bounds]))

    @cached_property
    def _id_by_spelling(self) -> dict[int | tuple[int, ...], int]:
        batch = TextBatch.of(self.entries)
        starts_piece = batch.edges()[:-1]
        starts_piece[batch.bounds[:-1] + self.has_space[RESERVED_IDS:]] = True
        ids, bounds = spelling.pack(batch, bytearray(starts_piece))
        keys = [row[0] if len(row) == 1 else tuple(row) for row in unflatten(ids.tolist(), bounds)]
        return dict(zip(keys, self.ids.values(), strict=True))
