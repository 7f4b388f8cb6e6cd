"""Recognizing a Rust pre-tokenizer as one that the kernels have a scan for."""

from typing import Literal, NamedTuple

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.compiled.native import Unsupported
from hf_tokplug.engines.subword.compiled.normalization import Normalization

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_NOT_LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_NOT_UPPER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s+(?!\S)|\s+"
_LINES_OR_SPACES = rf"\s*[\r\n]+|{_SPACES}"


def _llama3_like(digits: str) -> str:
    return rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|{digits}|{_SYMBOLS}[\r\n]*|{_LINES_OR_SPACES}"


def _o200k_like(digits: str, ending: str) -> str:
    words = f"{_LEAD}{_NOT_LOWER}*{_NOT_UPPER}+{ending}|{_LEAD}{_NOT_LOWER}+{_NOT_UPPER}*{ending}"
    return rf"{words}|{digits}|{_SYMBOLS}[\r\n/]*|{_LINES_OR_SPACES}"


# By the name of its scan in splitter.h.
REGEXES = {
    "GPT2": rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{_SYMBOLS}|{_SPACES}",
    "LLAMA3": _llama3_like(r"\p{N}{1,3}"),
    "QWEN": _llama3_like(r"\p{N}"),
    "O200K": _o200k_like(r"\p{N}{1,3}", f"{_CONTRACTION}?"),
    "TEKKEN": _o200k_like(r"\p{N}", ""),
    "WORDS_WITH_SPACE": rf" ?\S+|{_SPACES}",
}
_SCAN_BY_REGEX = {regex: name for name, regex in REGEXES.items()}
_SCAN_BY_TYPE = {"BertPreTokenizer": "BERT", "Whitespace": "WHITESPACE", "WhitespaceSplit": "WHITESPACE_SPLIT"}


class PreTokenization(NamedTuple):
    """See `PreTokenization` in pipeline.h."""

    pattern: str = "WHOLE"
    prefix_space: Literal["NEVER", "FIRST_SEGMENT", "EACH_SEGMENT", "EACH_WORD"] = "NEVER"
    space_mark: str = ""
    splits_at_mark: bool = False
    is_byte_level: bool = False

    @property
    def is_one_word(self) -> bool:
        """Whether the model gets all the text between two added tokens at once."""
        return self.pattern == "WHOLE" and not self.splits_at_mark


def read_pre_tokenization(steps: list[JsonObject], normalization: Normalization) -> PreTokenization:
    if normalization.space_mark:
        return _read_after_marked_spaces(steps, normalization.space_mark)
    match steps:
        case []:
            return PreTokenization()
        case [{"type": "ByteLevel"} as step]:
            prefix_space: Literal["EACH_SEGMENT", "NEVER"] = "EACH_SEGMENT" if step["add_prefix_space"] else "NEVER"
            return PreTokenization("GPT2" if step["use_regex"] else "WHOLE", prefix_space, is_byte_level=True)
        case [
            {"type": "Digits", "individual_digits": True},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
        ]:
            return PreTokenization("DIGITS_THEN_GPT2", is_byte_level=True)
        case [split, {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}]:
            return PreTokenization(_find_scan(split), is_byte_level=True)
        case [*splits, {"type": "Metaspace"} as step] if len(splits) <= 1 and step["replacement"] != " ":
            return _read_metaspace(step, _find_scan(splits[0]) if splits else "WHOLE", normalization)
        case [split]:
            return PreTokenization(_find_scan(split))
    raise Unsupported("pre-tokenizer")


def _read_metaspace(step: JsonObject, pattern: str, normalization: Normalization) -> PreTokenization:
    without_prefix = PreTokenization(pattern, space_mark=step["replacement"], splits_at_mark=step["split"])
    match step["prepend_scheme"], pattern:
        case "never", _:
            return without_prefix
        case "always", "WHOLE":
            return without_prefix._replace(prefix_space="EACH_SEGMENT")
        case "always", "WHITESPACE_SPLIT":
            return without_prefix._replace(prefix_space="EACH_WORD")
        # Rust knows the first segment by its offsets, which a normalizer can move.
        case "first", "WHOLE" if not normalization.changes_characters:
            return without_prefix._replace(prefix_space="FIRST_SEGMENT")
    raise Unsupported("pre-tokenizer")


def _read_after_marked_spaces(steps: list[JsonObject], mark: str) -> PreTokenization:
    """Llama 2's and Gemma's files mark spaces in the normalizer. Gemma's then splits at spaces, and finds none."""
    match steps:
        case [] | [{"type": "Split", "pattern": {"String": " "}, "invert": False}] if mark != " ":
            return PreTokenization(space_mark=mark)
    raise Unsupported("pre-tokenizer")


def _find_scan(step: JsonObject) -> str:
    match step:
        case {"type": "Split", "pattern": {"Regex": regex}} if regex in _SCAN_BY_REGEX:
            # These expressions match all of any text, so keeping only the matches is the same as isolating them.
            if (step["behavior"], step["invert"]) in (("Isolated", False), ("Removed", True)):
                return _SCAN_BY_REGEX[regex]
        case {"type": kind} if kind in _SCAN_BY_TYPE:
            return _SCAN_BY_TYPE[kind]
    raise Unsupported("pre-tokenizer")
