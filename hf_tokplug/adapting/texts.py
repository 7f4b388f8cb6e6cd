"""The texts of an adaptation: those to learn from, those to judge on, and general English."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.corpus.reader import CorpusSource, read_corpus
from hf_tokplug.corpus.sampling import Reservoir

MAX_TEXTS = 100_000
MAX_HELD_OUT = 500
# Twenty model-written sentences of many kinds. They stand for what a model knew before, and are never learned from.
GENERAL_ENGLISH = Path(__file__).with_name("general_english.txt").read_text("utf-8").splitlines()
_Item = TypeVar("_Item")


class Texts(NamedTuple):
    """Distinct texts in random order. None is in both lists."""

    training: list[str]
    held_out: list[str]


def read_texts(source: CorpusSource) -> Iterator[str]:
    """Yield a corpus's texts in a form that Rust tokenizers accept."""
    return map(without_surrogates, read_corpus(source).texts())


def draw_sample(texts: Iterable[str], seed: int) -> list[str]:
    """Draw at most `MAX_TEXTS` texts in one pass, and shuffle them."""
    reservoir: Reservoir[str] = Reservoir(MAX_TEXTS, seed)
    for text in texts:
        reservoir.add(text)
    random.Random(seed).shuffle(reservoir.items)
    return reservoir.items


def hold_out(sample: list[str], eval_texts: CorpusSource | None, seed: int) -> Texts:
    """Set `eval_texts` aside for the report, or else a tenth of the sample. Of fewer than ten texts none is spared."""
    distinct = list(dict.fromkeys(sample))
    if eval_texts is None:
        held_out = distinct[: min(len(distinct) // 10, MAX_HELD_OUT)]
    else:
        held_out = list(dict.fromkeys(draw_sample(read_texts(eval_texts), seed)))
        if not held_out:
            raise ValueError("eval_texts holds no text. Leave it out to hold out some of the texts.")
    unseen = set(held_out)
    training = [text for text in distinct if text not in unseen]
    if not training:
        cause = "eval_texts holds all the texts" if distinct else "the corpus is empty"
        raise ValueError(f"Too little text: {cause}, so there is no text to learn from.")
    return Texts(training, held_out)


def batch_by_length(items: Iterable[_Item], length_of: Callable[[_Item], int], size: int) -> list[list[_Item]]:
    """Put items of like length together. In a random batch, most positions would be padding."""
    ordered = sorted(items, key=length_of)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def repeat_batches(
    items: Sequence[_Item], length_of: Callable[[_Item], int], size: int, generator: random.Random
) -> Iterator[list[_Item]]:
    """Yield batches without end, in a new random order on each pass over the items."""
    while True:
        batches = batch_by_length(generator.sample(items, len(items)), length_of, size)
        yield from generator.sample(batches, len(batches))
