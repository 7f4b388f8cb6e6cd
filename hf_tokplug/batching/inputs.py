"""The many shapes in which transformers lets a caller pass text and ids."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hf_tokplug.core.ragged import Ints, bounds_of

Given: TypeAlias = Any  # as a caller passed it: a string, a number, a list, an array, a tensor or a dataset's column


class Inputs(NamedTuple):
    texts: list[Given]  # strings, or lists of words; a pair's two stand side by side
    pair_sizes: Ints | None  # by sample: 1 for a text and 2 for a pair, or None if there is no pair
    is_batch: bool


def read_inputs(text: Given, text_pair: Given, is_split_into_words: bool) -> Inputs:
    """Accept one text or a batch, with pairs as a second argument or as two-item lists."""
    is_one_text = _is_list_of_words if is_split_into_words else _is_not_list
    if is_one_text(text):
        if text_pair is None or (isinstance(text_pair, str | list | tuple) and text_pair in ("", [], ())):
            return Inputs([text], None, is_batch=False)
        is_one_text(text_pair)  # it refuses a string where words are due
        return Inputs([text, text_pair], np.array([2], np.int64), is_batch=False)

    samples = list(text)
    if text_pair is not None:
        if not _is_list(text_pair) or len(text_pair) != len(samples):
            raise ValueError(f"`text` is a batch of {len(samples)}, so `text_pair` must be a batch of that length.")
        texts = list(chain.from_iterable(zip(samples, text_pair, strict=True)))
        if not is_split_into_words and _are_strings(texts):
            return Inputs(texts, np.full(len(samples), 2, np.int64), is_batch=True)
        samples = list(zip(samples, text_pair, strict=True))
    elif not is_split_into_words and _are_strings(samples):
        return Inputs(samples, None, is_batch=True)
    sizes = [1 if is_one_text(sample) else 2 for sample in samples]
    if 2 not in sizes:
        return Inputs(samples, None, is_batch=True)

    texts = []
    for sample, size in zip(samples, sizes, strict=True):
        of_sample = [sample] if size == 1 else list(sample)
        if len(of_sample) != size or not all(map(is_one_text, of_sample)):
            raise ValueError(
                f"A batch holds texts or pairs of texts, not {sample!r:.60}. For words, pass is_split_into_words=True."
            )
        texts += of_sample
    return Inputs(texts, np.array(sizes, np.int64), is_batch=True)


def read_ids(token_ids: Given) -> tuple[Ints, Ints, bool]:
    """Accept one id, a row or a batch. Return the flat ids, the bounds of the rows, and whether it was a batch."""
    token_ids = _off_device(token_ids["input_ids"] if isinstance(token_ids, Mapping) else token_ids)
    is_batch = _is_list(token_ids) and len(token_ids) > 0 and _is_list(token_ids[0])
    rows = [np.atleast_1d(_off_device(row)) for row in (token_ids if is_batch else [token_ids])]
    for row in rows:
        if row.ndim > 1 or (len(row) and row.dtype.kind not in "iu"):
            raise ValueError(f"Ids must be rows of 64-bit integers, not {row!r:.80}.")
    ids = np.concatenate(rows, dtype=np.int64, casting="unsafe")
    if ids.min(initial=0) < 0:
        highest = max(int(row.max()) for row in rows if len(row))
        if highest >= 2**63:  # the cast made it negative
            raise ValueError(f"{highest} is not an id: it does not fit in an int64.")
        raise ValueError(f"{ids.min()} is not an id. Replace labels of -100 with the padding id before decoding.")
    return ids, bounds_of(list(map(len, rows))), is_batch


def _off_device(ids: Given) -> Given:
    if isinstance(ids, list | tuple) and ids and hasattr(ids[0], "cpu"):
        return [item.tolist() for item in ids]
    return ids.detach().cpu().numpy() if hasattr(ids, "cpu") else ids


def _are_strings(items: list[Given]) -> bool:
    """Check the usual case without running Python code for each item."""
    return set(map(type, items)) == {str}


def _is_not_list(item: Given) -> bool:
    return isinstance(item, str) or not _is_list(item)


def _is_list_of_words(item: Given) -> bool:
    """Tell a list of words from a batch of such lists, and refuse anything else."""
    if not _is_list(item):
        raise TypeError(f"With is_split_into_words=True a text is a list of words, not {item!r:.60}.")
    return len(item) == 0 or not _is_list(item[0])


def _is_list(item: Given) -> bool:
    """Tell whether this is a list, or a tuple, an array or a dataset's column, which count as lists."""
    if isinstance(item, str | bytes | Mapping):
        return False
    return hasattr(item, "__len__") and hasattr(item, "__getitem__") and getattr(item, "ndim", 1) > 0
