"""The many shapes in which transformers lets a caller pass text and ids."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hf_tokplug.ragged import Flags, Ints, bounds_of


class Inputs(NamedTuple):
    sequences: list[Any]  # texts or lists of words; two for each sample if any sample is a pair
    is_pair: Flags  # [samples]
    is_batch: bool


def read_inputs(text: Any, text_pair: Any, is_split_into_words: bool) -> Inputs:
    """Accept one text or a batch, with pairs as a second argument or as two-item lists."""

    def is_one_sequence(item: Any) -> bool:
        if not is_split_into_words:
            return not _is_list(item)
        if not _is_list(item):
            raise TypeError(f"With is_split_into_words=True a text is a list of words, not {item!r:.60}.")
        return not (len(item) and _is_list(item[0]))

    if is_one_sequence(text):
        if text_pair is None or (isinstance(text_pair, str | list | tuple) and not text_pair):
            return Inputs([text], np.zeros(1, dtype=bool), is_batch=False)
        is_one_sequence(text_pair)
        return Inputs([text, text_pair], np.ones(1, dtype=bool), is_batch=False)

    samples = list(text)
    if text_pair is not None:
        if not _is_list(text_pair) or len(text_pair) != len(samples):
            raise ValueError(f"`text` is a batch of {len(samples)}, so `text_pair` must be a batch of that length.")
        samples = list(zip(samples, text_pair, strict=True))
    is_pair = np.array([not is_one_sequence(sample) for sample in samples], dtype=bool)
    if not is_pair.any():
        return Inputs(samples, is_pair, is_batch=True)

    sequences = []
    for sample, paired in zip(samples, is_pair, strict=True):
        if paired and (len(sample) != 2 or not all(map(is_one_sequence, sample))):
            raise ValueError(
                f"A batch holds texts or pairs of texts, not {sample!r:.60}. For words, pass is_split_into_words=True."
            )
        sequences += list(sample) if paired else [sample, [] if is_split_into_words else ""]
    return Inputs(sequences, is_pair, is_batch=True)


def read_ids(token_ids: Any) -> tuple[Ints, Ints, bool]:
    """One id, a row or a batch. Returns the flat ids, the bounds of the rows, and whether it was a batch."""
    token_ids = _off_device(token_ids["input_ids"] if isinstance(token_ids, Mapping) else token_ids)
    is_batch = _is_list(token_ids) and len(token_ids) > 0 and _is_list(token_ids[0])
    rows = [np.atleast_1d(_off_device(row)) for row in (token_ids if is_batch else [token_ids])]
    for row in rows:
        if row.ndim > 1 or (len(row) and row.dtype.kind not in "iu"):
            raise ValueError(f"Ids must be rows of 64-bit integers, not {row!r:.80}.")
    ids = np.concatenate(rows, dtype=np.int64, casting="unsafe")
    if len(ids) and ids.min() < 0:
        if (highest := max(int(row.max()) for row in rows if len(row))) >= 2**63:  # the cast made it negative
            raise ValueError(f"{highest} is not an id: it does not fit in an int64.")
        raise ValueError(f"{ids.min()} is not an id. Replace labels of -100 with the padding id before decoding.")
    return ids, bounds_of(list(map(len, rows))), is_batch


def _off_device(ids: Any) -> Any:
    if isinstance(ids, list | tuple) and ids and hasattr(ids[0], "cpu"):
        return [item.tolist() for item in ids]
    return ids.detach().cpu().numpy() if hasattr(ids, "cpu") else ids


def _is_list(item: Any) -> bool:
    """True also for tuples, arrays and dataset columns."""
    if isinstance(item, str | bytes | Mapping):
        return False
    return hasattr(item, "__len__") and hasattr(item, "__getitem__") and getattr(item, "ndim", 1) > 0
