"""From spelled ids to characters in torch, with shapes that depend on no value, so that it compiles and exports."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_tokplug.core.text_batch import CODE_POINTS
from hf_tokplug.engines.hashed.ids import byte_ids, packed_ids
from hf_tokplug.engines.hashed.ids.byte_loops import REPLACEMENT

_MOST_FOLLOWERS = 3  # the bytes of a character after its first


class Slots(NamedTuple):
    """Room for each id's characters."""

    codes: Tensor  # [ids, slots]
    is_used: Tensor  # [ids, slots]
    is_space: Tensor  # [ids]: whether the id holds its word's implied space


def read_packed(ids: Tensor) -> Slots:
    """The characters of flat packed ids. A small id has none."""
    is_spelled = ids >= packed_ids.SPELLED
    slots = torch.arange(packed_ids.SLOTS_PER_ID, device=ids.device)
    counts = packed_ids.count_slots(ids)[:, None]
    is_used = is_spelled[:, None] & (slots < counts)
    # ONNX export translates these functions, and not their operators.
    width = torch.floor_divide(torch.full_like(counts, packed_ids.PAYLOAD_BITS), counts)
    mask = torch.bitwise_left_shift(torch.ones_like(width), width) - 1
    codes = torch.bitwise_right_shift(ids[:, None], slots * width * is_used) & mask
    return Slots(codes, is_used, is_space=ids & packed_ids.AFTER_SPACE != 0)


def read_bytes(ids: Tensor, starts_word: Tensor, implies_space: Tensor) -> Slots:
    """The characters of flat byte ids, each at its first byte, and without the implied spaces."""
    codes, is_first = decode_utf8(ids, starts_word)
    may_follow_space = is_first & ~starts_word & implies_space[codes]
    is_space = starts_word & is_first & (codes == ord(" ")) & _ahead(may_follow_space, 1)
    return Slots(codes[:, None], (is_first & ~is_space)[:, None], is_space)


def decode_utf8(ids: Tensor, starts_word: Tensor) -> tuple[Tensor, Tensor]:
    """For flat byte ids: the code point that starts at each, and whether one does. `hashing/utf8.py` has the rule."""
    is_byte = byte_ids.is_byte(ids)
    values = byte_ids.byte_of(ids)
    is_continuation = (values >= 0x80) & (values < 0xC0)
    is_follower = is_byte & is_continuation & ~starts_word
    announced = (values >= 0xC0).long() + (values >= 0xE0).long() + (values >= 0xF0).long()

    codes = values & torch.bitwise_right_shift(torch.full_like(values, 0x7F), announced)
    found = torch.zeros_like(announced)
    goes_on = is_byte
    for distance in range(1, _MOST_FOLLOWERS + 2):  # one more, to notice a follower too many
        goes_on = goes_on & _ahead(is_follower, distance)
        found = found + goes_on.long()
        codes = torch.where(goes_on, codes * 64 + _ahead(values, distance) % 64, codes)
    is_valid = (found == announced) & ~is_continuation & (codes < CODE_POINTS)
    return torch.where(is_valid, codes, REPLACEMENT), is_byte & ~is_follower


def _ahead(values: Tensor, distance: int) -> Tensor:
    """The value that many places later, or zero beyond the end."""
    return nn.functional.pad(values, (0, distance))[distance:]
