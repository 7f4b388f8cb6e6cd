# What kernels/module.cpp defines. The headers beside it explain each argument.

from collections.abc import Callable, Sequence
from typing import ClassVar

from hf_tokplug.core.ragged import Ints

BLOCK_SIZE: int
NO_ID: int

class Model: ...

def byte_bpe(vocabulary: Sequence[bytes], merges: Sequence[tuple[int, int, int]], ignore_merges: bool) -> Model: ...
def character_bpe(
    vocabulary: Sequence[str],
    merges: Sequence[tuple[int, int, int]],
    ignore_merges: bool,
    unknown_id: int,
    fuse_unknown: bool,
    byte_ids: Sequence[int],
    suffix: str,
) -> Model: ...
def wordpiece(vocabulary: Sequence[str], unknown_id: int, prefix: str, max_characters: int) -> Model: ...
def unigram(vocabulary: Sequence[str], scores: Sequence[float], unknown_id: int, byte_ids: Sequence[int]) -> Model: ...

class CharacterClasses:
    def __init__(self, fetch: Callable[[int], bytes], /) -> None: ...

class TableNormalizer:
    def __init__(self, fetch: Callable[[int], bytes], ask: Callable[[str, bool], list[int]], /) -> None: ...

class AddedToken:
    def __init__(self, pattern: str, id: int, single_word: bool, lstrip: bool, rstrip: bool, special: bool) -> None: ...

class Normalization:
    def __init__(
        self, table: TableNormalizer | None, strips_right: bool, collapsed_spaces: str, prepends_space: bool
    ) -> None: ...

class Pattern:
    __members__: ClassVar[dict[str, Pattern]]

class PrefixSpace:
    __members__: ClassVar[dict[str, PrefixSpace]]

class PreTokenization:
    def __init__(
        self,
        pattern: Pattern,
        prefix_space: PrefixSpace,
        space_mark: str,
        splits_at_mark: bool,
        boundary: str,
        cuts: bytes,
        no_cut_after: str,
    ) -> None: ...

class Kernel:
    def __init__(
        self,
        classes: CharacterClasses,
        raw_tokens: Sequence[AddedToken],
        normalization: Normalization,
        normalized_tokens: Sequence[AddedToken],
        pre_tokenization: PreTokenization,
        model: Model,
        verbatim_id: int,
        likely_chunks: bytes,
    ) -> None: ...
    def encode(
        self, texts: tuple[str, ...], aligned: bool, split_special_tokens: bool, most_threads: int, /
    ) -> tuple[Ints, Ints, dict[int, str]]: ...
    def encode_one(self, text: str, split_special_tokens: bool, /) -> list[int]: ...
    @property
    def cache_bytes(self) -> int: ...

class Decoder:
    def __init__(
        self, pieces: Sequence[bytes | str], first_pieces: Sequence[bytes | str], flags: bytes, strips_space: bool
    ) -> None: ...
    def decode(self, row: object, skip_special_tokens: bool, /) -> str | None: ...
