"""From whatever `SubwordTokenizer.wrap` is given to a model and the options that go with it."""

import warnings
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.engines.subword.tokenizer_json.variants import sampling_of
from hf_tokplug.hf.base import BaseTokenizer, engine_of
from hf_tokplug.hf.edge_tokens import PATTERN_BY_EDGES
from hf_tokplug.hf.options import COPIED_OPTIONS, REBUILDING_OPTIONS
from hf_tokplug.hf.pretrained import locate, open_pretrained
from hf_tokplug.hf.sources.single_file import read_file
from hf_tokplug.hf.sources.tiktoken_ranks import TiktokenEncoding, from_encoding
from hf_tokplug.serialization.settings_files import names_a_class
from hf_tokplug.serialization.vocabulary_files import find_vocabulary_file, layout_options, named_tokens, read_entries

Loaded: TypeAlias = PreTrainedTokenizerBase | Tokenizer | SentencePieceProcessor | TiktokenEncoding
Source: TypeAlias = str | PathLike[str] | Loaded

# Read from our own tokenizers only. A stock RoBERTa's trim_offsets is at work within its model already.
_OUR_OPTIONS = (
    "pre_tokenizer",
    "repair_text",
    "space_before_words",
    "added_tokens_are_words",
    "source_options",
    "special_tokens_pattern",
    "trim_offsets",
)


def read_source(source: Source, source_options: JsonObject, hub_options: JsonObject) -> tuple[SubwordModel, JsonObject]:
    """The model, and the keywords with which a `SubwordTokenizer` of that model behaves as the source does."""
    if not isinstance(source, str | PathLike):
        _refuse(source_options | {name: value for name, value in hub_options.items() if value})
        return _read_loaded(source)
    source, hub_options = locate(source, hub_options)
    file = find_vocabulary_file(Path(source))
    if file is None:
        return _read_loaded(open_pretrained(source, **source_options, **hub_options))
    _refuse(source_options)
    return _read_as_its_folder(file) or read_file(file)


def _refuse(options: JsonObject) -> None:
    if options:
        raise TypeError(f"{min(options)} needs a Hub name or a folder. Or set it on a tokenizer, and wrap that.")


def _read_as_its_folder(file: Path) -> tuple[SubwordModel, JsonObject] | None:
    """A vocab.json or vocab.txt does not say how to split text, but the class that its folder names does."""
    if file.name not in ("vocab.json", "vocab.txt") or not names_a_class(file.parent):
        return None
    try:
        model, options = _read_loaded(open_pretrained(file.parent))
    except ValueError as error:
        obstacle = str(error)
    else:
        if model.vocabulary() == read_entries(file):
            return model, options
        obstacle = "The folder's tokenizer has another vocabulary."
    warnings.warn(f"{file} is read by its format's convention, not by its folder's class. {obstacle}", stacklevel=2)
    return None


def _read_loaded(source: Loaded) -> tuple[SubwordModel, JsonObject]:
    if isinstance(source, PreTrainedTokenizerBase):
        return _model_of(source), options_of(source)
    if isinstance(source, SentencePieceProcessor):
        return _read_processor(source)
    if isinstance(source, Tokenizer):
        model = _copy_of(source)
        options = named_tokens(model) | layout_options(model, source.padding, source.truncation)
        return model, options | {"split_special_tokens": source.encode_special_tokens}
    if isinstance(source, TiktokenEncoding):
        model = from_encoding(source)
        return model, named_tokens(model)
    raise TypeError(f"Cannot wrap {source!r:.60}: give a Hub name, a folder, a vocabulary file or a loaded tokenizer.")


def _read_processor(processor: SentencePieceProcessor) -> tuple[SubwordModel, JsonObject]:
    state = processor.__getstate__()  # the only place where it shows what it was built with
    model = SentencePieceModel.from_bytes(state["model_proto"])
    if state["_enable_sampling"]:
        model = model.with_sampling(state["_alpha"])
    edges = (state["_add_bos"], state["_add_eos"])
    pattern = PATTERN_BY_EDGES[edges] if any(edges) else None
    return model, model.named_tokens() | {"special_tokens_pattern": pattern}


def switches_language(tokenizer: PreTrainedTokenizerBase) -> bool:
    """NLLB's and mBART's classes change their special tokens between source and target."""
    return hasattr(tokenizer, "set_tgt_lang_special_tokens")


def _model_of(tokenizer: PreTrainedTokenizerBase) -> SubwordModel:
    if switches_language(tokenizer):
        raise ValueError(
            f"Cannot wrap a {type(tokenizer).__name__}: its special tokens depend on src_lang and tgt_lang. "
            "To keep those of its present language, wrap its backend_tokenizer."
        )
    engine = engine_of(tokenizer) if isinstance(tokenizer, BaseTokenizer) else None
    if isinstance(engine, SubwordEngine):
        return engine.model
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if isinstance(backend, Tokenizer):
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
    model = RustModel.from_bytes(serialized.encode())
    sampling = sampling_of(tokenizer.model)
    return model if sampling == model.sampling else model.with_sampling(sampling)


def options_of(tokenizer: PreTrainedTokenizerBase) -> JsonObject:
    """The keywords that give another tokenizer this one's settings and special tokens."""

    def present(*names: str) -> JsonObject:
        return {name: getattr(tokenizer, name) for name in names if hasattr(tokenizer, name)}

    options = present(*COPIED_OPTIONS, "name_or_path", "pad_token_type_id")
    if isinstance(tokenizer, BaseTokenizer):
        options |= present(*_OUR_OPTIONS)
        engine = engine_of(tokenizer)
        if isinstance(engine, SubwordEngine) and engine.corrector is not None:
            options["mend_typos"] = engine.corrector.counts
    else:
        options["source_options"] = present(*REBUILDING_OPTIONS)
    return options | tokenizer.special_tokens_map
