"""`add_bos_token` and `add_eos_token` on loading, as a choice of `special_tokens_pattern`."""

from collections.abc import Mapping

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.batching.template import Template

EDGE_OPTIONS = {"add_bos_token": "bos_token", "add_eos_token": "eos_token"}
# By whether `bos_token` is put before a text, and `eos_token` after it.
PATTERN_BY_EDGES = {(True, True): "bos_eos", (True, False): "bos", (False, True): "eos", (False, False): "none"}


def pattern_for(tokenizer: PreTrainedTokenizerBase, template: Template, options: Mapping[str, object]) -> str | None:
    """The pattern that does what the options ask, and keeps an edge of `template` that they do not change."""
    place_of_text = [part.sequence for part in template].index(0)
    edges = (template[:place_of_text], template[place_of_text + 1 :])
    present = []
    wanted = []
    for (option, role), edge in zip(EDGE_OPTIONS.items(), edges, strict=True):
        has_token = _holds_only(edge, getattr(tokenizer, f"{role}_id"))
        present.append(has_token)
        wanted.append(_after_option(tokenizer, option, options.get(option), has_token))
    if wanted == present:
        return tokenizer.special_tokens_pattern
    opens, closes = wanted
    if opens is None or closes is None:
        raise ValueError(
            "add_bos_token and add_eos_token cannot change a tokenizer that puts other tokens around a text. "
            'Choose them all with special_tokens_pattern, such as "bos", "bos_eos" or "none".'
        )
    return PATTERN_BY_EDGES[opens, closes]


def _holds_only(edge: Template, token_id: int | None) -> bool | None:
    """True if the edge is just this token, False if it is empty, and None if other tokens stand there."""
    if not edge:
        return False
    return True if [part.token_id for part in edge] == [token_id] else None


def _after_option(
    tokenizer: PreTrainedTokenizerBase, option: str, value: object, has_token: bool | None
) -> bool | None:
    """What `_holds_only` is to say of an edge once the option has this value."""
    # A stock RoBERTa or T5 reports False for a token that it adds, and keeps the token when it is given False.
    reported = getattr(tokenizer, option, None)
    if value is None or bool(value) in (bool(has_token), reported):
        return has_token
    role = EDGE_OPTIONS[option]
    if value and getattr(tokenizer, role) is None:
        raise ValueError(f"{option}=True needs a {role}, and this tokenizer has none.")
    return bool(value)
