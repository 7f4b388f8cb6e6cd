"""The two values of `spelling`, which says how ids encode text. `packed_ids` and `byte_ids` have their layouts."""

from hf_tokplug.core.mixing import Array
from hf_tokplug.core.validation import one_of
from hf_tokplug.engines.hashed.ids import byte_ids, packed_ids


def check_spelling(spelling: str) -> str:
    """Return the name of a spelling, or raise a ValueError."""
    return one_of("spelling", spelling, ("packed", "bytes"))


def starts_word(ids: Array, spelling: str) -> Array:
    """[..., ids] flags, set on the first id of each word or character."""
    return byte_ids.starts_word(ids) if spelling == "bytes" else packed_ids.starts_word(ids)
