"""The four models, and the examples that a text gives them."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from toy_models.fixed_point import ONE, Ints
from toy_models.network import Network


class Model(NamedTuple):
    """A network, its schedule, and whether it reads each line apart from the lines before it."""

    network: Network
    steps: int
    rate: int  # at the first step, in 16,384ths; it falls to 0
    reads_lines: bool = True


MODELS = {
    "bigram": Model(Network(recent=1), steps=902, rate=ONE),
    "three-letter": Model(Network(recent=3, units=64), steps=6018, rate=ONE // 8),
    "attention": Model(Network(recent=3, units=64, span=8), steps=6018, rate=ONE // 8),
    "shakespeare": Model(Network(recent=4, units=128, span=16), steps=20_000, rate=ONE // 8, reads_lines=False),
}


def split(text: str, by_lines: bool) -> tuple[str, str]:
    """The text to train on and the text to hold out: every tenth line if `by_lines`, or else the last tenth."""
    if not by_lines:
        return text[: len(text) * 9 // 10], text[len(text) * 9 // 10 :]
    lines = [f"{line}\n" for line in text.split("\n") if line]
    return "".join(line for number, line in enumerate(lines, start=1) if number % 10), "".join(lines[9::10])


def examples(text: str, alphabet: str, model: Model) -> tuple[Ints, Ints]:
    """[characters, window] contexts, and the [characters] symbols that follow them."""
    window, line_end = model.network.window, alphabet.index("\n")
    symbols = np.array([alphabet.index(character) for character in "\n" * window + text], dtype=np.int64)
    contexts = sliding_window_view(symbols[:-1], window)
    if model.reads_lines:
        is_of_earlier_line = np.logical_or.accumulate(contexts[:, ::-1] == line_end, axis=1)[:, ::-1]
        contexts = np.where(is_of_earlier_line, line_end, contexts)
    return contexts, symbols[window:]
