"""What a tokenizer class of transformers adds to its tokenizer.json, which `wrap` must keep, refuse or point out."""

import inspect
import warnings
from itertools import zip_longest
from pathlib import Path

from tokenizers import Regex, decoders
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import TokenizersBackend
from transformers.utils.hub import cached_file

from hf_tokplug.core.files import JsonObject, StrPath
from hf_tokplug.engines.subword.tokenizer_json.parts import differ_beyond_ties, load_as_servers_do
from hf_tokplug.serialization import canary

# These build a tokenizer or save it. What they do is in its backend by the time that we copy it.
_SET_UP_METHODS = ("__init__", "_post_init", "save_vocabulary", "update_post_processor")
# The stock class has neither, but calls them if a subclass does, as NLLB's and mBART's do.
_MODE_SWITCHES = ("_switch_to_input_mode", "_switch_to_target_mode")
_SAMPLE_TEXTS = (*canary.TEXTS, "pier  12 of 2024, no. 1234567\n\n  (aft)'s")


def list_python_overrides(tokenizer: TokenizersBackend) -> list[str]:
    """List the methods through which a Rust-backed tokenizer gives other results than its backend alone would."""
    own_class = getattr(tokenizer, "_source_class", type(tokenizer))  # a compiled tokenizer keeps its source's results
    methods = {
        name
        for ancestor in own_class.__mro__
        if ancestor not in TokenizersBackend.__mro__
        for name, value in vars(ancestor).items()
        if inspect.isfunction(value) and (hasattr(TokenizersBackend, name) or name in _MODE_SWITCHES)
    }
    patched = {name for name, value in vars(tokenizer.backend_tokenizer).items() if callable(value)}
    if _decodes_like_clip(tokenizer):
        patched.discard("decode")
    return sorted(methods.difference(_SET_UP_METHODS)) + [f"backend_tokenizer.{name}" for name in sorted(patched)]


def build_decoder(tokenizer: TokenizersBackend) -> decoders.Decoder | None:
    """Build a decoder that also takes the steps that CLIP's class takes in Python. Any other class needs none."""
    if not _decodes_like_clip(tokenizer):
        return None
    backend = tokenizer.backend_tokenizer
    space = r"[\s\x1c-\x1f]"  # what `str.strip` removes
    outer_spaces = Regex(rf"\A{space}+|(?<!{space}){space}+\z")
    word_ends = decoders.Replace(backend.model.end_of_word_suffix, " ")
    return decoders.Sequence([backend.decoder, word_ends, decoders.Replace(outer_spaces, "")])


def _decodes_like_clip(tokenizer: TokenizersBackend) -> bool:
    return hasattr(tokenizer, "_wrap_decode_method_backend_tokenizer")


def warn_if_file_differs(tokenizer: PreTrainedTokenizerBase, source: StrPath, hub_options: JsonObject) -> None:
    """Warn if the class that opened a source gives other ids than its tokenizer.json, which servers read."""
    if not isinstance(tokenizer, TokenizersBackend) or type(tokenizer) is TokenizersBackend:
        return  # only a subclass builds steps of its own
    try:
        path = cached_file(source, "tokenizer.json", **hub_options)
    except OSError:
        return
    from_file = load_as_servers_do(Path(path).read_bytes())
    for text in _SAMPLE_TEXTS:
        by_class = tokenizer.encode(text, add_special_tokens=False, verbose=False)
        by_file = from_file.encode(text, add_special_tokens=False)
        if differ_beyond_ties(from_file, by_class, by_file.ids):
            start = [one == other for one, other in zip_longest(by_class, by_file.ids)].index(False)
            ours, theirs = tokenizer.convert_ids_to_tokens(by_class[start:][:4]), by_file.tokens[start:][:4]
            warnings.warn(
                f"{source} opens as a {type(tokenizer).__name__}, which gives {ours} where its tokenizer.json gives "
                f"{theirs}. You get the ids of AutoTokenizer. For those of the file, wrap the file.",
                stacklevel=4,
            )
            return
