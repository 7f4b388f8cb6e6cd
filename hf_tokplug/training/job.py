"""What an algorithm is given."""

from collections.abc import Callable
from dataclasses import dataclass

from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.training.options import TrainingOptions


@dataclass(frozen=True)
class Job:
    words: dict[str, int]  # each with its count
    options: TrainingOptions
    special_tokens: list[str]  # the first ids: padding, unknown, start, end, mask, and then the caller's own
    report: Callable[[int], None]  # takes the number of tokens so far

    @property
    def unknown(self) -> str:
        return self.special_tokens[1]

    @property
    def byte_pieces(self) -> list[str]:
        """The tokens that encode a character which the vocabulary lacks."""
        return BYTE_PIECES if self.options.byte_fallback else []

    def count_free_ids(self, alphabet_size: int) -> int:
        """Count the tokens that are left to learn. Raise a ValueError if the alphabet itself does not fit."""
        vocab_size = self.options.vocab_size
        smallest = len(self.special_tokens) + alphabet_size
        if vocab_size < smallest:
            raise ValueError(
                f"vocab_size={vocab_size:,} is below the alphabet: {alphabet_size:,} base symbols and "
                f"{len(self.special_tokens)} special tokens need at least {smallest:,} tokens."
            )
        return vocab_size - smallest

    def assign_ids(self, tokens: list[str]) -> dict[str, int]:
        """Number the special tokens and then these, each once."""
        distinct = dict.fromkeys([*self.special_tokens, *tokens])
        return {token: index for index, token in enumerate(distinct)}
