"""From one shard of a corpus to its counts."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import eq
from typing import NamedTuple

import numpy as np

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.comparison.counting import batches
from hf_tokplug.comparison.counting.counts import MAX_EXAMPLES, Tally, TextCounts, TokenCounts, check_group_count
from hf_tokplug.comparison.counting.examples import passage_at, shortened
from hf_tokplug.comparison.counting.items import ItemSample, count_items
from hf_tokplug.comparison.counting.lost_characters import find_lost
from hf_tokplug.comparison.counting.robustness import draw_probes
from hf_tokplug.comparison.counting.word_alignment import Words
from hf_tokplug.comparison.subject import Subject
from hf_tokplug.core.ragged import Ints, lengths_of
from hf_tokplug.core.text_batch import CODE_POINTS, TextBatch
from hf_tokplug.corpus.reader import Corpus

# Thai and Lao, Myanmar, Khmer, kana, and Han: the scripts for which ICU has a dictionary of words.
_UNSPACED_BLOCKS = [(0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000)]
_IS_UNSPACED = np.zeros(CODE_POINTS, dtype=bool)
_IS_UNSPACED[np.concatenate([np.arange(*block) for block in _UNSPACED_BLOCKS])] = True


class _Group(NamedTuple):
    texts: list[str]
    gold_words: list[Sequence[str] | None]


def count_shard(subjects: Mapping[str, Subject], shard: Corpus) -> Tally:
    """What each group of a shard holds, and what each tokenizer makes of it."""
    groups = _read(shard)
    check_group_count(len(groups))
    tally = Tally()
    for group, (texts, gold_words) in groups.items():
        for part in batches.batch_slices(texts):
            is_long = len(texts[part.start]) > batches.BATCH_CHARACTERS
            if is_long and not gold_words[part.start]:
                tally.add(_count_long_text(subjects, group, texts[part.start]))
            else:
                tally.add(_count_batch(subjects, group, TextBatch.of(texts[part]), gold_words[part]))
    return tally


def _read(shard: Corpus) -> dict[str, _Group]:
    groups: defaultdict[str, _Group] = defaultdict(lambda: _Group([], []))
    for part in shard.parts:
        if part.has_only_texts:  # making records would take as long as counting
            texts = list(Corpus([part]).texts())
            groups[part.group].texts.extend(texts)
            groups[part.group].gold_words.extend([None] * len(texts))
            continue
        for record in Corpus([part]):
            groups[record.group].texts.append(record.text)
            groups[record.group].gold_words.append(record.words)
    return groups


def _count_long_text(subjects: Mapping[str, Subject], group: str, text: str) -> Tally:
    """Count the text piece by piece, and then correct what takes each piece for a text."""
    tally = Tally()
    words_cut = 0
    for number, piece in enumerate(batches.pieces_of(text)):
        tally.add(_count_batch(subjects, group, TextBatch.of([piece]), [None], continues_text=number > 0))
        offset = tally.groups[group].characters
        ends_inside_a_word = offset < len(text) and not text[offset - 1].isspace() and not text[offset].isspace()
        words_cut += ends_inside_a_word

    text_counts = tally.groups[group]
    piece_count = text_counts.texts
    text_counts.texts = 1
    text_counts.words -= words_cut
    text_counts.located_words -= words_cut
    del text_counts.examples[1:]
    for name, subject in subjects.items():
        counts = tally.tokens[name, group]
        counts.split_words = max(counts.split_words - words_cut, 0)
        counts.exact_texts = int(counts.exact_texts == piece_count)
        counts.lengths = Counter([counts.positions + subject.special_count])
    return tally


def _count_batch(
    subjects: Mapping[str, Subject],
    group: str,
    batch: TextBatch,
    gold_words: Sequence[Sequence[str] | None],
    continues_text: bool = False,
) -> Tally:
    words = Words(batch, gold_words)
    tally = Tally()
    tally.groups[group] = _count_texts(batch, words)
    for name, subject in subjects.items():
        tally.tokens[name, group] = _count_tokens(subject, batch, words, continues_text)
    return tally


def _count_texts(batch: TextBatch, words: Words) -> TextCounts:
    first_texts = TextBatch(batch.joined, batch.bounds[: MAX_EXAMPLES + 1]).texts
    return TextCounts(
        texts=len(batch),
        characters=len(batch.joined),
        visible_characters=words.visible_characters,
        unspaced_characters=0 if batch.joined.isascii() else int(np.count_nonzero(_IS_UNSPACED.take(batch.codes))),
        bytes=len(batch.joined.encode()),
        words=words.count,
        located_words=len(words.spans.starts),
        probes=draw_probes(batch),
        examples=[shortened(text) for text in first_texts],
    )


def _count_tokens(subject: Subject, batch: TextBatch, words: Words, continues_text: bool) -> TokenCounts:
    start = time.perf_counter()
    encoded = subject.encode(batch)
    seconds = time.perf_counter() - start

    bounds = subject.position_bounds(encoded)
    lost = np.flatnonzero(find_lost(subject, batch, encoded))
    counts = TokenCounts(
        ids=len(encoded.ids),
        positions=int(bounds[-1]),
        exact_texts=_count_exact(subject, batch, encoded, continues_text),
        lost_characters=len(lost),
        lossy_passages=[passage_at(batch, offset) for offset in lost[:1].tolist()],
        seconds=seconds,
        lengths=_histogram(lengths_of(bounds) + subject.special_count),
    )
    if subject.hashed_engine is None:
        counts.id_counts = _histogram(encoded.ids)
        counts.lookups = len(encoded.ids)
    else:
        items, counts.lookups = count_items(subject.hashed_engine, batch, encoded.ids)
        counts.items = ItemSample([items])
    if subject.has_offsets:
        positions = subject.position_spans(batch, encoded)
        counts.split_words = words.count_split(positions)
        if words.gold is not None:
            counts.boundaries, counts.spans = words.gold.agreement(positions, bounds)
    return counts


def _count_exact(subject: Subject, batch: TextBatch, encoded: Encoded, continues_text: bool) -> int:
    """How many texts decode to themselves."""
    if subject.is_one_id_a_character(batch, encoded):
        return len(batch)
    if subject.hashed_engine is not None:  # each id spells its own text, so the batch can be checked in one piece
        as_one_row = encoded.bounds[[0, -1]]
        if subject.decode(encoded.ids, as_one_row) == [batch.joined]:
            return len(batch)
    decoded = subject.decode(encoded.ids, encoded.bounds)
    if continues_text:  # many decoders drop a space at the start of a text, and would keep it in the middle
        return int(decoded[0].removeprefix(" ") == batch.joined.removeprefix(" "))
    return sum(map(eq, decoded, batch.texts))


def _histogram(values: Ints) -> Counter[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
