"""Remembering the ids of each chunk between spaces, so that common words pass by spaCy and Rust alike."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.ragged import Ints, bounds_of, unflatten
from hf_tokplug.text.batch import TextBatch

MAX_SIZE = 2**23  # in characters
_ENTRY_SIZE = 64  # about what an entry costs beside its characters


class ChunkCache:
    """For a model that drops white space, and reads no chunk by its neighbours."""

    def __init__(self) -> None:
        self._ids: dict[str, bytes] = {}  # as bytes, since joining those is one call
        self._size = 0

    def encode(self, batch: TextBatch, encode: Callable[[TextBatch], Encoded]) -> tuple[Ints, Ints]:
        texts = [text.replace("\n", " ").split(" ") for text in batch.texts]
        known = self._ids  # it only ever grows, so another thread cannot take a chunk away
        if missing := list(set(chain.from_iterable(texts)).difference(known)):
            encoded = encode(TextBatch.of(missing))
            found = unflatten(encoded.ids.astype(np.int32).tobytes(), 4 * encoded.bounds)
            known.update(zip(missing, found, strict=True))
            self._size += sum(map(len, missing)) + _ENTRY_SIZE * len(missing)
            if self._size > MAX_SIZE:
                self._ids, self._size = {}, 0
        rows = [b"".join(map(known.__getitem__, chunks)) for chunks in texts]
        return np.frombuffer(b"".join(rows), dtype=np.int32).astype(np.int64), bounds_of(list(map(len, rows))) // 4
