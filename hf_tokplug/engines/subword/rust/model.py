"""A subword model that the `tokenizers` library runs."""

from functools import cached_property
from typing import Self

from tokenizers import AddedToken, Tokenizer, decoders

from hf_tokplug.batching.added_tokens import AddedTokens, Matches, Recognize
from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.subword.compiled.models import ModelCompiler
from hf_tokplug.engines.subword.model import ID_LIMIT
from hf_tokplug.engines.subword.rust.decoder import RustDecoder, mark_as_whole_words
from hf_tokplug.engines.subword.rust.encoder import RustEncoder
from hf_tokplug.engines.subword.tokenizer_json import parts, variants
from hf_tokplug.engines.subword.tokenizer_json.post_processors import read_template
from hf_tokplug.engines.subword.tokenizer_json.watcher import PARTS, Watcher
from hf_tokplug.pretokenizers.base import PreTokenizer


class RustModel:
    """A `Tokenizer` as a `SubwordModel`: a value that never changes, and that can be saved, copied and pickled."""

    file_key = "tokenizers_model"
    package = "tokenizers"

    def __init__(self, tokenizer: Tokenizer, sampling: float = 0.0, compiler: ModelCompiler | None = None) -> None:
        self.tokenizer = tokenizer  # it never samples: only the encoder's variants do
        self.sampling = sampling
        self.size = tokenizer.get_vocab_size(with_added_tokens=False)
        self.templates = read_template(tokenizer, False), read_template(tokenizer, True)
        self._compiler = compiler or ModelCompiler(tokenizer.model)
        self._watcher: Watcher | None = None

    def lend(self) -> Tokenizer:
        """Hand the Rust tokenizer to a caller. It cannot be made read-only, so from now on it is watched for edits."""
        if self._watcher is None:
            watcher = Watcher(self.tokenizer)
            self._stamps_when_lent = list(map(watcher.read_stamp, PARTS))
            self._watcher = watcher
        return self.tokenizer

    def _check_unedited(self) -> None:
        watcher = self._watcher
        if watcher is not None and watcher.version and self._stamps_when_lent != list(map(watcher.read_stamp, PARTS)):
            raise ValueError("backend_tokenizer was edited. For that to count, call SubwordTokenizer.wrap on it.")

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            tokenizer = parts.load(content)
        except ValueError as error:
            raise ValueError(f"This is not a tokenizer of the `tokenizers` library: {error}") from None
        dropout = variants.read_sampling(tokenizer.model)  # a file cannot hold Unigram's alpha
        if dropout:
            tokenizer.model.dropout = None
        return cls(tokenizer, dropout)

    def to_bytes(self) -> bytes:
        self._check_unedited()
        return self.tokenizer.to_str().encode()

    def __reduce__(self) -> tuple[object, ...]:
        # `datasets` would pickle a bound `from_bytes` by value, with globals that differ in each process.
        return _unpickle, (type(self), self.to_bytes(), self.sampling)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.with_added_tokens(self.added_tokens)

    @property
    def algorithm(self) -> str:
        return type(self.tokenizer.model).__name__

    @property
    def added_tokens(self) -> dict[int, AddedToken]:
        return dict(sorted(self.tokenizer.get_added_tokens_decoder().items()))

    def with_added_tokens(self, tokens: AddedTokens) -> Self:
        self._check_unedited()
        tokenizer = variants.variant(self.tokenizer, tokens)
        for index, token in tokens.items():
            given = tokenizer.token_to_id(token.content)
            if given != index:
                raise ValueError(f"The added token {token.content!r} should have the id {index}, but gets {given}.")
        return type(self)(tokenizer, self.sampling, self._compiler)

    def with_sampling(self, sampling: float) -> Self:
        self._check_unedited()
        return type(self)(variants.variant(self.tokenizer, self.added_tokens), sampling, self._compiler)

    def vocabulary(self) -> dict[str, int]:
        return self.tokenizer.get_vocab(with_added_tokens=False)

    def id_of(self, token: str) -> int | None:
        return self.tokenizer.model.token_to_id(token)

    def token_of(self, index: int) -> str | None:
        return self.tokenizer.id_to_token(index) if 0 <= index < ID_LIMIT else None

    @property
    def has_unknown(self) -> bool:
        return self.id_of("<0x00>") is None and not isinstance(self.tokenizer.decoder, decoders.ByteLevel)

    def normalize(self, text: str) -> str:
        normalizer = self.tokenizer.normalizer
        return text if normalizer is None else normalizer.normalize_str(text)

    def find_added_tokens(self, batch: TextBatch, recognize: Recognize) -> Matches:
        return self.encoder.find_added_tokens(batch, recognize)

    def encode(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer | None, aligned: bool
    ) -> Encoded:
        self._check_unedited()
        return self.encoder.encode(batch, recognize, pre_tokenizer, aligned)

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        return self._decoder.decode(rows, skip_special_tokens)

    def join_tokens(self, tokens: list[str]) -> str:
        return self._decoder.join_tokens(tokens)

    def as_whole_words(self) -> dict[str, str]:
        return mark_as_whole_words(self.tokenizer, self.added_tokens)

    @cached_property
    def encoder(self) -> RustEncoder:
        return RustEncoder(self.tokenizer, self.added_tokens, self.sampling, self._compiler)

    @cached_property
    def _decoder(self) -> RustDecoder:
        return RustDecoder(self.tokenizer, self.added_tokens)


def _unpickle(kind: type[RustModel], content: bytes, sampling: float) -> RustModel:
    return kind(parts.load(content), sampling)
