"""The trigram tokenizer and the hashed model that take a teacher's place."""

from typing import Any

import torch
import transformers
from transformers.tokenization_utils_base import AddedToken

from hf_tokplug.adapting.retrofitting.teacher import Teacher
from hf_tokplug.batching.template import PATTERNS
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.modeling.config import HashedConfig
from hf_tokplug.splitting.registry import get_pre_tokenizer
from hf_tokplug.text.batch import TextBatch

NUM_HASHES = 2
WORD_HASHES = 2  # without them, trigrams alone cannot give each known word its own vector
SCALING = "sqrt"
# Where older releases of sentence-transformers keep a cross-encoder's activation function.
_CROSS_ENCODER_SETTINGS = ("sentence_transformers", "sbert_ce_default_activation_function")


def choose_pre_tokenizer(texts: list[str]) -> str:
    """Subword models keep a number whole, as "punctuation" does. Text without spaces needs "unicode", though."""
    batch = TextBatch.of(texts[:1000])
    coarse, fine = (len(get_pre_tokenizer(name).split(batch)[0]) for name in ("punctuation", "unicode"))
    return "unicode" if fine > 2 * coarse else "punctuation"


def build_tokenizer(teacher: Teacher, num_buckets: int, pre_tokenizer: Any) -> TrigramTokenizer:
    source = teacher.tokenizer
    if source.pad_token is None:
        raise ValueError("The tokenizer has no pad_token. Set one: retrofit works on batches.")
    roles = {role: getattr(source, role) for role in source.SPECIAL_TOKENS_ATTRIBUTES}
    if source.mask_token is not None:  # it takes the space before it, which would be a position of its own
        roles["mask_token"] = AddedToken(source.mask_token, lstrip=True, special=True, normalized=False)
    return TrigramTokenizer(
        num_buckets=num_buckets,
        scheme="independent",
        pre_tokenizer=pre_tokenizer,
        num_hashes=NUM_HASHES,
        lowercase_hashes=NUM_HASHES if teacher.is_uncased else NUM_HASHES // 2,
        word_hashes=WORD_HASHES,
        special_tokens_pattern=_special_tokens_pattern(source),
        extra_special_tokens=[token for token in source.all_special_tokens if token not in map(str, roles.values())],
        model_max_length=min(source.model_max_length, teacher.positions),
        model_input_names=list(source.model_input_names),
        padding_side=source.padding_side,
        **roles,
    )


def build_model(teacher: Teacher, tokenizer: TrigramTokenizer) -> Any:
    """With the teacher's weights, frozen, and a table that is yet to be fitted."""
    source = teacher.model.config
    config = HashedConfig.for_tokenizer(
        tokenizer, source, scaling=SCALING, backbone_head=teacher.head, problem_type=source.problem_type
    )
    config.update({name: getattr(source, name) for name in _CROSS_ENCODER_SETTINGS if hasattr(source, name)})
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        model = getattr(transformers, teacher.head or "AutoModel").from_config(config).float()
    # The teacher's vocabulary and pooler have no place to go.
    if missing := model.base_model.backbone.load_state_dict(teacher.model.state_dict(), strict=False).missing_keys:
        raise ValueError(f"{type(teacher.model).__name__} is not a stock model: it lacks the weight {missing[0]}.")
    return model.to(teacher.device).eval().requires_grad_(False)


def _special_tokens_pattern(source: Any) -> str:
    plain, framed = (source("a", add_special_tokens=framed)["input_ids"] for framed in (False, True))
    for pattern, (names, _) in PATTERNS.items():
        parts = [plain if name == "text" else [getattr(source, f"{name}_id")] for name in names.split()]
        if [index for part in parts for index in part] == framed:
            return pattern
    raise ValueError(
        f"A trigram tokenizer cannot frame a text as this one does: {source.convert_ids_to_tokens(framed)}."
    )
