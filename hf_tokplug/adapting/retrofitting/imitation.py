"""Training the embeddings, and nothing else, until the student reads misspelt text as the teacher reads it clean."""

import random
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_tokplug.adapting.distillation import CHECK_BATCHES, distil
from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.retrofitting.reading import Reader, Reading, select_common_words
from hf_tokplug.adapting.retrofitting.target_words import Words
from hf_tokplug.adapting.retrofitting.texts import count_words, cut_into_passages, misspell
from hf_tokplug.adapting.texts import repeat_batches
from hf_tokplug.engines.hashed.ids.layouts import starts_word
from hf_tokplug.models.word_layout import ends_word

BATCH_SIZE = 16
PASSAGE_WORDS = 64
TYPO_RATE = 0.5
CLEAN_SHARE = 0.25  # of the texts in a batch
LEARNING_RATE = 0.025  # as a share of the size of a teacher's embedding value, which differs between models
HELD_WORDS = 2048  # of the vocabulary, in each step
HELD_WEIGHT = 4
RANDOM_TEXTS = 32  # texts of random vocabulary words, in each step
RANDOM_TEXT_WORDS = 8
RANDOM_TEXT_WEIGHT = 2


class _Batch(NamedTuple):
    texts: list[str]  # as the student gets them
    target: Reading  # the teacher's, of the clean texts


def imitate_teacher(
    reader: Reader, texts: list[str], vocabulary: Words, steps: int, seed: int, progress: Progress
) -> bool:
    """Distil the student's embeddings, and tell whether that helped. If not, they are left as they were."""
    embedding = reader.student.get_input_embeddings().requires_grad_()
    passages = list(cut_into_passages(texts, reader.tokenizer, min(PASSAGE_WORDS, reader.teacher.max_length // 2)))
    lengths = dict(zip(passages, count_words(passages, reader.tokenizer).tolist(), strict=True))

    def draw_batches(generator: random.Random) -> Iterator[_Batch]:
        for batch in repeat_batches(passages, lengths.__getitem__, BATCH_SIZE, generator):
            clean = round(len(batch) * CLEAN_SHARE)
            misspelt = misspell(batch[clean:], reader.tokenizer, TYPO_RATE, generator.getrandbits(32))
            yield _Batch(batch[:clean] + misspelt, reader.run_teacher(batch))

    def compute_losses(generator: random.Random) -> Iterator[Tensor]:
        random_texts = _draw_random_texts(vocabulary, generator)
        vocabulary_losses = _compute_vocabulary_losses(reader, vocabulary, seed)
        for batch in draw_batches(generator):
            loss = _compute_imitation_loss(reader, batch) + HELD_WEIGHT * next(vocabulary_losses)
            if words := next(random_texts, None):
                loss = loss + RANDOM_TEXT_WEIGHT * _compute_imitation_loss(
                    reader, _Batch(words, reader.run_teacher(words))
                )
            yield loss

    sample = list(islice(draw_batches(random.Random(seed + 1)), CHECK_BATCHES))

    @torch.no_grad()
    def measure_loss() -> float:
        return sum(float(_compute_imitation_loss(reader, batch)) for batch in sample)

    rate = LEARNING_RATE * float(vocabulary.targets.square().mean().sqrt())
    optimizer = torch.optim.Adam(embedding.parameters(), rate, fused=True)
    step_numbers = progress.track(range(steps), "Distilling")
    return distil(optimizer, compute_losses(random.Random(seed)), measure_loss, steps, step_numbers)


def _draw_random_texts(vocabulary: Words, generator: random.Random) -> Iterator[list[str]]:
    """Draw word sequences that stand for text outside the domain. They show which errors the backbone minds."""
    pairs = zip(vocabulary.spellings, vocabulary.weights.tolist(), strict=True)
    weight_of = {word: weight for word, weight in pairs if word.startswith(" ")}
    words = list(weight_of)
    totals = list(accumulate(weight_of.values()))
    while words:  # a vocabulary of characters may have none
        draws = [generator.choices(words, cum_weights=totals, k=RANDOM_TEXT_WORDS) for _ in range(RANDOM_TEXTS)]
        yield ["".join(draw).lstrip() for draw in draws]


def _compute_imitation_loss(reader: Reader, batch: _Batch) -> Tensor:
    student, teacher = select_common_words(reader.run_student(batch.texts), batch.target)
    # Some encoders' states all point much the same way. What tells texts apart is the rest.
    centre = teacher.words.mean(0)
    loss = _cosine_distance(student.sentences - centre, teacher.sentences - centre)
    loss = loss + _cosine_distance(student.words - centre, teacher.words - centre)
    if teacher.logits is not None:
        loss = loss + nn.functional.mse_loss(student.logits, teacher.logits) / teacher.logits.square().mean()
    return loss


def _compute_vocabulary_losses(reader: Reader, vocabulary: Words, seed: int) -> Iterator[Tensor]:
    """Hold words that the domain lacks to their teacher vectors. This is cheap: the backbone does not run."""
    embedding = reader.student.get_input_embeddings()
    generator = torch.Generator().manual_seed(seed)
    encoded = reader.tokenizer(vocabulary.spellings, add_special_tokens=False, verbose=False)["input_ids"]
    weights = vocabulary.weights.cpu()
    while True:
        drawn = torch.multinomial(weights, HELD_WORDS, replacement=True, generator=generator).tolist()
        ids = torch.tensor([index for word in drawn for index in encoded[word]], device=reader.teacher.device)
        vectors = embedding(ids)[ends_word(starts_word(ids, embedding.spelling))]
        yield _cosine_distance(vectors, vocabulary.targets[vocabulary.target_of[drawn]])


def _cosine_distance(ours: Tensor, theirs: Tensor) -> Tensor:
    return 1 - nn.functional.cosine_similarity(ours, theirs).mean()
