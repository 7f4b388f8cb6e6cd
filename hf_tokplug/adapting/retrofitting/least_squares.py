"""The first embeddings: a weighted ridge regression of each word's bag of rows onto its teacher vector.

Conjugate gradients need only sums over bags, so time and memory do not grow with the square of the number of rows.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from hf_tokplug.adapting.retrofitting.target_words import Words
from hf_tokplug.engines.hashed.lexicon import split_space
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.models.embeddings.bags import SCALINGS
from hf_tokplug.models.embeddings.modules import TrigramEmbedding
from hf_tokplug.models.embeddings.row_sums import RowSums

ITERATIONS = 30
RIDGE = 1e-3  # as a share of the weight that the average row carries
_COLUMNS_AT_ONCE = 64  # so that the rows to be added stay in the processor's cache
_TINY = 1e-30


def fit_embeddings(
    embedding: TrigramEmbedding, tokenizer: TrigramTokenizer, words: Words, iterations: Iterable[int]
) -> None:
    """Set `embedding.weight` and `embedding.space`. The space vector is solved for as one more row."""
    height = len(embedding.weight) + 1
    word, row, value = _design_matrix(embedding, tokenizer, words.spellings)
    weighted = value * words.weights[word]
    table_to_words = _as_row_sums(word, row, value, len(words.spellings))
    words_to_table = _as_row_sums(row, word, weighted, height)
    diagonal = value.new_zeros(height).index_add_(0, row, weighted * value)
    ridge = RIDGE * diagonal[:-1].mean()

    def multiply(table: Tensor) -> Tensor:
        bands = [words_to_table.of(table_to_words.of(band)) for band in table.split(_COLUMNS_AT_ONCE, 1)]
        return torch.cat(bands, 1) + ridge * table

    right_side = words_to_table.of(words.targets[words.target_of])
    solution = conjugate_gradients(multiply, right_side, diagonal + ridge, iterations)
    embedding.weight.copy_(solution[:-1])
    embedding.space.copy_(solution[-1])


def conjugate_gradients(
    multiply: Callable[[Tensor], Tensor], right_side: Tensor, diagonal: Tensor, iterations: Iterable[int]
) -> Tensor:
    """Approach the x with multiply(x) == right_side, each column by itself. The matrix's diagonal preconditions it."""
    solution = torch.zeros_like(right_side)
    residual = right_side.clone()
    direction = residual / diagonal[:, None]
    error = (residual * direction).sum(0)
    for _ in iterations:
        image = multiply(direction)
        length = error / (direction * image).sum(0).clamp(min=_TINY)
        solution += length * direction
        residual -= length * image
        scaled = residual / diagonal[:, None]
        previous = error
        error = (residual * scaled).sum(0)
        direction = scaled + error / previous.clamp(min=_TINY) * direction
    return solution


def _design_matrix(
    embedding: TrigramEmbedding, tokenizer: TrigramTokenizer, spellings: list[str]
) -> tuple[Tensor, Tensor, Tensor]:
    """What the embedding computes, as the entries (word, row, value) of a sparse matrix."""
    device = embedding.weight.device
    all_buckets, word_starts, _ = tokenizer.bucket_bags(spellings)
    buckets = torch.tensor(all_buckets, device=device)
    sizes = torch.tensor([*word_starts.tolist(), len(buckets)], device=device).diff()
    word_of_bucket = torch.repeat_interleave(sizes)
    scales = sizes[word_of_bucket] ** -SCALINGS[embedding.scaling]

    has_space = torch.tensor([split_space(spelling)[0] for spelling in spellings], device=device)
    spaced_words = has_space.nonzero().flatten()
    space_rows = torch.full_like(spaced_words, len(embedding.weight))
    return (
        torch.cat([word_of_bucket, spaced_words]),
        torch.cat([buckets, space_rows]),
        torch.cat([scales, scales.new_ones(len(spaced_words))]),
    )


def _as_row_sums(results: Tensor, rows: Tensor, values: Tensor, height: int) -> RowSums:
    """A sparse matrix of this height, from its entries in any order."""
    order = results.argsort(stable=True)
    return RowSums(rows[order], results.bincount(minlength=height), values[order])
