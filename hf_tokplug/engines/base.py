"""What every engine offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
from tokenizers import AddedToken

from hf_tokplug.batching.added_tokens import AddedTokens, Recognize
from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.batching.output import Output
from hf_tokplug.batching.split_words import WordSpace
from hf_tokplug.batching.template import Templates
from hf_tokplug.core.ragged import Flags, Ints
from hf_tokplug.core.text_batch import TextBatch


@dataclass(frozen=True, eq=False, kw_only=True)
class Engine(ABC):
    """Turns a batch of plain texts into flat ids, and back.

    An engine never changes. So threads can share one, and offsets that are worked out long after a call still fit.
    """

    added_tokens: AddedTokens = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """Leave the caches out, since `datasets` fingerprints a tokenizer by its pickle."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @property
    @abstractmethod
    def vocab_size(self) -> int:
        """The number of ids, without the added tokens that lie beyond them."""

    @abstractmethod
    def encode(self, batch: TextBatch, recognize: Recognize, aligned: bool = False) -> Encoded:
        """Give the ids of each text, without a template's special tokens. `aligned` tells that offsets will be read."""

    @abstractmethod
    def decode(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        """Give the text of each row of ids, none of which is negative."""

    @abstractmethod
    def vocabulary_id(self, token: str) -> int | None:
        """Look up the id of a token string, leaving added tokens aside."""

    @abstractmethod
    def vocabulary_token(self, index: int) -> str | None:
        """Look up the token string of an id that no added token has."""

    @abstractmethod
    def id_for_new_token(self, content: str, taken: dict[int, AddedToken]) -> int:
        """Give the vocabulary's own id for a token that is being added, or else one that is not `taken`.

        The highest id is the last key of `taken`. Searching for it would make adding many tokens quadratic.
        """

    @abstractmethod
    def with_added_tokens(self, tokens: AddedTokens) -> Self:
        """Make an engine like this one with just these added tokens. Raise a ValueError if one cannot have its id."""

    def token_of(self, index: int) -> str | None:
        """Look up the token string of any id."""
        added = self.added_tokens.get(index)
        return self.vocabulary_token(index) if added is None else added.content

    def list_tokens(self, output: Output, row: int) -> list[str | None]:
        """List the token strings of one row of a call."""
        return list(map(self.token_of, output.row("input_ids", row)))

    @property
    def own_templates(self) -> Templates | None:
        """The special tokens that the model itself puts around a text and a pair, or None if it defines none."""
        return None

    def starts_position(self, ids: Ints) -> Flags:
        """Tell which ids start a position of a model's input."""
        return np.ones(len(ids), dtype=bool)

    @property
    def word_space(self) -> WordSpace:
        """Where a text that comes split into words gets the spaces between them."""
        return "before"

    @property
    def has_unknown(self) -> bool:
        """Whether some text can become the unknown token."""
        return False

    @property
    def packages(self) -> tuple[str, ...]:
        """The other packages whose code has a part in the ids, by the names that pip knows."""
        return ()

    @property
    def is_random(self) -> bool:
        """Whether one text can give other ids the next time."""
        return False

    @property
    def corrects_spelling(self) -> bool:
        """Whether typos are corrected before a text is encoded."""
        return False

    def without_correction(self) -> Self:
        """Make an engine like this one that leaves typos as they are."""
        return self

    def without_sampling(self) -> Self:
        """Make an engine like this one that always gives a text the same ids."""
        return self
