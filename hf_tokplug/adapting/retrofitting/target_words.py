"""The words whose vectors the embeddings should give: the domain's, their typos, and the teacher's own."""

import random
from collections import Counter
from itertools import compress
from typing import NamedTuple

import torch
from torch import Tensor

from hf_tokplug.adapting.retrofitting.teacher import Teacher
from hf_tokplug.adapting.retrofitting.texts import count_words
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.typos import MIN_LETTERS, edit_once
from hf_tokplug.hf.base import recognized_by
from hf_tokplug.hf.trigram import TrigramTokenizer, trigram_engine_of

MAX_WORDS = 50_000  # of the domain, and as many of the vocabulary
FREQUENCY_POWER = 0.6  # below 1, since a rare word says more about its text than a common one
ZIPF_OFFSET = 2000
TYPOS = 100_000
MAX_TYPOS_A_WORD = 300
# The domain's words weigh 1 together.
VOCABULARY_WEIGHT = 8  # of the vocabulary's words together, which are far more
TYPO_WEIGHT = 0.5  # of a word's typos together, as a share of its own
SPECIAL_WEIGHT = 0.05  # of each special token


class Words(NamedTuple):
    """A spelling is a word with its leading space, if it has one. Typos share their word's target."""

    spellings: list[str]
    weights: Tensor  # [spellings]
    target_of: Tensor  # [spellings]
    targets: Tensor  # [words, width]


class _Example(NamedTuple):
    spelling: str
    word: str  # whose vector the spelling should get
    weight: float


def collect_words(
    teacher: Teacher, tokenizer: TrigramTokenizer, texts: list[str], generator: random.Random
) -> tuple[Words, Words]:
    """Collect all the words to fit, and those of the teacher's vocabulary alone."""
    domain = _weigh_domain_words(texts, tokenizer, teacher.is_uncased)
    vocabulary = weigh_vocabulary_words(teacher)
    special = dict.fromkeys(tokenizer.get_added_vocab(), SPECIAL_WEIGHT)
    general = {word: VOCABULARY_WEIGHT * share for word, share in vocabulary.items()}
    weights = Counter(domain) + Counter(general) + Counter(special)
    examples = [_Example(word, word, weight) for word, weight in weights.items()] + _make_typos(domain, generator)
    held = [_Example(word, word, weight) for word, weight in (vocabulary | special).items()]
    return _attach_targets(examples, teacher, tokenizer), _attach_targets(held, teacher, tokenizer)


def _weigh_domain_words(texts: list[str], tokenizer: TrigramTokenizer, is_uncased: bool) -> dict[str, float]:
    words = trigram_engine_of(tokenizer).words(TextBatch.of(texts), recognized_by(tokenizer), with_space=True)
    counts = Counter(map(str.lower, words) if is_uncased else words)
    return _normalize({word: count**FREQUENCY_POWER for word, count in counts.most_common(MAX_WORDS)})


def weigh_vocabulary_words(teacher: Teacher) -> dict[str, float]:
    """List the tokens that are whole words, weighted by Zipf's law: a vocabulary lists its frequent tokens first.

    Single characters are the exception. Many vocabularies open with their whole alphabet, however rare.
    """
    ids = sorted(set(teacher.tokenizer.get_vocab().values()) - set(teacher.tokenizer.added_tokens_decoder))
    texts = teacher.tokenizer.batch_decode(torch.tensor(ids)[:, None])
    spellings = [" " + text.strip() for text in texts]
    tokens = zip(ids, spellings, teacher.encode(spellings), strict=True)
    words = [word for index, word, pieces in tokens if pieces == [index] and word.strip()]
    words.sort(key=lambda word: len(word) == 2 and not word.isascii())
    forms = []
    for word in words[:MAX_WORDS]:
        forms.append(word)
        if not word[1:].isalnum():  # punctuation is as often written without a space
            forms.append(word[1:])
    return _normalize({form: 1 / (rank + ZIPF_OFFSET) for rank, form in enumerate(forms)})


def _make_typos(domain: dict[str, float], generator: random.Random) -> list[_Example]:
    """A heavier word gets more typos, so that no single one weighs much."""
    words = [word for word in domain if word.strip().isalpha() and len(word.strip()) >= MIN_LETTERS]
    examples = []
    for word, share in _normalize({word: domain[word] for word in words}).items():
        space = " " if word.startswith(" ") else ""
        draws = min(max(round(TYPOS * share), 1), MAX_TYPOS_A_WORD)
        typos = Counter(space + edit_once(word.strip(), generator) for _ in range(draws))
        examples += [_Example(typo, word, TYPO_WEIGHT * domain[word] * count / draws) for typo, count in typos.items()]
    return examples


def _attach_targets(examples: list[_Example], teacher: Teacher, tokenizer: TrigramTokenizer) -> Words:
    """Keep only the spellings that are one position."""
    positions = count_words([example.spelling for example in examples], tokenizer)
    examples = list(compress(examples, positions == 1))
    words = list(dict.fromkeys(example.word for example in examples))
    number_of = {word: number for number, word in enumerate(words)}
    return Words(
        spellings=[example.spelling for example in examples],
        weights=torch.tensor([example.weight for example in examples], device=teacher.device),
        target_of=torch.tensor([number_of[example.word] for example in examples], device=teacher.device),
        targets=teacher.embed_words(teacher.encode(words)),
    )


def _normalize(weights: dict[str, float]) -> dict[str, float]:
    total = sum(weights.values())
    return {word: weight / total for word, weight in weights.items()}
