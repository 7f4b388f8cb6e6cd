"""`add_bos_token` and `add_eos_token` on loading, as a choice of `special_tokens_pattern`."""

from collections.abc import Mapping

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.batching.template import Template

EDGE_OPTIONS = {"add_bos_token": "bos_token", "add_eos_token": "eos_token"}
# By whether `bos_token` is put before a text, and `eos_token` after it.
_PATTERNS = {(True, True): "bos_eos", (True, False): "bos", (False, True): "eos", (False, False): "none"}


def pattern_for(tokenizer: PreTrainedTokenizerBase, template: Template, options: Mapping[str, object]) -> str | None:
    """The pattern that does what the options ask, and keeps an edge of `template` that they do not change."""
    place_of_text = [part.sequence for part in template].index(0)
    edges = (template[:place_of_text], template[place_of_text + 1 :])
    present = []  # for each edge: whether it is its role's token, or None if other tokens stand there
    wanted = []
    for (name, role), edge in zip(EDGE_OPTIONS.items(), edges, strict=True):
        ids = [part.token_id for part in edge]
        is_role = ids == [getattr(tokenizer, f"{role}_id")]
        present.append(is_role if is_role or not ids else None)
        value = options.get(name)
        # A stock RoBERTa or T5 reports False for a token that it adds, and keeps the token when it is given False.
        changes = value is not None and bool(value) not in (is_role, getattr(tokenizer, name, None))
        if changes and value and getattr(tokenizer, role) is None:
            raise ValueError(f"{name}=True needs a {role}, and this tokenizer has none.")
        wanted.append(bool(value) if changes else present[-1])

    if wanted == present:
        return tokenizer.special_tokens_pattern
    opens, closes = wanted
    if opens is None or closes is None:
        raise ValueError(
            "add_bos_token and add_eos_token cannot change a tokenizer that puts other tokens around a text. "
            'Choose them all with special_tokens_pattern, such as "bos", "bos_eos" or "none".'
        )
    return _PATTERNS[opens, closes]
