"""Tokenizers by spec, including those that are learned from the recipe's own training split."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_tokplug import HashCharTokenizer, load_tokenizer, train_tokenizer

_ALGORITHMS = ("bpe", "byte-bpe", "wordpiece", "unigram", "sentencepiece-bpe", "sentencepiece-unigram", "word", "char")
_LEARNED = re.compile(r"(?P<algorithm>[a-z][a-z-]+):(?P<size>\d+)")


def tokenizer_for(spec: str, training_texts: Sequence[str]) -> Any:
    """What `load_tokenizer` takes, or ALGORITHM:SIZE such as "bpe:4000", which learns at most that many tokens."""
    if spec in _ALGORITHMS and not Path(spec).exists():
        raise ValueError(f"Cannot make the tokenizer {spec!r}. Give it a size, as in '{spec}:2000'.")
    try:
        if learned := _LEARNED.fullmatch(spec):
            return train_tokenizer(learned["algorithm"], training_texts, int(learned["size"]), exact_size=False)
        return load_tokenizer(spec)
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot make the tokenizer {spec!r}. {error}") from error


def tokenizers_for(specs: Sequence[str], training_texts: Sequence[str], width: int) -> dict[str, Any]:
    """All of them at once, so that one that cannot serve a model of this width is refused before the first run."""
    tokenizers = {spec: tokenizer_for(spec, training_texts) for spec in specs}
    for spec, tokenizer in tokenizers.items():
        if isinstance(tokenizer, HashCharTokenizer) and width % tokenizer.num_hashes:
            raise ValueError(f"Cannot use the tokenizer {spec!r}: num_hashes must divide the model's width, {width}.")
    return tokenizers
