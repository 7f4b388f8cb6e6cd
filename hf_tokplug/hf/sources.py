"""From whatever `SubwordTokenizer.wrap` is given to a model and the options that go with it."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.engines.subwords.engine import SubwordEngine
from hf_tokplug.engines.subwords.model import SubwordModel
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.engines.subwords.sentencepiece_model import SentencePieceModel
from hf_tokplug.files import JsonObject
from hf_tokplug.formats.vocabulary_files import find_vocabulary_file, named_tokens, read_vocabulary_file
from hf_tokplug.hf.base import BaseTokenizer, engine_of
from hf_tokplug.hf.options import COPIED_OPTIONS, REBUILDING_OPTIONS
from hf_tokplug.hf.pretrained import locate, open_pretrained

Source: TypeAlias = str | PathLike[str] | PreTrainedTokenizerBase | Tokenizer | SentencePieceProcessor


def read_source(source: Source, source_options: JsonObject, hub_options: JsonObject) -> tuple[SubwordModel, JsonObject]:
    is_name = isinstance(source, str | PathLike)
    if is_name:
        source, hub_options = locate(source, hub_options)
    file = find_vocabulary_file(Path(source)) if is_name else None
    if is_name and file is None:
        source = open_pretrained(source, **source_options, **hub_options)
    elif source_options:
        raise TypeError(f"{min(source_options)} needs a Hub name or a folder. Or set it on a tokenizer, and wrap that.")
    if file is not None:
        return read_vocabulary_file(file)
    if isinstance(source, PreTrainedTokenizerBase):
        return _model_of(source), _options_of(source)
    if isinstance(source, Tokenizer):
        model = _copy_of(source)
        return model, named_tokens(model)
    if isinstance(source, SentencePieceProcessor):
        pieces = SentencePieceModel.from_bytes(source.serialized_model_proto())
        return pieces, pieces.named_tokens()
    raise TypeError(f"Cannot wrap {source!r:.60}: give a Hub name, a folder, a vocabulary file or a loaded tokenizer.")


def switches_language(tokenizer: PreTrainedTokenizerBase) -> bool:
    """NLLB's and mBART's classes change their special tokens between source and target."""
    return hasattr(tokenizer, "_switch_to_target_mode")


def _model_of(tokenizer: PreTrainedTokenizerBase) -> SubwordModel:
    if switches_language(tokenizer):
        raise ValueError(
            f"Cannot wrap a {type(tokenizer).__name__}: its special tokens depend on src_lang and tgt_lang. "
            "To keep those of its present language, wrap its backend_tokenizer."
        )
    engine = engine_of(tokenizer) if isinstance(tokenizer, BaseTokenizer) else None
    if isinstance(engine, SubwordEngine):
        return engine.model
    if isinstance(backend := getattr(tokenizer, "backend_tokenizer", None), Tokenizer):
        return _copy_of(backend)
    raise ValueError(
        f"Cannot wrap a {type(tokenizer).__name__}: it has no subword model of the `tokenizers` library. "
        "If it has a SentencePiece .model file, wrap that."
    )


def _copy_of(tokenizer: Tokenizer) -> RustModel:
    try:
        serialized = tokenizer.to_str()
    except Exception as error:  # the library raises nothing more specific
        raise ValueError(f"Cannot wrap a tokenizer with a custom Python part, which cannot be saved: {error}") from None
    return RustModel.from_bytes(serialized.encode())


def _options_of(tokenizer: PreTrainedTokenizerBase) -> JsonObject:
    options = {name: getattr(tokenizer, name) for name in (*COPIED_OPTIONS, "name_or_path")}
    options |= {name: vars(tokenizer)[name] for name in ["special_tokens_pattern"] if name in vars(tokenizer)}
    options |= {name: getattr(tokenizer, name, False) for name in ("space_before_words", "repair_text")}
    built_with = {name: getattr(tokenizer, name) for name in REBUILDING_OPTIONS if hasattr(tokenizer, name)}
    options["source_options"] = getattr(tokenizer, "source_options", built_with)
    # That clean-up takes out spaces that the text had.
    return options | tokenizer.special_tokens_map | {"clean_up_tokenization_spaces": False}
