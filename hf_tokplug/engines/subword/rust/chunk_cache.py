"""A cache of the ids of each chunk between spaces.

The kernels cache words too, but only after the pre-tokenizer has run. With this one a known chunk never reaches spaCy.
"""

from collections.abc import Callable
from itertools import chain

import numpy as np

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.core.ragged import Ints, bounds_of, unflatten
from hf_tokplug.core.text_batch import TextBatch

MAX_SIZE = 2**23  # in characters
_OVERHEAD = 64  # about what a cached chunk costs beside its characters
_ID = np.dtype(np.int32)


class ChunkCache:
    """For a model that drops white space, and reads no chunk by its neighbours."""

    def __init__(self) -> None:
        self._ids: dict[str, bytes] = {}  # as bytes, since joining those is one call
        self._size = 0

    def encode(self, batch: TextBatch, encode: Callable[[TextBatch], Encoded]) -> tuple[Ints, Ints]:
        """Return the ids of the texts and their bounds. Only the chunks that are new go to `encode`."""
        chunks_of_texts = [text.replace("\n", " ").split(" ") for text in batch.texts]
        known = self._ids  # it only ever grows, so another thread cannot take a chunk away
        missing = list(set(chain.from_iterable(chunks_of_texts)).difference(known))
        if missing:
            encoded = encode(TextBatch.of(missing))
            found = unflatten(encoded.ids.astype(_ID).tobytes(), _ID.itemsize * encoded.bounds)
            known.update(zip(missing, found, strict=True))
            self._grow_by(sum(map(len, missing)) + _OVERHEAD * len(missing))

        rows = [b"".join(map(known.__getitem__, chunks)) for chunks in chunks_of_texts]
        ids = np.frombuffer(b"".join(rows), dtype=_ID)
        byte_bounds = bounds_of(list(map(len, rows)))
        return ids.astype(np.int64), byte_bounds // _ID.itemsize

    def _grow_by(self, size: int) -> None:
        self._size += size
        if self._size > MAX_SIZE:
            self._ids = {}
            self._size = 0
