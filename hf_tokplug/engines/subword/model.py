"""What the subword engine needs of the library that runs its model."""

from typing import Protocol

from tokenizers import AddedToken

from hf_tokplug.batching.added_tokens import AddedTokens, Matches, Recognize
from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.batching.template import Templates
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer

ID_LIMIT = 2**32  # of both libraries


class SubwordModel(Protocol):
    """A model never changes, so offsets that are worked out long after a call still fit its ids."""

    file_key: str  # the key of its file in a saved folder
    package: str  # the library that runs it
    size: int  # without added tokens
    sampling: float  # the dropout of BPE or the alpha of Unigram; at 0 a text always gives the same ids

    @property
    def algorithm(self) -> str:
        """Such as "BPE", "Unigram" or "WordPiece"."""

    @property
    def added_tokens(self) -> dict[int, AddedToken]: ...

    def with_added_tokens(self, tokens: AddedTokens) -> "SubwordModel": ...

    def with_sampling(self, sampling: float) -> "SubwordModel": ...

    def vocabulary(self) -> dict[str, int]: ...

    def id_of(self, token: str) -> int | None: ...

    def token_of(self, index: int) -> str | None: ...

    @property
    def has_unknown(self) -> bool:
        """Whether some text can become the unknown token."""

    @property
    def templates(self) -> Templates | None:
        """The model's own special tokens, if it has a say."""

    def normalize(self, text: str) -> str:
        """Return the text as the model reads it."""

    def find_added_tokens(self, batch: TextBatch, recognize: Recognize) -> Matches:
        """Find the added tokens that `encode` would find."""

    def encode(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer | None, aligned: bool
    ) -> Encoded: ...

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]: ...

    def join_tokens(self, tokens: list[str]) -> str:
        """Return the text of token strings, which need not all be in the vocabulary."""

    def as_whole_words(self) -> dict[str, str]:
        """Map added tokens to forms such as "zorbix</w>", from which `join_tokens` restores a dropped space."""

    def to_bytes(self) -> bytes:
        """Return the model's file, which leaves sampling out."""
