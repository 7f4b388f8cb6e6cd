"""The settings that decide a word's buckets: the set of the hashes of its character trigrams."""

from dataclasses import dataclass
from typing import NamedTuple

from hf_tokplug.core.mixing import MAX_BUCKETS, MAX_HASHES
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import CODE_POINTS
from hf_tokplug.core.unicode_tables import lower_case_shifts, uncased_shifts
from hf_tokplug.core.validation import one_of, whole_number

SYMBOL_BITS = 21  # a trigram is three symbols in one integer
FIRST_WORD_SEED = MAX_HASHES  # the seeds below belong to trigrams
# Symbols beyond Unicode, which no text can imitate.
WORD_EDGE = CODE_POINTS
FIRST_RESERVED_SYMBOL = CODE_POINTS + 1


class _Counts(NamedTuple):
    num_hashes: int
    lowercase_hashes: int
    word_hashes: int


_DEFAULT_COUNTS = {"independent": _Counts(2, 1, 1), "polynomial": _Counts(1, 0, 0), "uncased": _Counts(2, 2, 1)}


@dataclass(frozen=True)
class TrigramHash:
    """Each trigram is hashed `num_hashes` times, and the last `lowercase_hashes` of those read it in lower case.

    `word_hashes` more read the whole word: in lower case if all the others do. The scheme "uncased" has the hashes
    of "independent", but its lower case also strips accents, as in an uncased BERT.
    """

    num_buckets: int
    scheme: str
    num_hashes: int
    lowercase_hashes: int
    word_hashes: int

    def __post_init__(self) -> None:
        whole_number("num_buckets", self.num_buckets, 1, MAX_BUCKETS)
        one_of("scheme", self.scheme, _DEFAULT_COUNTS)
        whole_number("num_hashes", self.num_hashes, 1, MAX_HASHES)
        whole_number("lowercase_hashes (a share of num_hashes)", self.lowercase_hashes, 0, self.num_hashes)
        whole_number("word_hashes", self.word_hashes, 0, MAX_HASHES)

    @classmethod
    def with_defaults(cls, num_buckets: int, scheme: str, *counts: int | None) -> "TrigramHash":
        """Take the scheme's own value for each count that is None."""
        defaults = _DEFAULT_COUNTS[one_of("scheme", scheme, _DEFAULT_COUNTS)]
        chosen = [default if count is None else count for count, default in zip(counts, defaults, strict=True)]
        return cls(num_buckets, scheme, *chosen)

    @property
    def cased_hashes(self) -> int:
        """How many of the trigram hashes read the word as it is written."""
        return self.num_hashes - self.lowercase_hashes

    @property
    def lower_case_shifts(self) -> Ints:
        """What the lower-case hashes add to each code point. The last value, 0, serves all higher code points."""
        return uncased_shifts() if self.scheme == "uncased" else lower_case_shifts()

    @property
    def edge_symbol(self) -> int:
        """What stands before a word's first character and after its last."""
        return ord("_") if self.scheme == "polynomial" else WORD_EDGE


def polynomial_base(seed: int) -> int:
    """The base of the polynomial scheme's hash number `seed`."""
    return 1_000_003 + 2 * seed
