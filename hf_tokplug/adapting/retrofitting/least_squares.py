"""The first table: a weighted ridge regression of each word's bag of rows onto its teacher vector.

Conjugate gradients need only sums over bags, so time and memory do not grow with the square of the number of rows.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from hf_tokplug.adapting.retrofitting.words import Words
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.modeling.bags import SCALINGS
from hf_tokplug.modeling.embeddings import TrigramEmbedding

ITERATIONS = 30
RIDGE = 1e-3  # as a share of the weight that the average row carries
_TINY = 1e-30


def fit_table(
    embedding: TrigramEmbedding, tokenizer: TrigramTokenizer, words: Words, iterations: Iterable[int]
) -> None:
    """Set `embedding.weight` and `embedding.space`. The space vector is solved for as one more row."""
    word, row, value = _design_matrix(embedding, tokenizer, words.spellings)
    rows, weighted = len(embedding.weight) + 1, value * words.weights[word]
    predict = _multiplier(word, row, value, len(words.spellings))
    gather = _multiplier(row, word, weighted, rows)
    diagonal = value.new_zeros(rows).index_add_(0, row, weighted * value)
    ridge = RIDGE * diagonal[:-1].mean()
    solution = conjugate_gradients(
        lambda table: gather(predict(table)) + ridge * table,
        gather(words.targets[words.target_of]),
        diagonal + ridge,
        iterations,
    )
    embedding.weight.copy_(solution[:-1])
    embedding.space.copy_(solution[-1])


def conjugate_gradients(
    multiply: Callable[[Tensor], Tensor], right_side: Tensor, diagonal: Tensor, iterations: Iterable[int]
) -> Tensor:
    """Approach the x with multiply(x) == right_side, each column by itself. The matrix's diagonal preconditions it."""
    solution, residual = torch.zeros_like(right_side), right_side.clone()
    direction = residual / diagonal[:, None]
    error = (residual * direction).sum(0)
    for _ in iterations:
        image = multiply(direction)
        length = error / (direction * image).sum(0).clamp(min=_TINY)
        solution += length * direction
        residual -= length * image
        scaled = residual / diagonal[:, None]
        previous, error = error, (residual * scaled).sum(0)
        direction = scaled + error / previous.clamp(min=_TINY) * direction
    return solution


def _design_matrix(
    embedding: TrigramEmbedding, tokenizer: TrigramTokenizer, spellings: list[str]
) -> tuple[Tensor, Tensor, Tensor]:
    """What the embedding computes, as the entries (word, row, value) of a sparse matrix."""
    device = embedding.weight.device
    buckets, offsets, _ = (torch.tensor(array, device=device) for array in tokenizer.bucket_bags(spellings))
    sizes = offsets.diff(append=offsets.new_tensor([len(buckets)]))
    word = torch.repeat_interleave(sizes)
    spaced = offsets.new_tensor([n for n, text in enumerate(spellings) if text[0] == " " and not text.isspace()])
    return (
        torch.cat([word, spaced]),
        torch.cat([buckets, torch.full_like(spaced, len(embedding.weight))]),
        torch.cat([sizes[word] ** -SCALINGS[embedding.scaling], torch.ones(len(spaced), device=device)]),
    )


def _multiplier(rows: Tensor, columns: Tensor, values: Tensor, height: int) -> Callable[[Tensor], Tensor]:
    """A sparse matrix times a dense one, as an `embedding_bag`, which is fast on every device."""
    order, counts = rows.argsort(stable=True), rows.bincount(minlength=height)
    columns, values, offsets = columns[order], values[order], counts.cumsum(0) - counts
    return lambda dense: nn.functional.embedding_bag(columns, dense, offsets, mode="sum", per_sample_weights=values)
