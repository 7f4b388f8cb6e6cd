"""Offsets that leave out the white space at either end of a token, as RoBERTa's do."""

from collections.abc import Callable

import numpy as np

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.ragged import rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import are_visible


def encode_trimmed(encode: Callable[[TextBatch], Encoded], batch: TextBatch) -> Encoded:
    """Encode a batch, and trim its offsets. A token of white space alone gets the empty span at its end."""
    encoded = encode(batch)

    def align() -> Alignment:
        origins = batch.bounds[rows_of(encoded.bounds)]
        starts = encoded.alignment.starts + origins
        ends = encoded.alignment.ends + origins
        visible = np.flatnonzero(are_visible(batch.codes))
        next_visible = np.append(visible, len(batch.joined))[visible.searchsorted(starts)]
        after_last_visible = np.append(0, visible + 1)[visible.searchsorted(ends)]
        starts = np.minimum(next_visible, ends)
        ends = np.maximum(after_last_visible, starts)
        return Alignment(starts - origins, ends - origins, encoded.alignment.words)

    return Encoded(encoded.ids, encoded.bounds, align)
