"""From whatever `SubwordTokenizer.wrap` is given to a model and the options that go with it."""

import json
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
from tokenizers.decoders import Decoder
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import TokenizersBackend

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.engines.subword.tokenizer_json.parts import describe
from hf_tokplug.engines.subword.tokenizer_json.variants import read_sampling
from hf_tokplug.hf.base import BaseTokenizer, engine_of
from hf_tokplug.hf.edge_tokens import PATTERN_BY_EDGES
from hf_tokplug.hf.options import COPIED_OPTIONS, REBUILDING_OPTIONS
from hf_tokplug.hf.pretrained import locate, open_pretrained
from hf_tokplug.hf.sources.single_file import read_file
from hf_tokplug.hf.sources.stock_classes import build_decoder, list_python_overrides, warn_if_file_differs
from hf_tokplug.hf.sources.tiktoken_ranks import TiktokenEncoding, from_encoding
from hf_tokplug.serialization.settings_files import names_a_class
from hf_tokplug.serialization.vocabulary_files import (
    SENTENCEPIECE_SUFFIXES,
    convert_layout_options,
    find_special_token_roles,
    find_vocabulary_file,
    holds_ranks,
    read_vocabulary,
)

Loaded: TypeAlias = PreTrainedTokenizerBase | Tokenizer | SentencePieceProcessor | TiktokenEncoding
Source: TypeAlias = str | PathLike[str] | Loaded

# These are copied from our own tokenizers only. A stock RoBERTa has a trim_offsets too, but its post-processor does
# that trimming already.
_OUR_OPTIONS = (
    "pre_tokenizer",
    "repair_text",
    "space_before_words",
    "source_options",
    "special_tokens_pattern",
    "trim_offsets",
)


def read_source(source: Source, source_options: JsonObject, hub_options: JsonObject) -> tuple[SubwordModel, JsonObject]:
    """Give the model, and the keywords with which a `SubwordTokenizer` of that model behaves as the source does."""
    if not isinstance(source, str | PathLike):
        _refuse_loading_options(source_options | {name: value for name, value in hub_options.items() if value})
        return _read_loaded(source)
    source, hub_options = locate(source, hub_options)
    file = find_vocabulary_file(Path(source))
    if file is not None:
        _refuse_loading_options(source_options)
        if _stands_for_its_folder(file):
            return _read_as_its_folder(file)
        model, options = read_file(file)
        return model, options | {"name_or_path": str(file)}
    tokenizer = open_pretrained(source, **source_options, **hub_options)
    model, options = _read_loaded(tokenizer)
    if not source_options:  # with one, the caller has asked for other ids than the file's
        warn_if_file_differs(tokenizer, source, hub_options)
    return model, options


def _refuse_loading_options(options: JsonObject) -> None:
    if options:
        raise TypeError(f"{min(options)} needs a Hub name or a folder. Or set it on a tokenizer, and wrap that.")


def _stands_for_its_folder(file: Path) -> bool:
    """Tell whether a file is a checkpoint's vocabulary, to which the checkpoint's class adds the rest.

    A vocab.txt or vocab.json does not say how to split text, and XLM-R's class renumbers its SentencePiece model.
    """
    is_sentencepiece = file.suffix in SENTENCEPIECE_SUFFIXES and not holds_ranks(file.read_bytes())
    return (is_sentencepiece or file.name in ("vocab.json", "vocab.txt")) and names_a_class(file.parent)


def _read_as_its_folder(file: Path) -> tuple[SubwordModel, JsonObject]:
    is_sentencepiece = file.suffix in SENTENCEPIECE_SUFFIXES
    try:
        model, options = _read_loaded(open_pretrained(file.parent))
        if is_sentencepiece:
            pieces = SentencePieceModel.from_bytes(file.read_bytes()).vocabulary()
            is_its_vocabulary = pieces.keys() <= model.vocabulary().keys()
        else:
            is_its_vocabulary = read_vocabulary(file) == model.vocabulary()
        if not is_its_vocabulary:
            raise ValueError("The folder's tokenizer has another vocabulary.")
    except ValueError as error:
        alone = "wrap a SentencePieceProcessor of it" if is_sentencepiece else "copy it to a folder of its own"
        raise ValueError(
            f"Cannot get the ids of the checkpoint that {file} lies in. {error} To read the file alone, {alone}."
        ) from error
    return model, options


def _read_loaded(source: Loaded) -> tuple[SubwordModel, JsonObject]:
    if isinstance(source, PreTrainedTokenizerBase):
        return _extract_model(source), collect_options(source)
    if isinstance(source, SentencePieceProcessor):
        return _read_processor(source)
    if isinstance(source, Tokenizer):
        model = _copy_model(source)
        options = find_special_token_roles(model) | convert_layout_options(model, source.padding, source.truncation)
        return model, options | {"split_special_tokens": source.encode_special_tokens}
    if isinstance(source, TiktokenEncoding):
        model = from_encoding(source)
        return model, find_special_token_roles(model)
    raise TypeError(f"Cannot wrap {source!r:.60}: give a Hub name, a folder, a vocabulary file or a loaded tokenizer.")


def _read_processor(processor: SentencePieceProcessor) -> tuple[SubwordModel, JsonObject]:
    state = processor.__getstate__()  # the only place where it shows what it was built with
    model = SentencePieceModel.from_bytes(state["model_proto"])
    if state["_enable_sampling"]:
        model = model.with_sampling(state["_alpha"])
    edges = (state["_add_bos"], state["_add_eos"])
    pattern = PATTERN_BY_EDGES[edges] if any(edges) else None
    return model, model.find_special_token_roles() | {"special_tokens_pattern": pattern}


def can_wrap(tokenizer: PreTrainedTokenizerBase) -> bool:
    """Tell whether a `SubwordTokenizer` can give all the results of a tokenizer of transformers."""
    return isinstance(tokenizer, TokenizersBackend) and not list_python_overrides(tokenizer)


def _extract_model(tokenizer: PreTrainedTokenizerBase) -> SubwordModel:
    engine = engine_of(tokenizer) if isinstance(tokenizer, BaseTokenizer) else None
    if isinstance(engine, SubwordEngine):
        return engine.model
    name = type(tokenizer).__name__
    if not isinstance(tokenizer, TokenizersBackend):
        raise ValueError(f"Cannot wrap a {name}: it has no subword model of the `tokenizers` library.")
    if overrides := list_python_overrides(tokenizer):
        raise ValueError(
            f"Cannot wrap a {name}: it does part of its work in Python ({', '.join(overrides)}), which would be lost. "
            "compile_tokenizer keeps all of it. For the subword model alone, wrap its backend_tokenizer."
        )
    return _copy_model(tokenizer.backend_tokenizer, build_decoder(tokenizer))


def _copy_model(tokenizer: Tokenizer, decoder: Decoder | None = None) -> RustModel:
    try:
        serialized = tokenizer.to_str()
    except Exception as error:  # the library raises nothing more specific
        raise ValueError(f"Cannot wrap a tokenizer with a custom Python part, which cannot be saved: {error}") from None
    if decoder is not None:
        serialized = json.dumps(json.loads(serialized) | {"decoder": describe(decoder)})
    model = RustModel.from_bytes(serialized.encode())
    sampling = read_sampling(tokenizer.model)
    return model if sampling == model.sampling else model.with_sampling(sampling)


def collect_options(tokenizer: PreTrainedTokenizerBase) -> JsonObject:
    """Collect the keywords that give another tokenizer this one's settings and special tokens."""

    def present(*names: str) -> JsonObject:
        return {name: getattr(tokenizer, name) for name in names if hasattr(tokenizer, name)}

    options = present(*COPIED_OPTIONS, "name_or_path", "pad_token_type_id")
    if isinstance(tokenizer, BaseTokenizer):
        options |= present(*_OUR_OPTIONS)
        engine = engine_of(tokenizer)
        if isinstance(engine, SubwordEngine):
            options["_added_tokens_are_words"] = engine.added_tokens_are_words
            if engine.corrector is not None:
                options["mend_typos"] = engine.corrector.counts
    else:
        options["source_options"] = present(*REBUILDING_OPTIONS)
    return options | tokenizer.special_tokens_map
