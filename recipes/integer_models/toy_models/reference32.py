"""What a brainfuck model must compute, to the last bit, in plain Python."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from toy_models import arithmetic32 as rules
from toy_models.arithmetic32 import ERROR_BITS, FACTOR_BITS, GRADIENT_BITS
from toy_models.design32 import LINE_END, LONGEST_LINE, Design
from toy_models.fixed_point import Ints
from toy_models.models import examples
from toy_models.network import Arrays

BATCH = 1 << rules.BATCH_BITS


class Reference:
    """The model that `design` describes, with its first weights."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.network = design.model.network
        self.weights = design.initial_weights()
        self.velocities = {name: np.zeros_like(array) for name, array in self.weights.items()}
        widths = self.network.table_widths(len(design.alphabet))
        self._rows = {name: design.rows(width) for name, width in widths.items()}

    def train(self, text: bytes) -> Iterator[str]:
        """Learn from `text` in its order, and yield each step's loss line. Letters short of a step are left over."""
        contexts, targets = self._examples(text)
        for step in range(len(targets) // BATCH):
            batch = slice(step * BATCH, (step + 1) * BATCH)
            steps = self.forward(contexts[batch])
            rate = max(1, rules.FIRST_RATE - step // self.design.steps_at_each_rate)
            self._update(self.gradients(steps, contexts[batch], targets[batch]), rate)
            losses = steps["log_total"] - steps["scores"][np.arange(BATCH), targets[batch]]
            mean = rules.TO_MEAN_LOSS(losses.sum(keepdims=True))
            yield f"loss {max(0, rules.TO_THOUSANDTHS(mean * 1000)[0])}\n"

    def loss(self, text: bytes) -> float:
        """The cross-entropy of the scores on `text`, in nats per letter. Only this measurement uses floating point."""
        contexts, targets = self._examples(text)
        total = 0.0
        for start in range(0, len(targets), 1024):
            batch = slice(start, start + 1024)
            scores = self.forward(contexts[batch])["scores"] / (1 << rules.SUM_BITS)
            total += np.logaddexp.reduce(scores, axis=1).sum()
            total -= np.take_along_axis(scores, targets[batch, None], axis=1).sum()
        return total / len(targets)

    def write(self) -> str:
        """The lines that the child writes."""
        reads_lines = self.design.model.reads_lines
        draws = _draws(self.design.first_random_state)
        context = [LINE_END] * self.network.window
        text = ""
        for _ in range(self.design.lines_to_write):
            if reads_lines:
                context = [LINE_END] * self.network.window
            for column in count():
                probabilities = self.forward(np.array([context]))["probabilities"][0]
                if reads_lines and column == 0:
                    probabilities[LINE_END] = 0
                chosen = _choose(probabilities, next(draws))
                symbol = chosen if column < LONGEST_LINE else LINE_END
                text += self.design.alphabet[symbol]
                context = [*context[1:], symbol]
                if symbol == LINE_END:
                    break
        return text

    def forward(self, contexts: Ints) -> Arrays:
        """From [batch, window] symbols to "scores" and "probabilities", [batch, symbols], and the steps on the way."""
        steps: Arrays = {}
        total = self.weights["bias"]
        for back in range(1, self.network.recent + 1):
            total = total + self._look_up(f"recent_{back}", contexts[:, -back])
        total = total << FACTOR_BITS
        if self.network.span:
            steps = self._attend(contexts[:, -self.network.span :])
            total += np.einsum("bs,bsu->bu", steps["attention"], steps["values"])
        if self.network.units:
            steps["hidden"] = rules.HIDDEN(rules.TANH(total))
            steps["slopes"] = rules.SLOPE(rules.TANH_SLOPE(total))
            total = steps["hidden"] @ self.weights["output"] + (self.weights["output_bias"] << FACTOR_BITS)
        probabilities, log_total = rules.SYMBOL_SOFTMAX(total)
        return steps | {"scores": total, "probabilities": probabilities, "log_total": log_total}

    def gradients(self, steps: Arrays, contexts: Ints, targets: Ints) -> Arrays:
        """Of the cross-entropy of `targets` summed over the batch, in GRADIENT_BITS. `steps` are from `forward`."""
        gradients: Arrays = {}
        symbol_errors = rules.shares_of(steps["probabilities"])
        # Their own total, which is only near 1: errors that sum to 0 keep the scores from drifting.
        symbol_errors[np.arange(len(targets)), targets] -= symbol_errors.sum(1)
        if self.network.units:
            rules.SYMBOL_ERROR(symbol_errors)
            gradients["output"] = steps["hidden"].T @ symbol_errors << GRADIENT_BITS - 2 * FACTOR_BITS
            gradients["output_bias"] = symbol_errors.sum(0) << GRADIENT_BITS - FACTOR_BITS
            errors = rules.TO_UNIT_ERROR(symbol_errors @ self.weights["output"].T * steps["slopes"])
        else:
            errors = symbol_errors << ERROR_BITS - FACTOR_BITS
        of_total = errors << GRADIENT_BITS - ERROR_BITS
        gradients["bias"] = of_total.sum(0)
        for back in range(1, self.network.recent + 1):
            gradients[f"recent_{back}"] = self._sum_by_row(f"recent_{back}", contexts[:, -back], of_total)
        if self.network.span:
            gradients |= self._attention_gradients(steps, contexts[:, -self.network.span :], errors)
        return gradients

    def _attend(self, contexts: Ints) -> Arrays:
        fine_query = self._look_up("query", contexts[:, -1]) + self.weights["query_bias"]
        query = rules.QUERY(rules.TO_QUERY(fine_query))
        keys = self._look_up("key", contexts) + self.weights["key_place"]
        values = self._look_up("value", contexts) + self.weights["value_place"]
        probabilities, _ = rules.PLACE_SOFTMAX(np.einsum("bh,bsh->bs", query, keys))
        attention = rules.SHARE(rules.shares_of(probabilities))
        return {"query": query, "keys": keys, "values": values, "attention": attention}

    def _attention_gradients(self, steps: Arrays, contexts: Ints, errors: Ints) -> Arrays:
        attention = steps["attention"]
        of_values = attention[..., None] * errors[:, None]
        of_attention = rules.TO_SHARE_ERROR(np.einsum("bu,bsu->bs", rules.UNIT_ERROR(errors), steps["values"]))
        mean = rules.TO_MEAN_ERROR((attention * of_attention).sum(1, keepdims=True))
        of_scores = rules.SCORE_ERROR(rules.TO_SCORE_ERROR(attention * (of_attention - mean)))
        of_query = rules.TO_QUERY_GRADIENT(np.einsum("bs,bsh->bh", of_scores, steps["keys"]))
        of_keys = of_scores[..., None] * steps["query"][:, None]
        return {
            "query": self._sum_by_row("query", contexts[:, -1], of_query),
            "key": self._sum_by_row("key", contexts, of_keys),
            "value": self._sum_by_row("value", contexts, of_values),
            "query_bias": of_query.sum(0),
            "key_place": of_keys.sum(0),
            "value_place": of_values.sum(0),
        }

    def _update(self, gradients: Arrays, rate: int) -> None:
        """The velocity loses just what moves its weight, so a change too small for this step waits for a later one."""
        to_update = self.design.to_update
        for name, velocity in self.velocities.items():
            velocity += rate * gradients[name]
            change = to_update(velocity)
            self.weights[name] -= change
            velocity -= change << to_update.bits - rules.MOMENTUM_BITS

    def _look_up(self, name: str, symbols: Ints) -> Ints:
        by_symbol = np.take_along_axis(self.weights[name], self._rows[name], axis=0)
        return by_symbol[symbols]

    def _sum_by_row(self, name: str, symbols: Ints, vectors: Ints) -> Ints:
        sums = np.zeros_like(self.weights[name])
        width = sums.shape[1]
        places = self._rows[name][symbols] * width + np.arange(width)
        np.add.at(sums.reshape(-1), places.ravel(), vectors.ravel())
        return sums

    def _examples(self, text: bytes) -> tuple[Ints, Ints]:
        # One line end more, dropped again below, since `examples` takes no empty text.
        contexts, targets = examples(letters_of(self.design, text) + "\n", self.design.alphabet, self.design.model)
        return contexts[:-1], targets[:-1]


def letters_of(design: Design, text: bytes) -> str:
    """The letters that a program of `design` learns when it is fed `text`."""
    symbol_of_byte = design.symbol_of_byte
    symbols = [LINE_END]
    for byte in text.partition(b"\0")[0]:  # a program cannot tell a zero byte from the end
        symbol = symbol_of_byte.get(byte)
        is_blank_line = design.model.reads_lines and symbol == symbols[-1] == LINE_END
        if symbol is not None and not is_blank_line:
            symbols.append(symbol)
    alphabet = design.alphabet
    return "".join(alphabet[symbol] for symbol in symbols[1:])


def _draws(state: int) -> Iterator[int]:
    """Random numbers of DRAW_BITS bits: the top of each state."""
    while True:
        state = (state * rules.RANDOM_MULTIPLIER + 1) % (1 << rules.CELL_BITS)
        yield state >> rules.TO_DRAW.bits


def _choose(probabilities: Ints, draw: int) -> int:
    threshold = rules.TO_THRESHOLD(draw * probabilities.sum(keepdims=True) - (1 << rules.DRAW_BITS - 1))
    return int((probabilities[:-1].cumsum() <= threshold).sum())
