"""`add_bos_token` and `add_eos_token` in `from_pretrained`, translated into a `special_tokens_pattern`."""

from collections.abc import Mapping
from enum import Enum, auto

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.batching.template import Template

EDGE_OPTIONS = {"add_bos_token": "bos_token", "add_eos_token": "eos_token"}
# By whether `bos_token` is put before a text, and `eos_token` after it.
PATTERN_BY_EDGES = {(True, True): "bos_eos", (True, False): "bos", (False, True): "eos", (False, False): "none"}


class _Edge(Enum):
    """What a template puts before a text, or after it."""

    NOTHING = auto()
    ITS_TOKEN = auto()  # `bos_token` before the text, or `eos_token` after it
    OTHER_TOKENS = auto()


def choose_pattern(tokenizer: PreTrainedTokenizerBase, template: Template, options: Mapping[str, object]) -> str | None:
    """Choose the pattern that does what the options ask, and keeps the side of the template that they leave alone."""
    text_index = [part.sequence for part in template].index(0)
    present = {
        "add_bos_token": _classify(template[:text_index], tokenizer.bos_token_id),
        "add_eos_token": _classify(template[text_index + 1 :], tokenizer.eos_token_id),
    }
    wanted = {option: _apply(tokenizer, option, options.get(option), edge) for option, edge in present.items()}
    if wanted == present:
        return tokenizer.special_tokens_pattern
    if _Edge.OTHER_TOKENS in wanted.values():
        raise ValueError(
            "add_bos_token and add_eos_token cannot change a tokenizer that puts other tokens around a text. "
            'Choose them all with special_tokens_pattern, such as "bos", "bos_eos" or "none".'
        )
    return PATTERN_BY_EDGES[wanted["add_bos_token"] is _Edge.ITS_TOKEN, wanted["add_eos_token"] is _Edge.ITS_TOKEN]


def _classify(parts: Template, token_id: int | None) -> _Edge:
    if not parts:
        return _Edge.NOTHING
    return _Edge.ITS_TOKEN if [part.token_id for part in parts] == [token_id] else _Edge.OTHER_TOKENS


def _apply(tokenizer: PreTrainedTokenizerBase, option: str, value: object, edge: _Edge) -> _Edge:
    """Tell what stands on one side of a text once the option has this value."""
    # A stock RoBERTa or T5 reports False for a token that it adds, and keeps the token when it is given False.
    reported = getattr(tokenizer, option, None)
    if value is None or bool(value) in (edge is _Edge.ITS_TOKEN, reported):
        return edge
    role = EDGE_OPTIONS[option]
    if value and getattr(tokenizer, role) is None:
        raise ValueError(f"{option}=True needs a {role}, and this tokenizer has none.")
    return _Edge.ITS_TOKEN if value else _Edge.NOTHING
