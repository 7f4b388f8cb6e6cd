"""Passages of running text, and a causal model for them under any tokenizer."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from transformers import AutoModelForCausalLM, PreTrainedConfig

from harness.models import build_model
from harness.positions import has_byte_ids, plain_ids
from harness.training import Example
from hf_tokplug import HashCharTokenizer, TrigramTokenizer, build_lexicon

LEXICON_SIZE = 2000
# A model that reads bytes also pays for a byte decoder. These two were chosen on the development split.
BYTES_LEXICON_SIZE = 500
BYTES_TABLE_SHARE = 1 / 4  # of the backbone's width
# Every tokenizer gets the same passages, and so the same context: whole lines where they fit.
PASSAGE = re.compile(r".{1,159}\n|.{1,160}(?= )|.{1,160}", re.DOTALL)


def boundary_id(tokenizer: Any) -> int:
    """The token before and after each passage."""
    boundary = tokenizer.sep_token_id if tokenizer.eos_token_id is None else tokenizer.eos_token_id
    if boundary is None:
        raise ValueError(f"The tokenizer {tokenizer.name_or_path!r} has no token that ends a text.")
    return boundary


def encode(tokenizer: Any, passages: list[str]) -> list[Example]:
    boundary = boundary_id(tokenizer)
    return [Example([boundary, *ids, boundary], [boundary, *ids, boundary]) for ids in plain_ids(tokenizer, passages)]


def add_lexicon(tokenizer: Any, passages: list[str], size: int | None = None) -> Any:
    """Give a trigram tokenizer without a lexicon the commonest words of the passages. Any other stays as it is."""
    if not isinstance(tokenizer, TrigramTokenizer) or tokenizer.lexicon:
        return tokenizer
    default_size = BYTES_LEXICON_SIZE if has_byte_ids(tokenizer) else LEXICON_SIZE
    return tokenizer.with_lexicon(build_lexicon(passages, size or default_size, tokenizer, min_texts=1))


def model_maker(
    tokenizer: Any,
    passages: list[str],
    backbone: PreTrainedConfig,
    scaling: str | None = None,
    table_width: int | None = None,
) -> Callable[[], Any]:
    """A function that gives a new model with random weights, whose logits suit the passages."""
    head: dict[str, Any] = {}
    if isinstance(tokenizer, HashCharTokenizer | TrigramTokenizer):
        head["tokenizer_appends_eos"] = False  # `encode` frames the passages itself
    if has_byte_ids(tokenizer):
        table_width = table_width or int(backbone.hidden_size * BYTES_TABLE_SHARE)
    elif isinstance(tokenizer, HashCharTokenizer):
        head["max_code_point"] = last_predicted_code_point(passages)
    elif isinstance(tokenizer, TrigramTokenizer):
        head["closed_lexicon"] = True  # the recipe pays for other words with a byte n-gram model
    return partial(build_model, AutoModelForCausalLM, tokenizer, backbone, scaling, table_width, **head)


def last_predicted_code_point(passages: list[str]) -> int:
    """The rarest thousandth beyond Latin-1 gets no logit, or one emoji would bring 128,000 logits."""
    code_points = sorted(map(ord, "".join(passages)))
    limit = max(code_points[len(code_points) * 999 // 1000], 255)
    return max(point for point in code_points if point <= limit)
