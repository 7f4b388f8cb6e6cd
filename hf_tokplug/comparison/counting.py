"""From one shard of a corpus to its counts."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from operator import eq

import numpy as np

from hf_tokplug.comparison.collisions import signed_items
from hf_tokplug.comparison.counts import (
    MAX_EXAMPLES,
    MAX_PROBE_WORDS,
    Tally,
    TextCounts,
    TokenCounts,
    check_group_count,
)
from hf_tokplug.comparison.subject import Subject
from hf_tokplug.comparison.words import Words, probe_words
from hf_tokplug.corpus.reader import Corpus, batched
from hf_tokplug.ragged import Ints, bounds_of, lengths_of
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.graphemes import cuts_within

_BATCH_CHARACTERS = 2**18
_EXAMPLE_LENGTH = 120


def count_shard(subjects: Mapping[str, Subject], shard: Corpus) -> Tally:
    tally, by_group = Tally(), defaultdict(list)
    for record in shard:
        by_group[record.group].append(record)
    check_group_count(len(by_group))
    for group, all_records in by_group.items():
        for records in batched(all_records, _BATCH_CHARACTERS):
            batch = TextBatch.of([record.text for record in records])
            words = Words(records, batch)
            tally.groups[group].add(_count_texts(batch, words))
            for name, subject in subjects.items():
                tally.tokens[name, group].add(_count_tokens(subject, batch, words))
    return tally


def _count_texts(batch: TextBatch, words: Words) -> TextCounts:
    examples = [_shortened(text) for text in batch.texts[:MAX_EXAMPLES]]
    sizes = len(batch), len(batch.joined), len(batch.joined.encode()), words.count
    return TextCounts(*sizes, probe_words(batch, MAX_PROBE_WORDS), examples)


def _count_tokens(subject: Subject, batch: TextBatch, words: Words) -> TokenCounts:
    start = time.perf_counter()
    encoded = subject.encode(batch)
    seconds = time.perf_counter() - start

    is_first = subject.starts_position(encoded.ids)
    bounds = bounds_of(is_first)[encoded.bounds]  # of each text's positions
    counts = TokenCounts(
        ids=len(encoded.ids),
        positions=int(bounds[-1]),
        lookups=len(subject.rows_read(encoded)[0]),
        exact_texts=sum(map(eq, subject.decode(encoded), batch.texts)),
        seconds=seconds,
        lengths=_histogram(lengths_of(bounds) + subject.special_count),
        id_counts=Counter() if subject.is_hashed else _histogram(encoded.ids),
        hashed_items=signed_items(subject.tokenizer, batch) if subject.is_hashed else Counter(),
    )
    if subject.has_offsets:
        starts, ends, _ = encoded.alignment
        vars(counts).update(words.agreement(bounds, starts[is_first], ends[np.roll(is_first, -1)]))
    return counts


def _histogram(values: Ints) -> Counter[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def _shortened(text: str) -> str:
    start = TextBatch.of([text[: 2 * _EXAMPLE_LENGTH]])
    cuts = cuts_within(start, start.bounds[:1], start.bounds[1:], _EXAMPLE_LENGTH)
    return text[: cuts[0]] if len(cuts) else text
