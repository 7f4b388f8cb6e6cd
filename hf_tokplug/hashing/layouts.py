"""The two ways in which a hashed tokenizer's ids spell text. `packing` and `byte_ids` have their layouts."""

from hf_tokplug.hashing import byte_ids, packing
from hf_tokplug.hashing.mixing import Array
from hf_tokplug.validation import one_of


def check_spelling(spelling: str) -> str:
    """The name of a spelling, or a ValueError."""
    return one_of("spelling", spelling, ("packed", "bytes"))


def starts_word(ids: Array, spelling: str) -> Array:
    """[..., ids] flags, set on the first id of each word or character."""
    return byte_ids.starts_word(ids) if spelling == "bytes" else packing.starts_word(ids)
