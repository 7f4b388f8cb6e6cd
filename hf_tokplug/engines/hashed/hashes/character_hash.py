"""A character's buckets: one in each slice of the embedding matrix."""

from dataclasses import dataclass

from hf_tokplug.core.mixing import (
    MAX_BUCKETS,
    MAX_HASHES,
    RESERVED_IDS,
    Array,
    array_module,
    bucket_of,
)
from hf_tokplug.core.text_batch import CODE_POINTS
from hf_tokplug.core.validation import one_of, whole_number

_CANINE_PRIMES = (31, 43, 59, 61, 73, 97, 103, 113, 137, 149, 157, 173, 181, 193, 211, 223)


@dataclass(frozen=True)
class CharacterHash:
    """The settings that decide a character's buckets.

    CANINE's hashes all read the code point modulo `num_buckets`, so characters that collide in one slice collide in
    every slice. The "independent" hashes do not.
    """

    num_buckets: int
    num_hashes: int
    scheme: str

    def __post_init__(self) -> None:
        whole_number("num_buckets", self.num_buckets, 1, MAX_BUCKETS)
        whole_number("num_hashes", self.num_hashes, 1, MAX_HASHES)
        one_of("scheme", self.scheme, ("independent", "canine"))

    def check_spelling(self, spelling: str) -> None:
        """Raise a ValueError if this hash cannot be used with that `spelling`."""
        if self.scheme == "canine" and spelling == "bytes":
            raise ValueError('scheme="canine" keeps the ids of CANINE, so it cannot have spelling="bytes".')

    @property
    def first_character_id(self) -> int:
        """The id of U+0000. CANINE's ids are bare code points, and its added tokens come after them."""
        return 0 if self.scheme == "canine" else RESERVED_IDS

    def of_ids(self, ids: Array) -> Array:
        """[...] ids to [..., num_hashes] buckets. A reserved id hashes as a code point beyond Unicode."""
        return self.of_codes((ids - self.first_character_id) % (CODE_POINTS + RESERVED_IDS))

    def of_codes(self, codes: Array) -> Array:
        """[...] code points to [..., num_hashes] buckets.

        >>> import numpy as np
        >>> CharacterHash(16384, 2, "canine").of_codes(np.array([ord("a")])).tolist()
        [[3038, 4214]]
        """
        if self.scheme == "canine":
            slices = [(codes + 1) * prime % self.num_buckets for prime in _CANINE_PRIMES[: self.num_hashes]]
        else:
            slices = [bucket_of(codes, seed, self.num_buckets) for seed in range(self.num_hashes)]
        return array_module(codes).stack(slices, -1)
