"""What is counted in a batch of texts. However a corpus is sharded, the counts add up to the same, bounded total.

To count something new, add a field to `TokenCounts` and fill it in `_count_tokens`.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice
from operator import eq

import numpy as np

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.comparison.counting.items import ItemSample, count_items
from hf_tokplug.comparison.counting.robustness import MAX_SAMPLE_WORDS, RankedWord, sample_words
from hf_tokplug.comparison.counting.word_alignment import Agreement, BatchWords
from hf_tokplug.comparison.quoting import quote_passage
from hf_tokplug.core.ragged import Ints, lengths_of
from hf_tokplug.core.text_batch import CODE_POINTS, TextBatch
from hf_tokplug.showing.lost_characters import find_lost
from hf_tokplug.showing.view import TokenizerView

MAX_PASSAGES = 2
MAX_GROUPS = 1000

# Thai and Lao, Myanmar, Khmer, kana, and Han: the scripts for which ICU has a dictionary of words.
_UNSPACED_BLOCKS = [(0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000)]
_IS_UNSPACED = np.zeros(CODE_POINTS, dtype=bool)
_IS_UNSPACED[np.concatenate([np.arange(*block) for block in _UNSPACED_BLOCKS])] = True


def check_group_count(count: int) -> None:
    """Raise a ValueError if a corpus has more groups than a comparison keeps."""
    if count > MAX_GROUPS:
        raise ValueError(
            f"The corpus has more than {MAX_GROUPS:,} groups. Is the group column right? "
            'To read each folder as one group, pass group_by="folder" to read_corpus (--group-by folder).'
        )


@dataclass
class TextCounts:
    """What a group holds, whatever the tokenizer."""

    texts: int = 0
    characters: int = 0
    visible_characters: int = 0  # all but white space
    unspaced_characters: int = 0  # of the scripts that put no spaces between words
    bytes: int = 0
    words: int = 0
    located_words: int = 0  # all but the gold words that do not match their text
    sample_words: list[RankedWord] = field(default_factory=list)
    passages: list[str] = field(default_factory=list)  # the first that may be quoted

    def add(self, other: "TextCounts") -> None:
        """Take in the counts of the texts that come next."""
        _add_fields(self, other)
        self.sample_words = sorted(set(self.sample_words))[:MAX_SAMPLE_WORDS]
        del self.passages[MAX_PASSAGES:]


@dataclass
class TokenCounts:
    """What one tokenizer makes of a group."""

    ids: int = 0
    positions: int = 0
    lookups: int = 0
    exact_texts: int = 0
    lost_characters: int = 0
    split_words: int = 0
    boundaries: Agreement = field(default_factory=Agreement)
    spans: Agreement = field(default_factory=Agreement)
    seconds: float = 0.0
    lengths: Counter[int] = field(default_factory=Counter)
    id_counts: Counter[int] = field(default_factory=Counter)  # of a tokenizer with a vocabulary
    items: ItemSample = field(default_factory=ItemSample)  # of a hashed one
    lossy_passages: list[str] = field(default_factory=list)  # just the first

    def add(self, other: "TokenCounts") -> None:
        """Take in the counts of the texts that come next."""
        _add_fields(self, other)
        del self.lossy_passages[1:]


@dataclass
class Tally:
    """The counts of each group, and of each tokenizer's name and group."""

    groups: defaultdict[str, TextCounts] = field(default_factory=lambda: defaultdict(TextCounts))
    tokens: defaultdict[tuple[str, str], TokenCounts] = field(default_factory=lambda: defaultdict(TokenCounts))

    def add(self, other: "Tally") -> None:
        """Take in the counts of the shard that comes next."""
        for group, text_counts in other.groups.items():
            self.groups[group].add(text_counts)
        for key, token_counts in other.tokens.items():
            self.tokens[key].add(token_counts)


def _add_fields(total: TextCounts | TokenCounts, more: TextCounts | TokenCounts) -> None:
    for one in fields(total):
        value = getattr(total, one.name)
        if isinstance(value, Counter):  # adding two would copy the larger
            value.update(getattr(more, one.name))
        else:
            setattr(total, one.name, value + getattr(more, one.name))


def count_batch(
    views: Mapping[str, TokenizerView],
    group: str,
    batch: TextBatch,
    gold_words: Sequence[Sequence[str] | None],
    continues_text: bool = False,
) -> Tally:
    """Count a batch of one group's texts. With `continues_text`, its one text is a later part of a long one."""
    words = BatchWords(batch, gold_words)
    tally = Tally()
    tally.groups[group] = _count_texts(batch, words)
    for name, view in views.items():
        tally.tokens[name, group] = _count_tokens(view, batch, words, continues_text)
    return tally


def _count_texts(batch: TextBatch, words: BatchWords) -> TextCounts:
    return TextCounts(
        texts=len(batch),
        characters=len(batch.joined),
        visible_characters=words.visible_characters,
        unspaced_characters=0 if batch.joined.isascii() else int(np.count_nonzero(_IS_UNSPACED.take(batch.codes))),
        bytes=len(batch.joined.encode()),
        words=words.count,
        located_words=len(words.spans.starts),
        sample_words=sample_words(batch),
        passages=list(islice(filter(None, map(quote_passage, batch.texts)), MAX_PASSAGES)),
    )


def _count_tokens(view: TokenizerView, batch: TextBatch, words: BatchWords, continues_text: bool) -> TokenCounts:
    start = time.perf_counter()
    encoded = view.encode(batch)
    seconds = time.perf_counter() - start

    bounds = view.find_position_bounds(encoded)
    lost = np.flatnonzero(find_lost(view, batch, encoded))
    counts = TokenCounts(
        ids=len(encoded.ids),
        positions=int(bounds[-1]),
        exact_texts=_count_exact(view, batch, encoded, continues_text),
        lost_characters=len(lost),
        lossy_passages=list(islice(_quote_losses(batch, lost), 1)),
        seconds=seconds,
        lengths=_count_values(lengths_of(bounds) + view.special_count),
    )
    if view.hashed_engine is None:
        counts.id_counts = _count_values(encoded.ids)
        counts.lookups = len(encoded.ids)
    else:
        items, counts.lookups = count_items(view.hashed_engine, batch, encoded.ids)
        counts.items = ItemSample([items])
    if view.has_offsets:
        positions = view.find_position_spans(batch, encoded)
        counts.split_words = words.count_split(positions)
        if words.gold is not None:
            counts.boundaries, counts.spans = words.gold.measure_agreement(positions, bounds)
    return counts


def _count_exact(view: TokenizerView, batch: TextBatch, encoded: Encoded, continues_text: bool) -> int:
    """Count the texts that decode to themselves."""
    if view.has_one_id_per_character(batch, encoded):
        return len(batch)
    if view.hashed_engine is not None:  # each id holds its own text, so the batch can be checked in one piece
        as_one_row = encoded.bounds[[0, -1]]
        if view.decode(encoded.ids, as_one_row) == [batch.joined]:
            return len(batch)
    decoded = view.decode(encoded.ids, encoded.bounds)
    if continues_text:  # many decoders drop a space at the start of a text, and would keep it in the middle
        return int(decoded[0].removeprefix(" ") == batch.joined.removeprefix(" "))
    return sum(map(eq, decoded, batch.texts))


def _count_values(values: Ints) -> Counter[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def _quote_losses(batch: TextBatch, lost: Ints) -> Iterator[str]:
    """Quote each text at its first lost character, unless it may be private there."""
    bounds = lost.searchsorted(batch.bounds)
    for index in np.flatnonzero(lengths_of(bounds)).tolist():
        if passage := quote_passage(batch.texts[index], int(lost[bounds[index]] - batch.bounds[index])):
            yield passage
