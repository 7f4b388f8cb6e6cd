"""The trigram tokenizer and the hashed model that take a teacher's place."""

from contextlib import suppress

import torch
import transformers
from transformers.tokenization_utils_base import AddedToken, PreTrainedTokenizerBase

from hf_tokplug.adapting.retrofitting.target_words import weigh_vocabulary_words
from hf_tokplug.adapting.retrofitting.teacher import Teacher
from hf_tokplug.batching.template import PATTERNS
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.model import HashedPreTrainedModel
from hf_tokplug.pretokenizers.registry import PreTokenizerSpec, get_pre_tokenizer
from hf_tokplug.training.lexicon import build_lexicon

NUM_HASHES = 2
WORD_HASHES = 2  # without them, trigrams alone cannot give each known word its own vector
LEXICON_WORDS = 30_000  # from each source, so that ids fit in 16 bits
SCALING = "sqrt"
# Where older releases of sentence-transformers keep a cross-encoder's activation function.
_CROSS_ENCODER_SETTINGS = ("sentence_transformers", "sbert_ce_default_activation_function")


def choose_pre_tokenizer(texts: list[str]) -> str:
    """Subword models keep a number whole, as "punctuation" does. Text without spaces needs "unicode", though."""
    batch = TextBatch.of(texts[:1000])
    coarse_words, _ = get_pre_tokenizer("punctuation").split(batch)
    fine_words, _ = get_pre_tokenizer("unicode").split(batch)
    return "unicode" if len(fine_words) > 2 * len(coarse_words) else "punctuation"


def build_tokenizer(
    teacher: Teacher, num_buckets: int, pre_tokenizer: PreTokenizerSpec, spelling: str = "packed"
) -> TrigramTokenizer:
    """Build one with the teacher's special and added tokens, case and length."""
    source = teacher.tokenizer
    if source.pad_token is None:
        raise ValueError("The tokenizer has no pad_token. Set one: retrofit works on batches.")
    roles = {role: getattr(source, role) for role in source.SPECIAL_TOKENS_ATTRIBUTES}
    if source.mask_token is not None:  # it takes the space before it, which would be a position of its own
        roles["mask_token"] = AddedToken(source.mask_token, lstrip=True, special=True, normalized=False)
    tokenizer = TrigramTokenizer(
        num_buckets=num_buckets,
        scheme="uncased" if teacher.strips_accents else "independent",
        pre_tokenizer=pre_tokenizer,
        num_hashes=NUM_HASHES,
        lowercase_hashes=NUM_HASHES if teacher.is_uncased else NUM_HASHES // 2,
        word_hashes=WORD_HASHES,
        spelling=spelling,
        special_tokens_pattern=_find_special_tokens_pattern(source),
        extra_special_tokens=[token for token in source.all_special_tokens if token not in map(str, roles.values())],
        model_max_length=min(source.model_max_length, teacher.positions),
        model_input_names=list(source.model_input_names),
        padding_side=source.padding_side,
        **roles,
    )
    for token in source.added_tokens_decoder.values():
        if token.content not in source.all_special_tokens:
            takes_space = AddedToken(token.content, single_word=token.single_word, lstrip=True, special=token.special)
            tokenizer.add_tokens([takes_space])
    return tokenizer


def add_lexicon(tokenizer: TrigramTokenizer, teacher: Teacher, texts: list[str]) -> TrigramTokenizer:
    """For ids in bytes, add a lexicon of the texts' commonest words and the teacher's own, which costs no weights.

    Programs truncate and pool by ids. With one id for most words, they treat the student as they did the teacher.
    """
    of_teacher = list(weigh_vocabulary_words(teacher))[:LEXICON_WORDS]
    words = build_lexicon(of_teacher, LEXICON_WORDS, tokenizer, min_texts=1)
    with suppress(ValueError):  # no word of the texts is common enough to be saved
        words = [*build_lexicon(texts, LEXICON_WORDS, tokenizer), *words]
    return tokenizer.with_lexicon(list(dict.fromkeys(words)))


def build_model(teacher: Teacher, tokenizer: TrigramTokenizer) -> HashedPreTrainedModel:
    """Build one with the teacher's weights, frozen, and embeddings that are yet to be fitted."""
    source = teacher.model.config
    config = HashedConfig.for_tokenizer(
        tokenizer, source, scaling=SCALING, backbone_head=teacher.head, problem_type=source.problem_type
    )
    config.update({name: getattr(source, name) for name in _CROSS_ENCODER_SETTINGS if hasattr(source, name)})
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        model = getattr(transformers, teacher.head or "AutoModel").from_config(config).float()
    # The teacher's vocabulary and pooler have no place to go.
    missing, _ = model.base_model.backbone.load_state_dict(teacher.model.state_dict(), strict=False)
    if missing:
        raise ValueError(f"{type(teacher.model).__name__} is not a stock model: it lacks the weight {missing[0]}.")
    return model.to(teacher.device).eval().requires_grad_(False)


def _find_special_tokens_pattern(source: PreTrainedTokenizerBase) -> str:
    plain = source.encode("a", add_special_tokens=False)
    framed = source.encode("a")
    for pattern, (opening, closing) in PATTERNS.items():
        before = [getattr(source, f"{opening}_id")] if opening else []
        after = [getattr(source, f"{closing}_id")] if closing else []
        if before + plain + after == framed:
            return pattern
    raise ValueError(
        f"A trigram tokenizer cannot frame a text as this one does: {source.convert_ids_to_tokens(framed)}."
    )
