"""What an extension did to a model's outputs, on passages that its rows were not trained on."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import torch
from torch.nn.functional import cosine_similarity
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.extending.learner import Learner, surprise_of
from hf_tokplug.adapting.extending.passages import Passage
from hf_tokplug.adapting.stock.states import evaluating

_AT_ONCE = 4
_Item = TypeVar("_Item")


def bits_per_byte(
    model: PreTrainedModel, rows: list[list[int]], passages: list[Passage], start_id: int | None
) -> float:
    """A causal model's loss on these passages, whose ids the rows hold."""
    with evaluating(model):
        parts = _in_parts(sorted(rows, key=len))  # rows of like length need little padding
        nats = sum(float(surprise_of(model, part, start_id)) for part in parts)
    byte_count = sum(len(passage.text.encode()) for passage in passages)
    return nats / math.log(2) / byte_count


@torch.no_grad()
def cosine_to_old_states(learner: Learner, passages: list[Passage]) -> float:
    """The mean over the new tokens. What all states share is taken out first, since it makes any two look alike."""
    states = [learner.states(part) for part in _in_parts(passages)]
    new = torch.cat([of_new_ids for of_new_ids, _ in states])
    old = torch.cat([of_old_ids for _, of_old_ids in states])
    centre = old.mean(0)
    return float(cosine_similarity(new - centre, old - centre).mean())


def _in_parts(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))
