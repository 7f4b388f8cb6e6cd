"""Training the table, and nothing else, until the student reads misspelt text as the teacher reads it clean."""

import copy
import random
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_tokplug.adapting.retrofitting.reading import Reader, Reading, in_common
from hf_tokplug.adapting.retrofitting.target_words import Words
from hf_tokplug.adapting.retrofitting.texts import batches_by_length, misspell, passages
from hf_tokplug.engines.hashed.ids.layouts import starts_word
from hf_tokplug.models.word_layout import ends_word

BATCH_SIZE = 16
PASSAGE_WORDS = 64
TYPO_RATE = 0.5
CLEAN_SHARE = 0.25  # of the texts in a batch
LEARNING_RATE = 0.025  # as a share of the size of a teacher's table entry, which differs between models
HELD_WORDS = 2048  # of the vocabulary, in each step
HELD_WEIGHT = 4
SALADS = 32  # texts of random vocabulary words, in each step
SALAD_WORDS = 8
SALAD_WEIGHT = 2
CHECK_EVERY = 100  # steps
CHECK_BATCHES = 8


class _Lesson(NamedTuple):
    texts: list[str]  # as the student gets them
    answer: Reading  # the teacher's, of the clean texts


def distil(reader: Reader, texts: list[str], vocabulary: Words, steps: int, progress: Iterable[int], seed: int) -> bool:
    """Returns whether it helped. If not, it stops early and puts back the table that it found.

    Through a fine-tuned classifier, the gradient can be so noisy that training leads away from the teacher.
    """
    embedding = reader.student.get_input_embeddings()
    sample = list(islice(_lessons(reader, texts, random.Random(seed + 1)), CHECK_BATCHES))
    first_table = copy.deepcopy(embedding.state_dict())
    first_loss = _total_loss(reader, sample)
    for done in _train(reader, texts, vocabulary, steps, progress, seed):
        is_due = done % CHECK_EVERY == 0 or done == steps
        if is_due and not _total_loss(reader, sample) < first_loss:  # NaN is no gain either
            embedding.load_state_dict(first_table)
            return False
    return True


def _train(
    reader: Reader, texts: list[str], vocabulary: Words, steps: int, progress: Iterable[int], seed: int
) -> Iterator[int]:
    """Yields the number of steps done after each."""
    embedding = reader.student.get_input_embeddings().requires_grad_()
    generator = random.Random(seed)
    rate = LEARNING_RATE * float(vocabulary.targets.square().mean().sqrt())
    optimizer = torch.optim.Adam(embedding.parameters(), rate, fused=True)
    vocabulary_losses = _vocabulary_losses(reader, vocabulary, seed)
    salads = _salads(vocabulary, generator)
    for step, lesson in zip(progress, _lessons(reader, texts, generator), strict=False):
        loss = _imitation_loss(reader, lesson) + HELD_WEIGHT * next(vocabulary_losses)
        if salad := next(salads, None):
            loss = loss + SALAD_WEIGHT * _imitation_loss(reader, _Lesson(salad, reader.by_teacher(salad)))
        optimizer.param_groups[0]["lr"] = rate * (1 - step / steps)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield step + 1


def _lessons(reader: Reader, texts: list[str], generator: random.Random) -> Iterator[_Lesson]:
    for batch in _endless_batches(reader, texts, generator):
        clean = round(len(batch) * CLEAN_SHARE)
        misspelt = misspell(batch[clean:], reader.tokenizer, TYPO_RATE, generator.getrandbits(32))
        yield _Lesson(batch[:clean] + misspelt, reader.by_teacher(batch))


def _endless_batches(reader: Reader, texts: list[str], generator: random.Random) -> Iterator[list[str]]:
    max_words = min(PASSAGE_WORDS, reader.teacher.max_length // 2)
    parts = list(passages(texts, reader.tokenizer, max_words))
    while True:
        generator.shuffle(parts)
        batches = batches_by_length(parts, reader.tokenizer, BATCH_SIZE)
        yield from generator.sample(batches, len(batches))


def _salads(vocabulary: Words, generator: random.Random) -> Iterator[list[str]]:
    """Stand-ins for text from outside the domain. They show which errors in a word's vector the backbone minds."""
    entries = zip(vocabulary.spellings, vocabulary.weights.tolist(), strict=True)
    weight_of = {word: weight for word, weight in entries if word.startswith(" ")}
    words = list(weight_of)
    totals = list(accumulate(weight_of.values()))
    while words:  # a vocabulary of characters may have none
        draws = [generator.choices(words, cum_weights=totals, k=SALAD_WORDS) for _ in range(SALADS)]
        yield ["".join(draw).lstrip() for draw in draws]


@torch.no_grad()
def _total_loss(reader: Reader, lessons: list[_Lesson]) -> float:
    return sum(float(_imitation_loss(reader, lesson)) for lesson in lessons)


def _imitation_loss(reader: Reader, lesson: _Lesson) -> Tensor:
    student, teacher = in_common(reader.by_student(lesson.texts), lesson.answer)
    # Some encoders' states all point much the same way. What tells texts apart is the rest.
    centre = teacher.words.mean(0)
    loss = _distance(student.sentences - centre, teacher.sentences - centre)
    loss = loss + _distance(student.words - centre, teacher.words - centre)
    if teacher.logits is not None:
        loss = loss + nn.functional.mse_loss(student.logits, teacher.logits) / teacher.logits.square().mean()
    return loss


def _vocabulary_losses(reader: Reader, vocabulary: Words, seed: int) -> Iterator[Tensor]:
    """Holds words that the domain lacks to their teacher vectors. This is cheap: the backbone does not run."""
    embedding = reader.student.get_input_embeddings()
    generator = torch.Generator().manual_seed(seed)
    spelled = reader.tokenizer(vocabulary.spellings, add_special_tokens=False, verbose=False)["input_ids"]
    weights = vocabulary.weights.cpu()
    while True:
        drawn = torch.multinomial(weights, HELD_WORDS, replacement=True, generator=generator).tolist()
        ids = torch.tensor([index for word in drawn for index in spelled[word]], device=reader.teacher.device)
        vectors = embedding(ids)[ends_word(starts_word(ids, embedding.spelling))]
        yield _distance(vectors, vocabulary.targets[vocabulary.target_of[drawn]])


def _distance(ours: Tensor, theirs: Tensor) -> Tensor:
    return 1 - nn.functional.cosine_similarity(ours, theirs).mean()
