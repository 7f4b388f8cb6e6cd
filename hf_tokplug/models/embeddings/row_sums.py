"""Sums of a matrix's rows, with a backward pass that is as cheap as the forward one.

On a CPU, torch's own backward passes fill the gradient with zeros and then add to it a row at a time. But the gradient
of sums of rows is again sums of rows, so `embedding_bag` can write each row of it once.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import FunctionCtx

_FRESH_PAGES_FROM = 32 << 20  # bytes: malloc reuses smaller blocks, and gets larger ones anew from the system


class RowSums(NamedTuple):
    """A sparse matrix: result `i` adds up the next `sizes[i]` of `rows`, each times its weight.

    >>> sums = RowSums(rows=torch.tensor([0, 2, 2]), sizes=torch.tensor([2, 1]))
    >>> sums.of(torch.tensor([[1.0], [10.0], [100.0]])).tolist()
    [[101.0], [100.0]]
    """

    rows: Tensor  # [terms]
    sizes: Tensor  # [results]
    weights: Tensor | None = None  # [terms]

    def of(self, matrix: Tensor) -> Tensor:
        """Multiply with a [rows, width] matrix, which gives [results, width]."""
        return _Product.apply(matrix, *self) if _takes_our_backward(matrix) else self._add_up(matrix)

    def transposed(self, num_rows: int) -> "RowSums":
        """List, for each of a matrix's `num_rows` rows, the results that it goes into."""
        order = self.rows.argsort(stable=True)
        result_of_term = torch.repeat_interleave(self.sizes, output_size=len(self.rows))
        weights = None if self.weights is None else self.weights[order]
        return RowSums(result_of_term[order], self.rows.bincount(minlength=num_rows), weights)

    def _add_up(self, matrix: Tensor) -> Tensor:
        starts = self.sizes.cumsum(0) - self.sizes
        weights = None if self.weights is None else self.weights.to(matrix.dtype)
        matrix = matrix.contiguous()  # torch's vectorised kernel takes only a contiguous matrix
        return nn.functional.embedding_bag(self.rows, matrix, starts, mode="sum", per_sample_weights=weights)


def look_up(matrix: Tensor, rows: Tensor) -> Tensor:
    """Give `matrix[rows]` for flat rows."""
    if not _takes_our_backward(matrix):
        return nn.functional.embedding(rows, matrix)
    result_bytes = len(rows) * matrix.shape[1] * matrix.itemsize
    product = _LargeLookUp if result_bytes >= _FRESH_PAGES_FROM else _Product
    return product.apply(matrix, *RowSums(rows, torch.ones_like(rows)))


def _takes_our_backward(matrix: Tensor) -> bool:
    """Use our backward pass only on a CPU. A GPU's own shares a frequent row between threads, which ours would not."""
    return matrix.is_cpu and matrix.requires_grad and torch.is_grad_enabled()


class _Product(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(matrix: Tensor, rows: Tensor, sizes: Tensor, weights: Tensor | None) -> Tensor:
        # Detached, or the kernel would also prepare for its own backward pass.
        return RowSums(rows, sizes, weights)._add_up(matrix.detach())

    @staticmethod
    def setup_context(ctx: FunctionCtx, inputs: tuple[Tensor, Tensor, Tensor, Tensor | None], output: Tensor) -> None:
        dense, *sparse = inputs
        ctx.num_rows = len(dense)
        ctx.save_for_backward(*sparse)

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return RowSums(*ctx.saved_tensors).transposed(ctx.num_rows).of(gradient), None, None, None


class _LargeLookUp(_Product):
    """Looks rows up into memory from NumPy, which asks Linux for huge pages where torch does not.

    For a large result, the page faults would otherwise cost more than filling it.
    """

    @staticmethod
    def forward(matrix: Tensor, rows: Tensor, sizes: Tensor, weights: Tensor | None) -> Tensor:
        memory = np.empty((len(rows), matrix.shape[1]), dtype=f"int{8 * matrix.itemsize}")  # NumPy has no bfloat16
        result = torch.from_numpy(memory).view(matrix.dtype)
        return torch.index_select(matrix, 0, rows, out=result)
