"""Sums of a table's rows, with a backward pass that is as cheap as the forward one.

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

    def of(self, table: Tensor) -> Tensor:
        """[height, width] to [results, width]."""
        return _Product.apply(table, *self) if _takes_our_backward(table) else self._add_up(table)

    def transposed(self, height: int) -> "RowSums":
        """For each row of a table of this height, the results that it goes into."""
        order = self.rows.argsort(stable=True)
        result_of_term = torch.repeat_interleave(self.sizes, output_size=len(self.rows))
        weights = None if self.weights is None else self.weights[order]
        return RowSums(result_of_term[order], self.rows.bincount(minlength=height), weights)

    def _add_up(self, table: Tensor) -> Tensor:
        starts = self.sizes.cumsum(0) - self.sizes
        weights = None if self.weights is None else self.weights.to(table.dtype)
        table = table.contiguous()  # only that gets the vectorised kernel
        return nn.functional.embedding_bag(self.rows, table, starts, mode="sum", per_sample_weights=weights)


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, for flat rows."""
    if not _takes_our_backward(table):
        return nn.functional.embedding(rows, table)
    result_bytes = len(rows) * table.shape[1] * table.itemsize
    product = _LargeLookUp if result_bytes >= _FRESH_PAGES_FROM else _Product
    return product.apply(table, *RowSums(rows, torch.ones_like(rows)))


def _takes_our_backward(table: Tensor) -> bool:
    """A GPU's own backward pass shares a frequent row between threads, which ours would not."""
    return table.is_cpu and table.requires_grad and torch.is_grad_enabled()


class _Product(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(table: Tensor, rows: Tensor, sizes: Tensor, weights: Tensor | None) -> Tensor:
        # Detached, or the kernel would also prepare for its own backward pass.
        return RowSums(rows, sizes, weights)._add_up(table.detach())

    @staticmethod
    def setup_context(ctx: FunctionCtx, inputs: tuple[Tensor, Tensor, Tensor, Tensor | None], output: Tensor) -> None:
        table, *matrix = inputs
        ctx.height = len(table)
        ctx.save_for_backward(*matrix)

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return RowSums(*ctx.saved_tensors).transposed(ctx.height).of(gradient), None, None, None


class _LargeLookUp(_Product):
    """Page faults cost more than filling a large result. NumPy asks Linux for huge pages, and torch does not."""

    @staticmethod
    def forward(table: Tensor, rows: Tensor, sizes: Tensor, weights: Tensor | None) -> Tensor:
        memory = np.empty((len(rows), table.shape[1]), dtype=f"int{8 * table.itemsize}")  # NumPy has no bfloat16
        result = torch.from_numpy(memory).view(table.dtype)
        return torch.index_select(table, 0, rows, out=result)
