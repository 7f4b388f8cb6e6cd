"""The output embeddings of a causal model's new tokens, fitted on final hidden states that are computed once.

With the states fixed, this is a multinomial logistic regression. A rare token has too few examples for a row of its
own, so the rows follow the chain rule, by which the source wrote the token's text: P(a b c) = P(a) P(b | a) P(c | a b).
A row starts as that of the token's first piece, and gets one correction for each prefix of its pieces: (), (a), (a b),
(a b c). Tokens that begin alike share those corrections, so a token that the texts never show gets some too.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

EVALUATIONS = 30  # of the loss, by L-BFGS
# The Gaussian prior on a correction, as its precision along each whitened direction of the states and for its bias.
PRECISION = 200.0
PRECISION_OF_ESTIMATES = 600.0  # which need less correction than a first piece's row
BIAS_PRECISION = 0.1
_SHRINKAGE = 10.0
_MIN_USES = 2  # of a prefix that gets a correction
_LOGITS_AT_ONCE = 2**22
_MAX_LOGITS = 10**8  # for the examples whose label is not a learned token
# The key of a correction that a token gets once for each piece after its first.
_EVERY_FURTHER_PIECE: tuple[int, ...] = (-1,)
_END = -2  # ends the key of the correction that an old token does not share with the new ones that it begins


class Examples(NamedTuple):
    """Predictions of a next token. The rows that are not learned matter only through their total."""

    states: Tensor  # [examples, width], as the head receives them
    labels: Tensor  # [examples]: the index of the next token among the learned rows, or -1 for any other token
    other_logits: Tensor  # [examples]: the logsumexp of the other tokens' logits
    weights: Tensor  # [examples]


def fit_output_rows(
    examples: Examples,
    other_states: Tensor,
    start_rows: Tensor,
    pieces: Sequence[tuple[int, ...]],
    finish_logits: Callable[[Tensor], Tensor],
    progress: Iterator[int],
    are_estimates: bool = False,
) -> Tensor:
    """Return the rows, [tokens, width], that make the examples likeliest under the prior.

    Args:
        examples: What to learn from.
        other_states: States on other text, where the corrections should stay small. There may be none.
        start_rows: Each token's row before any correction: that of its first piece, or an estimate.
        pieces: The source's ids for each token.
        finish_logits: What the model does to the products of states and these rows, such as adding a bias.
        progress: Counts up to `EVALUATIONS`.
        are_estimates: Whether the rows start from estimates.
    """
    to_features = _whiten(examples.states, other_states).to(start_rows.device)
    examples = _thin_out(examples, max(_MAX_LOGITS // len(pieces), 1000))
    prefixes = _Prefixes(pieces, examples.labels)
    precision = torch.full_like(to_features[0], PRECISION_OF_ESTIMATES if are_estimates else PRECISION)
    precision[0] = BIAS_PRECISION
    # The curvature of the loss grows with a prefix's uses. Dividing it out lets rare and common ones converge together.
    scale = (prefixes.uses[:, None] + precision).rsqrt()
    parameters = torch.zeros_like(scale, requires_grad=True)

    def build_rows() -> Tensor:
        return start_rows + prefixes.sum_by_token(parameters * scale) @ to_features.T

    def evaluate() -> Tensor:
        next(progress, None)
        parameters.grad = None
        rows = build_rows()
        loss, gradient = _compute_loss(examples, rows.detach(), finish_logits)
        penalty = (precision * (parameters * scale).square()).sum() / 2
        (penalty + (rows * gradient).sum()).backward()
        return loss + penalty.detach()

    torch.optim.LBFGS([parameters], max_iter=EVALUATIONS, max_eval=EVALUATIONS, line_search_fn="strong_wolfe").step(
        evaluate
    )
    deque(progress, maxlen=0)  # it may have converged early
    return build_rows().detach()


def _thin_out(examples: Examples, limit: int) -> Examples:
    """Keep about `limit` of the examples whose label is not learned, and let each stand for those that go.

    In a transplant they are most of the text, and each costs a logit for thousands of rows.
    """
    is_other = examples.labels < 0
    stride = max(round(int(is_other.sum()) / limit), 1)
    is_kept = ~is_other | (is_other.cumsum(0) % stride == 0)
    weighted = examples._replace(weights=torch.where(is_other, stride * examples.weights, examples.weights))
    return Examples(*(column[is_kept] for column in weighted))


def _whiten(states: Tensor, other_states: Tensor) -> Tensor:
    """Find the matrix, [width, 1 + width], that turns a state into a near-constant 1 and features of unit variance.

    Most heads have no bias. But all final states share a large component, along which a row can act as one.
    """
    states = states.cpu().double()
    mean = states.mean(0)
    moments = states.T @ states / len(states)
    identity = torch.eye(len(mean), dtype=torch.double)
    covariance = moments - mean.outer(mean)
    # Few examples leave many directions almost empty. Whitening would blow those up, and other text does use them.
    share = _SHRINKAGE * len(mean) / len(states)
    ridge = (share * covariance.diagonal().median() + 1e-12) * identity
    to_one = torch.linalg.solve(moments + ridge, mean)
    centring = identity - to_one.outer(mean)
    # A direction in which only other text varies would get a large gain, and new tokens would pop up in that text.
    others = other_states.cpu().double() @ centring
    variances, directions = torch.linalg.eigh(covariance + others.T @ others / max(len(others), 1) + ridge)
    return torch.column_stack([to_one, centring @ directions * variances.rsqrt()]).float()


class _Prefixes:
    """The prefixes that have a correction, and which of them each token adds up."""

    def __init__(self, pieces: Sequence[tuple[int, ...]], labels: Tensor) -> None:
        # The correction for a further piece is not extrapolated. Taken 63 times, as for a run of junk in GPT-2's
        # vocabulary, its noise would make that token the likeliest in some contexts.
        label_uses = Counter(labels[labels >= 0].tolist())
        longest = max([2, *(len(pieces[label]) for label, count in label_uses.items() if count >= _MIN_USES)])
        keys_by_token = [
            [
                *(ids[:length] for length in range(len(ids) + 1)),
                *([_EVERY_FURTHER_PIECE] * (min(len(ids), longest) - 1) or [(*ids, _END)]),
            ]
            for ids in pieces
        ]
        uses = Counter(key for label in label_uses.elements() for key in keys_by_token[label])
        keys = dict.fromkeys([(), _EVERY_FURTHER_PIECE, *(key for key in uses if uses[key] >= _MIN_USES)])
        index_of = {key: index for index, key in enumerate(keys)}
        bags = [[index_of[key] for key in token_keys if key in index_of] for token_keys in keys_by_token]
        self.uses = labels.new_tensor([uses[key] for key in keys])
        self._indices = labels.new_tensor([index for bag in bags for index in bag])
        self._offsets = labels.new_tensor([0, *accumulate(map(len, bags[:-1]))])

    def sum_by_token(self, corrections: Tensor) -> Tensor:
        return nn.functional.embedding_bag(self._indices, corrections, self._offsets, mode="sum")


def _compute_loss(examples: Examples, rows: Tensor, finish_logits: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    """Compute the summed negative log-likelihood and its gradient, a few examples at a time."""
    rows.requires_grad_()
    total = rows.new_zeros(())
    size = max(_LOGITS_AT_ONCE // len(rows), 256)
    for states, labels, other_logits, weights in zip(*(column.split(size) for column in examples), strict=True):
        logits = torch.column_stack([other_logits, finish_logits(states @ rows.T)])
        loss = weights @ nn.functional.cross_entropy(logits, labels + 1, reduction="none")
        loss.backward()
        total += loss.detach()
    return total, rows.grad
