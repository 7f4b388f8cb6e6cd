"""From a pre-tokenizer's words to pieces that lose nothing of the text."""

import numpy as np

from hf_tokplug.core.graphemes import cuts_within
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer


def piece_starts(batch: TextBatch, pre_tokenizer: PreTokenizer, max_length: int) -> bytearray:
    """Return one byte for each character of a batch, which is not 0 where a piece starts.

    A piece is a word or a span of text between words, cut to `max_length`.
    """
    marks = pre_tokenizer.mark(batch)
    if len(marks) > max_length and bytes(max_length) in marks:
        _cut_long_pieces(batch, marks, max_length)
    return marks


def _cut_long_pieces(batch: TextBatch, marks: bytearray, max_length: int) -> None:
    flags = np.frombuffer(marks, np.uint8)
    starts = np.flatnonzero(flags != 0)
    ends = np.append(starts[1:], len(marks))
    is_long = ends - starts > max_length
    flags[cuts_within(batch, starts[is_long], ends[is_long], max_length)] = 1
