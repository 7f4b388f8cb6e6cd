"""From a Rust BPE, WordPiece or Unigram model to its kernel."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

from tokenizers import Tokenizer, models

from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.ragged import Flags
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES, from_byte_symbols
from hf_tokplug.engines.subword.compiled.cuts import find_cuts_between_tokens
from hf_tokplug.engines.subword.compiled.native import Unsupported, kernels
from hf_tokplug.engines.subword.tokenizer_json.parts import describe
from hf_tokplug.engines.subword.tokenizer_json.variants import read_sampling

MAX_ID = 2**21 - 1  # the kernels pack two ids and a rank into 64 bits
_MAX_MERGES = 2**22 - 2
_MOST_LIKELY_CHUNKS = 100_000  # vocabularies list their commonest tokens first


class CompiledModel(NamedTuple):
    kernel: "kernels.Model"
    # The whole words of the vocabulary as they stand in text, in UTF-8 with the byte FF between them. The cache starts
    # with them, since most of any text consists of them.
    likely_chunks: bytes
    cuts: Flags | None = None  # where a text can be cut if the model reads it as one long word
    verbatim_id: int | None = None


class ModelCompiler:
    """Compiles one Rust model, which must not change. That is slow, so tokenizers that share a model share this too."""

    def __init__(self, model: models.Model) -> None:
        self._model = model
        self._compiled: dict[tuple[bool, str], CompiledModel] = {}

    def compile(self, is_byte_level: bool, space_mark: str) -> CompiledModel:
        if (is_byte_level, space_mark) not in self._compiled:
            self._compiled[is_byte_level, space_mark] = _compile(self._model, is_byte_level, space_mark)
        return self._compiled[is_byte_level, space_mark]


def _compile(rust_model: models.Model, is_byte_level: bool, space_mark: str) -> CompiledModel:
    model = describe(rust_model)
    # If two tokens share an id, the description has only one of them.
    if read_sampling(rust_model) or len(model["vocab"]) != Tokenizer(rust_model).get_vocab_size():
        raise Unsupported("model")
    match model["type"], is_byte_level:
        case "BPE", True if not model["continuing_subword_prefix"]:
            return _compile_byte_bpe(model)
        case "BPE", False if not model["continuing_subword_prefix"]:
            return _compile_character_bpe(model, space_mark)
        case "WordPiece", False:
            return _compile_wordpiece(model)
        case "Unigram", False:
            return _compile_unigram(model, space_mark)
    raise Unsupported("model")


def _compile_byte_bpe(model: JsonObject) -> CompiledModel:
    # A token with other characters than those for bytes can never come from text.
    vocabulary = [from_byte_symbols(token) or b"" for token in _list_by_id(model["vocab"])]
    has_all_bytes = sum(len(token) == 1 for token in vocabulary) == 256
    replaces_unknown = model["unk_token"] is not None or model["byte_fallback"]
    if model["end_of_word_suffix"] or (replaces_unknown and not has_all_bytes):
        raise Unsupported("model")
    kernel = kernels.byte_bpe(vocabulary, _list_merges(model), model["ignore_merges"])
    words = [token for token in vocabulary if token.decode(errors="ignore").encode() == token]
    return CompiledModel(kernel, b"\xff".join(words[:_MOST_LIKELY_CHUNKS]))


def _compile_character_bpe(model: JsonObject, space_mark: str) -> CompiledModel:
    ids = model["vocab"]
    suffix = model["end_of_word_suffix"] or ""
    if suffix and model["byte_fallback"]:
        raise Unsupported("model")
    unknown_id = kernels.NO_ID if model["unk_token"] is None else _find_unknown_id(model)
    byte_ids = _list_byte_ids(ids) if model["byte_fallback"] else []
    tokens = _list_by_id(ids)
    kernel = kernels.character_bpe(
        tokens, _list_merges(model), model["ignore_merges"], unknown_id, model["fuse_unk"], byte_ids, suffix
    )
    words = (
        [token.replace(space_mark, " ") for token in tokens]
        if space_mark
        else [f" {token.removesuffix(suffix)}" for token in tokens]
    )
    has_all_bytes = bool(byte_ids) and kernels.NO_ID not in byte_ids
    drops_characters = unknown_id == kernels.NO_ID and not has_all_bytes
    if (
        space_mark not in ids
        or suffix
        or model["ignore_merges"]
        or drops_characters
        or _has_merge_of_placeholder(model)
    ):
        return CompiledModel(kernel, _join_words(words))
    # Unknown characters are fused and reordered up to the next known one, and only the space mark is surely known.
    cuts = find_cuts_between_tokens(map("".join, model["merges"]), space_mark, only_at_spaces=not has_all_bytes)
    return CompiledModel(kernel, _join_words(words), cuts)


def _has_merge_of_placeholder(model: JsonObject) -> bool:
    """Tell whether a merge takes a token that stands for other text than its own, such as "<0x0A>"."""
    return not {*BYTE_PIECES, model["unk_token"]}.isdisjoint(chain.from_iterable(model["merges"]))


def _compile_wordpiece(model: JsonObject) -> CompiledModel:
    tokens = _list_by_id(model["vocab"])
    prefix = model["continuing_subword_prefix"]
    kernel = kernels.wordpiece(tokens, _find_unknown_id(model), prefix, model["max_input_chars_per_word"])
    return CompiledModel(kernel, _join_words(f" {token}" for token in tokens if not token.startswith(prefix)))


def _compile_unigram(model: JsonObject, space_mark: str) -> CompiledModel:
    tokens = [token for token, _ in model["vocab"]]
    scores = [score for _, score in model["vocab"]]
    # JSON has null for a score that is not finite, and the kernel needs all sums of scores to be finite too.
    has_odd_score = None in scores or max(map(abs, scores), default=0) > 1e290
    if model["unk_id"] is None or has_odd_score or (space_mark and space_mark not in tokens):
        raise Unsupported("model")
    byte_ids = _list_byte_ids({token: index for index, token in enumerate(tokens)}) if model["byte_fallback"] else []
    kernel = kernels.unigram(tokens, scores, model["unk_id"], byte_ids)
    words = (token.replace(space_mark, " ") for token in tokens if space_mark)
    return CompiledModel(kernel, _join_words(words), verbatim_id=model["unk_id"])


def _join_words(words: Iterable[str]) -> bytes:
    return b"\xff".join([word.encode() for word in words if word.startswith(" ")][:_MOST_LIKELY_CHUNKS])


def _list_by_id(ids: Mapping[str, int]) -> list[str]:
    highest = max(ids.values(), default=0)
    if highest > MAX_ID:
        raise Unsupported("model")
    tokens = [""] * (highest + 1)
    for token, index in ids.items():
        tokens[index] = token
    return tokens


def _list_merges(model: JsonObject) -> list[tuple[int, int, int]]:
    ids = model["vocab"]
    if len(model["merges"]) > _MAX_MERGES:
        raise Unsupported("model")
    try:
        return [(ids[left], ids[right], ids[left + right]) for left, right in model["merges"]]
    except KeyError:  # the merges were read under a prefix that has since been taken away
        raise Unsupported("model") from None


def _list_byte_ids(ids: Mapping[str, int]) -> list[int]:
    return [ids.get(piece, kernels.NO_ID) for piece in BYTE_PIECES]


def _find_unknown_id(model: JsonObject) -> int:
    if model["unk_token"] not in model["vocab"]:  # Rust then raises an error for a text that needs it
        raise Unsupported("model")
    return model["vocab"][model["unk_token"]]
