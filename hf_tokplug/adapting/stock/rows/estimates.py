"""Rows for new tokens that the texts never show, as most tokens of another model's vocabulary are.

The source's own tokens are the examples. Each is split in two, as if it were new, and a ridge regression learns to
predict its row from the rows of its pieces and from the states that the source has after reading them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.model import is_tied
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.stock.states import compute_early_states
from hf_tokplug.adapting.texts import batch_by_length
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

_ENOUGH_EXAMPLES = 12_000
_MIN_EXAMPLES = 100
_MAX_PIECES = 12  # that the source reads of a token, counted from its end
_BATCH_SIZE = 128
_LAYERS = (1, 4, 8, 10)
_PENALTY = 0.3  # for each example, on standardized features
# A regression pulls its predictions towards their mean, and the model then tells the tokens apart less well.
_STRETCH = 1.4
_SHARE_OF_FIRST_PIECE = 0.25  # in an output row, since the token can come only where its first piece can

Pieces = tuple[int, ...]


class Estimates(NamedTuple):
    """Both are [learned ids, width]."""

    input_rows: Tensor
    output_rows: Tensor


@torch.no_grad()
def estimate_rows(source: Source, change: VocabularyChange, progress: Progress) -> Estimates | None:
    """Estimate the rows of a causal model's new tokens. Return None if its vocabulary has too few examples."""
    examples = _split_own_tokens(source.vocabulary)
    if len(examples) < _MIN_EXAMPLES:
        return None
    new_pieces = [change.pieces[index] for index in change.learned_ids]
    all_pieces = [*examples.values(), *new_pieces]
    states = _read_pieces(source, all_pieces, progress)

    def predict(matrix: Tensor) -> Tensor:
        def describe(tokens: slice) -> Tensor:
            rows = (matrix[list(pieces)].float() for pieces in all_pieces[tokens])
            of_pieces = torch.stack([torch.cat([one[0], one[-1], one.mean(0)]) for one in rows])
            return torch.column_stack([of_pieces, states[tokens].to(of_pieces)])

        regression = _Ridge(describe(slice(len(examples))), matrix[list(examples)].float())
        starts = range(len(examples), len(all_pieces), _BATCH_SIZE)
        predicted = torch.cat([regression.predict(describe(slice(start, start + _BATCH_SIZE))) for start in starts])
        mean = predicted.mean(0)
        return mean + _STRETCH * (predicted - mean)

    inputs, outputs = source.teacher.get_input_embeddings().weight, source.teacher.get_output_embeddings().weight
    input_rows = predict(inputs)
    output_rows = input_rows if is_tied(source.teacher) else predict(outputs)
    first_rows = outputs[[first for first, *_ in new_pieces]].float()
    return Estimates(input_rows, output_rows.lerp(first_rows, _SHARE_OF_FIRST_PIECE))


def _split_own_tokens(vocabulary: Vocabulary) -> dict[int, Pieces]:
    """Split the rarer tokens, which are most like new ones, into their commonest halves. Low ids are common tokens."""
    ids = {token: index for token, index in vocabulary.ids.items() if token not in vocabulary.placeholders}
    in_order = sorted(ids, key=ids.__getitem__)
    rarer = in_order[len(in_order) // 2 :]
    examples: dict[int, Pieces] = {}
    for token in rarer[:: max(len(rarer) // _ENOUGH_EXAMPLES, 1)]:
        halves = ((token[:cut], token[cut:]) for cut in range(1, len(token)))
        if splits := [(ids[left], ids[right]) for left, right in halves if left in ids and right in ids]:
            examples[ids[token]] = min(splits, key=max)
    return examples


def _read_pieces(source: Source, all_pieces: Sequence[Pieces], progress: Progress) -> Tensor:
    """Compute the source's states in several layers after the pieces of each token, as [tokens, layers * width]."""
    # The states at a text's first position are unlike all others, so some token has to stand before the pieces. A line
    # end is more neutral than the start token, after which a chat model expects the name of a role.
    line_end = source.vocabulary.tokenizer.encode("\n", add_special_tokens=False).ids
    before = line_end[-1] if line_end else source.start_id or 0
    rows = [[before, *pieces[-min(_MAX_PIECES, source.max_length - 1) :]] for pieces in all_pieces]
    found: dict[int, Tensor] = {}
    batches = batch_by_length(range(len(rows)), lambda index: len(rows[index]), _BATCH_SIZE)
    for batch in progress.track(batches, "Estimating the rows of unseen tokens"):
        layers = compute_early_states(source.teacher, [rows[index] for index in batch], _LAYERS)
        last_positions = [len(rows[index]) - 1 for index in batch]
        states = torch.cat([layer[range(len(batch)), last_positions] for layer in layers], dim=1)
        found.update(zip(batch, states.half().cpu(), strict=True))
    return torch.stack([found[index] for index in range(len(rows))])


class _Ridge:
    """Ridge regression with an intercept, on standardized features."""

    def __init__(self, features: Tensor, targets: Tensor) -> None:
        self._mean = features.mean(0)
        self._spread = nn.functional.threshold(features.std(0), 1e-8, 1.0)  # a constant feature stays 0
        self._intercept = targets.mean(0)
        standardized = (features - self._mean) / self._spread
        moments = standardized.T @ standardized
        moments.diagonal().add_(_PENALTY * len(features))
        self._weights = torch.linalg.solve(moments, standardized.T @ (targets - self._intercept))

    def predict(self, features: Tensor) -> Tensor:
        return (features - self._mean) / self._spread @ self._weights + self._intercept
