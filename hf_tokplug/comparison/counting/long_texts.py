"""Cutting a long text into parts of a bounded size, so that memory stays flat however long it is."""

from collections.abc import Iterator

from hf_tokplug.core.text_batch import BATCH_CHARACTERS, TextBatch
from hf_tokplug.pretokenizers.character_classes import UnicodeSplitter, WhitespaceSplitter


def split_long_text(text: str) -> Iterator[str]:
    """Cut a text into parts of at most `BATCH_CHARACTERS`. Where it can, it cuts where a tokenizer is sure to."""
    start = 0
    while len(text) - start > BATCH_CHARACTERS:
        end = start + _find_last_word_end(text[start : start + BATCH_CHARACTERS])
        yield text[start:end]
        start = end
    yield text[start:]


def _find_last_word_end(window: str) -> int:
    """Find the end of the last whole word. A cut there leaves the space with the next word, as tokenizers expect."""
    batch = TextBatch.of([window])
    for splitter in (WhitespaceSplitter(), UnicodeSplitter()):
        _, ends = splitter.split(batch)
        ends = ends[ends < len(window)]
        if len(ends):
            return int(ends[-1])
    return len(window)
