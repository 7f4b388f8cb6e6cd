"""Small next-character models in whole numbers: their weights, their predictions and their gradients."""

from dataclasses import dataclass

import numpy as np

from toy_models.fixed_point import BITS, FINE_BITS, FINE_ONE, ONE, Ints, shift, softmax, tanh

HEAD_SIZE = 16
_SCORE_BITS = 2  # attention scores are divided by 4, the root of HEAD_SIZE

Arrays = dict[str, Ints]


@dataclass(frozen=True)
class Network:
    """The rows of the last `recent` characters are summed, and feed `units` tanh units, or are the logits if 0.

    With a `span`, one attention head adds to that sum: the last character asks, and the last `span` answer.
    """

    recent: int
    units: int = 0
    span: int = 0

    @property
    def window(self) -> int:
        return max(self.recent, self.span)

    def table_widths(self, symbols: int) -> dict[str, int]:
        """The tables with a row for each character. These are what a tokenizer hashes."""
        widths = {f"recent_{back}": self.units or symbols for back in range(1, self.recent + 1)}
        return widths | ({"query": HEAD_SIZE, "key": HEAD_SIZE, "value": self.units} if self.span else {})

    def other_shapes(self, symbols: int) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {"bias": (self.units or symbols,)}
        if self.units:
            shapes |= {"output": (self.units, symbols), "output_bias": (symbols,)}
        if self.span:
            shapes |= {"query_bias": (HEAD_SIZE,)}
            shapes |= {"key_place": (self.span, HEAD_SIZE), "value_place": (self.span, self.units)}
        return shapes

    def forward(self, weights: Arrays, contexts: Ints) -> Arrays:
        """From [batch, window] symbols to "probabilities", [batch, symbols], and the steps on the way."""
        steps: Arrays = {}
        total = weights["bias"].copy()
        for back in range(1, self.recent + 1):
            total = total + weights[f"recent_{back}"][contexts[:, -back]]
        if self.span:
            query = weights["query"][contexts[:, -1]] + weights["query_bias"]  # [batch, head]
            keys = weights["key"][contexts[:, -self.span :]] + weights["key_place"]  # [batch, span, head]
            values = weights["value"][contexts[:, -self.span :]] + weights["value_place"]  # [batch, span, units]
            attention = softmax(shift(np.einsum("bh,bsh->bs", query, keys), BITS + _SCORE_BITS))
            total += shift(np.einsum("bs,bsu->bu", attention, values), FINE_BITS)
            steps |= {"query": query, "keys": keys, "values": values, "attention": attention}
        if self.units:
            steps["hidden"] = tanh(total)
            total = shift(steps["hidden"] @ weights["output"], BITS) + weights["output_bias"]
        return steps | {"probabilities": softmax(total)}

    def gradients(self, weights: Arrays, contexts: Ints, targets: Ints) -> Arrays:
        """Of the cross-entropy summed over the batch, in FINE_BITS."""
        steps = self.forward(weights, contexts)
        gradients: Arrays = {}
        symbols = steps["probabilities"].shape[1]
        error = steps["probabilities"] - FINE_ONE * (targets[:, None] == np.arange(symbols))
        if self.units:
            hidden = steps["hidden"]
            gradients |= {"output": shift(hidden.T @ error, BITS), "output_bias": error.sum(0)}
            error = shift(shift(error @ weights["output"].T, BITS) * (ONE - shift(hidden * hidden, BITS)), BITS)
        gradients["bias"] = error.sum(0)
        for back in range(1, self.recent + 1):
            gradients[f"recent_{back}"] = _sum_by_symbol(error, contexts[:, -back], symbols)
        if self.span:
            gradients |= _attention_gradients(steps, error, contexts[:, -self.span :], symbols)
        return gradients


def _attention_gradients(steps: Arrays, error: Ints, contexts: Ints, symbols: int) -> Arrays:
    attention = steps["attention"]
    of_values = shift(attention[..., None] * error[:, None], FINE_BITS)
    of_attention = shift(np.einsum("bu,bsu->bs", error, steps["values"]), BITS)
    expected = shift((attention * of_attention).sum(1, keepdims=True), FINE_BITS)
    of_scores = shift(attention * (of_attention - expected), FINE_BITS + _SCORE_BITS)
    of_query = shift(np.einsum("bs,bsh->bh", of_scores, steps["keys"]), BITS)
    of_keys = shift(of_scores[..., None] * steps["query"][:, None], BITS)
    return {
        "query": _sum_by_symbol(of_query, contexts[:, -1], symbols),
        "key": _sum_by_symbol(of_keys, contexts, symbols),
        "value": _sum_by_symbol(of_values, contexts, symbols),
        "query_bias": of_query.sum(0),
        "key_place": of_keys.sum(0),
        "value_place": of_values.sum(0),
    }


def _sum_by_symbol(rows: Ints, symbol_of_row: Ints, symbols: int) -> Ints:
    """[..., width] to [symbols, width]."""
    width = rows.shape[-1]
    sums = np.zeros(symbols * width, dtype=np.int64)
    np.add.at(sums, (symbol_of_row[..., None] * width + np.arange(width)).ravel(), rows.ravel())
    return sums.reshape(symbols, width)
