"""Short spans of text in both vocabularies, and which old tokens each new one stands for."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.stock.token_bytes import TokenBytes
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

BATCH_SIZE = 4
_MAX_CHARACTERS = 2048  # a longer text is cut without being encoded first
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_UNITS_PER_CHARACTER = 4  # the most bytes that a character can have


class Tokens(NamedTuple):
    """A text's ids, and their spans in quarters of a character, since a token may end inside a character."""

    ids: list[int]
    spans: list[tuple[int, int]]


class Passage(NamedTuple):
    text: str
    old: Tokens
    new: Tokens

    @property
    def length(self) -> int:
        return len(self.new.ids)


def cut_into_passages(texts: Iterable[str], source: Source, change: VocabularyChange) -> Iterator[Passage]:
    """Cut the texts so that no passage is longer than the source's `max_length` in either vocabulary.

    The texts take turns, so that the first passages do not all come from one long document.
    """
    old = _Encoder(source.vocabulary, source.start_id)
    new_start_id = None if source.start_id is None else change.new_ids.get(source.start_id, source.start_id)
    new = _Encoder(change.vocabulary, new_start_id)
    room = source.max_length - (source.start_id is not None)
    waiting = deque(texts)
    while waiting:
        text = waiting.popleft()
        while len(text) > _MAX_CHARACTERS or max(old.count(text), new.count(text)) > room:
            text, rest = _halve(text)
            waiting.extend(filter(None, [rest]))
        passage = Passage(text, old.encode(text), new.encode(text))
        if all(any(end > 0 for _, end in tokens.spans) for tokens in (passage.old, passage.new)):
            yield passage


def _halve(text: str) -> tuple[str, str]:
    """Cut before a space near the middle if there is one. A single character cannot be cut, and gives nothing."""
    middle = len(text) // 2
    space = text.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if space < 0 else space
    return (text[:cut], text[cut:]) if cut else ("", "")


class _Encoder:
    def __init__(self, vocabulary: Vocabulary, start_id: int | None) -> None:
        self._tokenizer = vocabulary.tokenizer
        self._bytes_of = TokenBytes(vocabulary)
        self._start_id = start_id

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def encode(self, text: str) -> Tokens:
        """The special tokens around a text get spans before it, so that each meets its like in the other vocabulary."""
        encoding = self._tokenizer.encode(text)
        ids = encoding.ids
        spans = [(_UNITS_PER_CHARACTER * start, _UNITS_PER_CHARACTER * end) for start, end in encoding.offsets]
        # The library gives all tokens of one character the same offsets. Count back the bytes that are still to come.
        contents = [self._bytes_of(self._tokenizer.id_to_token(index)) for index in ids]
        to_come = 0
        for later, index in pairwise(reversed(range(len(ids)))):
            rest = contents[later].lstrip(_CONTINUATION_BYTES)
            to_come = len(contents[later]) - len(rest) + (0 if rest else to_come)
            if to_come:
                boundary = spans[index][1] - to_come
                spans[index], spans[later] = (spans[index][0], boundary), (boundary, spans[later][1])
        specials = [index for index, is_special in enumerate(encoding.special_tokens_mask) if is_special]
        for number, index in enumerate(specials, start=1):
            spans[index] = (-2 * number, -2 * number + 1)
        if self._start_id is not None and ids[:1] != [self._start_id]:
            return Tokens([self._start_id, *ids], [(0, 0), *spans])
        return Tokens(ids, spans)


def align(passages: Sequence[Passage], is_bidirectional: bool) -> Tensor:
    """Find the share of each old token in each new one, as [passages, new ids, old ids].

    A model that reads from left to right has seen the same text only where an old and a new token end together. A new
    token that ends elsewhere has a row of zeros, as padding has.
    """
    old_spans = pad_sequence([torch.tensor(passage.old.spans) for passage in passages], batch_first=True)
    new_spans = pad_sequence([torch.tensor(passage.new.spans) for passage in passages], batch_first=True)
    old_starts, old_ends = old_spans[:, None, :].unbind(-1)  # the same for every new token
    new_starts, new_ends = new_spans[:, :, None].unbind(-1)
    if is_bidirectional:
        matches = (old_starts < new_ends) & (new_starts < old_ends)
    else:
        matches = (old_ends == new_ends) & (new_ends > 0)
        # Several tokens end together where a normalizer has made several of one character. Only the last ones match.
        matches &= (matches.cumsum(1) == matches.sum(1, keepdim=True)) & (
            matches.cumsum(2) == matches.sum(2, keepdim=True)
        )
    return matches / matches.sum(-1, keepdim=True).clamp(min=1)
