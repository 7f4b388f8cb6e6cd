"""From one shard of a corpus to its counts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hf_tokplug.comparison.counting import long_texts
from hf_tokplug.comparison.counting.counts import Tally, check_group_count, count_batch
from hf_tokplug.comparison.quoting import quote_passage
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.texts import batch_by_size
from hf_tokplug.corpus.reader import Corpus
from hf_tokplug.showing.view import TokenizerView


class _Group(NamedTuple):
    texts: list[str]
    gold_words: list[Sequence[str] | None]


def count_shard(views: Mapping[str, TokenizerView], shard: Corpus) -> Tally:
    """Count what each group of a shard holds, and what each tokenizer makes of it."""
    groups = _read(shard)
    check_group_count(len(groups))
    tally = Tally()
    for group, (texts, gold_words) in groups.items():
        start = 0
        for batch in batch_by_size(texts, long_texts.BATCH_CHARACTERS):
            own_gold_words = gold_words[start : start + len(batch)]
            start += len(batch)
            if len(batch[0]) > long_texts.BATCH_CHARACTERS and not own_gold_words[0]:
                tally.add(_count_long_text(views, group, batch[0]))
            else:
                tally.add(count_batch(views, group, TextBatch.of(batch), own_gold_words))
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


def _count_long_text(views: Mapping[str, TokenizerView], group: str, text: str) -> Tally:
    """Count a long text part by part. Each part is counted as a text of its own, which is then corrected."""
    tally = Tally()
    words_cut = 0
    for number, part in enumerate(long_texts.split_long_text(text)):
        tally.add(count_batch(views, group, TextBatch.of([part]), [None], continues_text=number > 0))
        offset = tally.groups[group].characters
        ends_inside_a_word = offset < len(text) and not text[offset - 1].isspace() and not text[offset].isspace()
        words_cut += ends_inside_a_word

    text_counts = tally.groups[group]
    part_count = text_counts.texts
    text_counts.texts = 1
    text_counts.words -= words_cut
    text_counts.located_words -= words_cut
    # A part cannot tell what stands just beyond its ends, so only the start of the whole text is quoted.
    text_counts.passages = list(filter(None, [quote_passage(text)]))
    for name, view in views.items():
        counts = tally.tokens[name, group]
        counts.lossy_passages = []
        counts.split_words = max(counts.split_words - words_cut, 0)
        counts.exact_texts = int(counts.exact_texts == part_count)
        counts.lengths = Counter([counts.positions + view.special_count])
    return tally
