"""Decoding ids to characters in torch. No shape depends on a value, so that a model compiles and exports."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_tokplug.core.text_batch import CODE_POINTS
from hf_tokplug.engines.hashed.ids import byte_ids, packed_ids
from hf_tokplug.engines.hashed.ids.byte_loops import REPLACEMENT

_MAX_CONTINUATION_BYTES = 3  # in one character of UTF-8


class Slots(NamedTuple):
    """Each id's characters, padded to the same number of slots."""

    codes: Tensor  # [ids, slots]
    is_used: Tensor  # [ids, slots]
    is_space: Tensor  # [ids]: whether the id holds its word's implied space


def read_packed(ids: Tensor) -> Slots:
    """Decode flat packed ids. A reserved id, or one of the lexicon, has no characters."""
    is_packed = ids >= packed_ids.PACKED
    slots = torch.arange(packed_ids.SLOTS_PER_ID, device=ids.device)
    counts = packed_ids.count_slots(ids)[:, None]
    is_used = is_packed[:, None] & (slots < counts)
    # ONNX export translates these functions, and not their operators.
    width = torch.floor_divide(torch.full_like(counts, packed_ids.PAYLOAD_BITS), counts)
    mask = torch.bitwise_left_shift(torch.ones_like(width), width) - 1
    codes = torch.bitwise_right_shift(ids[:, None], slots * width * is_used) & mask
    return Slots(codes, is_used, is_space=ids & packed_ids.AFTER_SPACE != 0)


def read_bytes(ids: Tensor, starts_word: Tensor, implies_space: Tensor) -> Slots:
    """Decode flat byte ids. Each character stands at its first byte, and a word's implied space is left out."""
    codes, is_first = decode_utf8(ids, starts_word)
    may_follow_space = is_first & ~starts_word & implies_space[codes]
    is_space = starts_word & is_first & (codes == ord(" ")) & _look_ahead(may_follow_space, 1)
    return Slots(codes[:, None], (is_first & ~is_space)[:, None], is_space)


def decode_utf8(ids: Tensor, starts_word: Tensor) -> tuple[Tensor, Tensor]:
    """For each of these flat byte ids, give the code point that starts at it, and whether one does.

    A model may write bytes that are not UTF-8. A first byte with too few or too many continuation bytes reads as one
    U+FFFD, as it does in the compiled loops.
    """
    is_byte = byte_ids.is_byte(ids)
    values = byte_ids.byte_of(ids)
    is_continuation = (values >= 0x80) & (values < 0xC0)
    continues_character = is_byte & is_continuation & ~starts_word
    expected = (values >= 0xC0).long() + (values >= 0xE0).long() + (values >= 0xF0).long()

    codes = values & torch.bitwise_right_shift(torch.full_like(values, 0x7F), expected)
    found = torch.zeros_like(expected)
    is_in_character = is_byte
    for distance in range(1, _MAX_CONTINUATION_BYTES + 2):  # look one byte further, to notice one too many
        is_in_character = is_in_character & _look_ahead(continues_character, distance)
        found = found + is_in_character.long()
        codes = torch.where(is_in_character, codes * 64 + _look_ahead(values, distance) % 64, codes)
    is_valid = (found == expected) & ~is_continuation & (codes < CODE_POINTS)
    return torch.where(is_valid, codes, REPLACEMENT), is_byte & ~continues_character


def _look_ahead(values: Tensor, distance: int) -> Tensor:
    """Give each element the value that many elements later, or zero beyond the end."""
    return nn.functional.pad(values, (0, distance))[distance:]
