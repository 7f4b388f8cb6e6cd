"""Two other ways to make a WordPiece encoder stand up to typos, which retrofit.py measures a retrofit against."""

import copy
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from string import ascii_lowercase

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn.functional import cosine_similarity
from transformers import PreTrainedTokenizerBase

from hf_tokplug import add_typos

BATCH_SIZE = 16
CLEAN_TEXTS = 4  # of a batch, which get no typos
SALADS = 32  # texts of random words, at each step
WORDS_A_SALAD = 8
HELD_ROWS = 2048  # drawn at each step, and pulled back to the teacher's
ZIPF_OFFSET = 2000
_WORD = re.compile(r"[A-Za-z]{3,}")


def spelling_corrector(texts: list[str], tokenizer: PreTrainedTokenizerBase) -> Callable[[str], str]:
    """Replaces a word that is in neither the texts nor the vocabulary with the commonest one within one edit."""
    counts = Counter(word.lower() for text in texts for word in _WORD.findall(text))
    # Below any word of the texts come the vocabulary's, the earlier ones first.
    scores = {word: -index for word, index in tokenizer.get_vocab().items()} | counts

    @cache
    def correct(word: str) -> str:
        if word.lower() in scores:
            return word
        known_edits = [edit for edit in edits_of(word.lower()) if edit in scores]
        return max(known_edits, key=scores.__getitem__, default=word)

    return lambda text: _WORD.sub(lambda match: correct(match[0]), text)


def edits_of(word: str) -> Iterator[str]:
    for place in range(len(word) + 1):
        before = word[:place]
        after = word[place:]
        yield before + after[1:]  # a letter dropped
        yield before + after[1:2] + after[:1] + after[2:]  # two swapped
        for letter in ascii_lowercase:
            yield before + letter + after[1:]  # one replaced
            yield before + letter + after  # one added


def distil_own_table(
    teacher: SentenceTransformer, texts: list[str], steps: int, rate: float = 5e-3
) -> SentenceTransformer:
    """A copy of the teacher whose own table has had a retrofit's training: its batches, typos and losses."""
    student = copy.deepcopy(teacher).eval().requires_grad_(False)
    table = table_of(student).requires_grad_()
    original = table_of(teacher).detach()
    optimizer = torch.optim.Adam([table], rate, fused=True)

    # Random words keep the rest of the vocabulary in place. Earlier entries are commoner, and are drawn more often.
    zipf = 1 / (torch.arange(len(table)) + ZIPF_OFFSET)
    vocabulary = teacher.tokenizer.convert_ids_to_tokens(range(len(teacher.tokenizer)))
    words = [word for word in vocabulary if word.isascii() and word.isalnum()]
    weights = zipf[: len(words)].cumsum(0).tolist()

    generator = random.Random(0)
    torch.manual_seed(0)
    for step, batch in zip(range(steps), endless_batches(texts, generator), strict=False):
        with_typos = add_typos(batch[CLEAN_TEXTS:], rate=0.5, seed=generator.getrandbits(32))
        misspelt = batch[:CLEAN_TEXTS] + with_typos
        salads = [" ".join(generator.choices(words, cum_weights=weights, k=WORDS_A_SALAD)) for _ in range(SALADS)]
        held = torch.multinomial(zipf, HELD_ROWS, replacement=True)

        text_loss = imitation_loss(student, misspelt, teacher, batch)
        salad_loss = imitation_loss(student, salads, teacher, salads)
        drift = distance(table[held], original[held])
        loss = text_loss + 2 * salad_loss + 4 * drift

        optimizer.param_groups[0]["lr"] = rate * (1 - step / steps)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return student


def table_of(encoder: SentenceTransformer) -> Tensor:
    return encoder[0].auto_model.get_input_embeddings().weight


def imitation_loss(
    student: SentenceTransformer, students_texts: list[str], teacher: SentenceTransformer, teachers_texts: list[str]
) -> Tensor:
    with torch.no_grad():
        target_sentences, target_words = read(teacher, teachers_texts)
    sentences, words = read(student, students_texts)
    centre = target_words.mean(0)  # what all states share makes any two look alike
    loss = distance(sentences - centre, target_sentences - centre)
    if len(words) == len(target_words):  # a typo beside a digit or an accent may split a word
        loss += distance(words - centre, target_words - centre)
    return loss


def endless_batches(texts: list[str], generator: random.Random) -> Iterator[list[str]]:
    """Texts of like length go together, or most of a batch would be padding."""
    while True:
        shuffled = generator.sample(texts, len(texts))
        ordered = sorted(shuffled, key=lambda text: len(text.split()))
        batches = [ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE)]
        yield from generator.sample(batches, len(batches))


def read(encoder: SentenceTransformer, texts: list[str]) -> tuple[Tensor, Tensor]:
    """The mean state of each text, and of each word or special token."""
    inputs = encoder.tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(encoder.device)
    states = encoder[0].auto_model(**inputs).last_hidden_state
    is_real = inputs["attention_mask"].bool()

    pieces = encoder.tokenizer.convert_ids_to_tokens(inputs["input_ids"][is_real].tolist())
    starts_word = torch.tensor([not piece.startswith("##") for piece in pieces], device=states.device)
    word_of_piece = starts_word.cumsum(0) - 1
    pieces_of_word = word_of_piece.bincount()
    word_sums = states.new_zeros(len(pieces_of_word), states.shape[-1])
    word_sums = word_sums.index_add(0, word_of_piece, states[is_real])
    words = word_sums / pieces_of_word[:, None]

    sentence_sums = (states * is_real[..., None]).sum(1)
    return sentence_sums / is_real.sum(1, keepdim=True), words


def distance(ours: Tensor, theirs: Tensor) -> Tensor:
    return 1 - cosine_similarity(ours, theirs).mean()
