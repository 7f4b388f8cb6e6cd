"""Short stretches of text in both vocabularies, and which old tokens each new one stands for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from tokenizers import Encoding
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hf_tokplug.adapting.stock.vocabulary import Vocabulary

_SPARE_IDS = 8  # for special tokens, and for a word that is split otherwise once it is cut


class Passage(NamedTuple):
    text: str
    old: Encoding
    new: Encoding


def passages_of(texts: list[str], old: Vocabulary, new: Vocabulary, most_ids: int) -> list[Passage]:
    """Cut the texts so that no passage has more than `most_ids` in either vocabulary."""
    parts = list(_cut(texts, old, max(most_ids - _SPARE_IDS, 1)))
    passages = map(Passage, parts, old.tokenizer.encode_batch(parts), new.tokenizer.encode_batch(parts))
    with_text = [passage for passage in passages if not all(passage.new.special_tokens_mask)]
    return [passage for passage in with_text if max(len(passage.old), len(passage.new)) <= most_ids]


def _cut(texts: list[str], vocabulary: Vocabulary, size: int) -> Iterator[str]:
    for text, encoding in zip(texts, vocabulary.tokenizer.encode_batch(texts, add_special_tokens=False), strict=True):
        start = 0
        for end, _ in encoding.offsets[size::size]:
            yield text[start:end]
            start = end
        yield text[start:]


def alignment(passages: Sequence[Passage], last_only: bool) -> Tensor:
    """[passages, new ids, old ids]: the share of each old token in each new one. The rows of padding are zero.

    A model that reads from left to right has seen all of a new token's text only at the last of its old ones.
    """
    old_spans = _spans([passage.old for passage in passages])
    new_spans = _spans([passage.new for passage in passages])
    old_starts, old_ends = old_spans[:, None, :].unbind(-1)  # the same for every new token
    new_starts, new_ends = new_spans[:, :, None].unbind(-1)
    overlaps = (old_starts < new_ends) & (new_starts < old_ends)
    if last_only:
        has_no_later_overlap = overlaps.cumsum(-1) == overlaps.sum(-1, keepdim=True)
        overlaps &= has_no_later_overlap
    return overlaps / overlaps.sum(-1, keepdim=True).clamp(min=1)


def _spans(encodings: list[Encoding]) -> Tensor:
    """[passages, ids, 2]. The special tokens around a text get spans before it, so that each meets its like."""
    rows = []
    for encoding in encodings:
        spans = torch.tensor(encoding.offsets)
        is_special = torch.tensor(encoding.special_tokens_mask).bool()
        starts = -2 * torch.arange(1, int(is_special.sum()) + 1)
        spans[is_special] = torch.stack([starts, starts + 1], 1)
        rows.append(spans)
    return pad_sequence(rows, batch_first=True)
