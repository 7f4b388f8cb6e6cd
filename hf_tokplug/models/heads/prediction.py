"""From hidden states to scores over token ids, with no table that is tied to a vocabulary."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, linear, logsigmoid

from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.models.embeddings.bags import Bags

_NEVER = -1e4


class BucketScores(nn.Module):
    """A score for each bucket, and a last one for the space. A word's score is made from those of its buckets.

    It is no `nn.Linear`, or LoRA would put a layer in its place that cannot score words.
    """

    def __init__(self, hidden_size: int, num_buckets: int, multi_label: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(num_buckets + 1, hidden_size))
        self.bias = nn.Parameter(torch.empty(num_buckets + 1))
        self.multi_label = multi_label
        if multi_label:
            # This loss never scores whole ids, so nothing else would keep the unused reserved ones down.
            self.has_been_target = nn.Buffer(torch.zeros(RESERVED_IDS, dtype=torch.bool))

    def forward(self, states: Tensor, words: Bags | None = None) -> Tensor:
        """[..., hidden] to a score for each of the words, or without words for each bucket.

        Both are one method because offloaded weights are in memory only during a call of the module.
        """
        if words is None:
            return linear(states, self.weight, self.bias)
        flat = states.flatten(0, -2)
        if self.multi_label:
            logits = self._mean_log_probabilities(linear(flat, self.weight, self.bias), words)
        elif len(flat) < flat.shape[1]:  # the same product as below, in the order that is cheaper for few states
            logits = _add_up(words, linear(flat, self.weight, self.bias).T).T
        else:
            word_weights = _add_up(words, self.weight)
            word_biases = _add_up(words, self.bias[:, None])[:, 0]
            logits = linear(flat, word_weights, word_biases)
        return logits.unflatten(0, states.shape[:-1])

    def _mean_log_probabilities(self, scores: Tensor, words: Bags) -> Tensor:
        """A word's rarest buckets are about as likely as the word, so this mean is near its log-probability."""
        of_buckets = words.sum(logsigmoid(scores.T), "mean")  # [words, states]
        space = scores[:, -1]
        of_space = torch.where(words.after_space[:, None], logsigmoid(space), logsigmoid(-space))
        logits = (of_buckets + of_space).T
        is_unused = nn.functional.pad(~self.has_been_target, (0, logits.shape[1] - RESERVED_IDS))
        return logits.masked_fill(is_unused, _NEVER)

    def note_targets(self, ids: Tensor) -> None:
        """Remember which reserved ids training has asked for."""
        if torch.is_grad_enabled():
            self.has_been_target[ids[ids < RESERVED_IDS]] = True

    def multi_label_loss(self, states: Tensor, bags: Bags, wanted: Tensor) -> Tensor:
        """T-FREE's loss, summed: whether each bucket is in the word, for the `wanted` words of `bags`, one a state."""
        scores = self(states).float()
        state_of_word = wanted.cumsum(0) - 1
        word_of_bucket = bags.words
        is_wanted = wanted[word_of_bucket]
        targets = torch.zeros_like(scores)
        targets[state_of_word[word_of_bucket[is_wanted]], bags.buckets[is_wanted]] = 1
        targets[:, -1] = bags.after_space[wanted]
        return binary_cross_entropy_with_logits(scores, targets, reduction="sum")


class NoOutputTable(nn.Module):
    """What a model with packed ids gives a library that asks for its output table, to compute the logits itself."""

    def __getattr__(self, name: str) -> Tensor | nn.Module:
        if name == "weight":
            raise _PackedIdsError(
                "This library computes the logits itself, and a packed id may have none. "
                'Make the tokenizer with spelling="bytes".'
            )
        return super().__getattr__(name)


class _PackedIdsError(ValueError, AttributeError):
    """Also an AttributeError, so that code which only asks `hasattr` goes on."""


def _add_up(bags: Bags, by_bucket: Tensor) -> Tensor:
    """[buckets + 1, width] to [words, width]. The root keeps long and short words at one scale."""
    return bags.sum(by_bucket, "sqrt") + bags.after_space[:, None] * by_bucket[-1]
