"""Finding tokens whose rows training has hardly touched, after Land and Bartolo, "Fishing for Magikarp" (2024).

A token that never occurs in training is only ever pushed away from the hidden states. So the output rows of all such
tokens end up alike. The nearest rows to theirs are the suspects, and a causal model is then asked to repeat each one.
"""

import inspect
from typing import NamedTuple

import torch
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.audit.vocabulary import Vocabulary

_SUSPECTS = 256
_CONTROLS = 32  # ordinary tokens, which show that the model can repeat at all
_REPETITIONS = 4
_BATCH_SIZE = 32
_UNLIKELY = 0.01
_LIKELY = 0.2
_NEAR = 0.1  # as a share of the median token's distance


class Prompt(NamedTuple):
    """The ids around a token that the model is to repeat."""

    start: list[int]
    cue: list[int]  # before each repetition


class Undertrained(NamedTuple):
    tokens: list[str]
    evidence: str  # for the first of them


@torch.no_grad()
def find_undertrained_tokens(model: PreTrainedModel, vocabulary: Vocabulary, prompt: Prompt) -> Undertrained | None:
    rows = (model.get_output_embeddings() or model.get_input_embeddings()).weight.float()
    # Single bytes are in a vocabulary to make it complete, and nobody expects all of them to be trained.
    tokens = [t for t, text in vocabulary.texts.items() if len(text.encode()) > 1 and vocabulary.ids[t] < len(rows)]
    if not tokens:
        return None
    ids = torch.tensor([vocabulary.ids[token] for token in tokens], device=rows.device)
    unused = [id_ for token in _list_unused_tokens(vocabulary) if (id_ := vocabulary.ids[token]) < len(rows)]
    # Where no token is known to be unused, the mean row serves: trained rows have moved away from it.
    centre = rows[unused].mean(0) if unused else rows.mean(0)
    distances = 1 - torch.nn.functional.normalize(rows[ids], dim=1) @ torch.nn.functional.normalize(centre, dim=0)
    order = distances.argsort()
    suspects, controls = order[:_SUSPECTS], order[len(order) // 2 :][:_CONTROLS]

    is_causal = model.can_generate() and not model.config.is_encoder_decoder
    if is_causal and all(id_ < len(rows) for id_ in prompt.start + prompt.cue):
        usual = _measure_repeating(model, prompt, ids[controls]).median()
        if usual > _LIKELY:
            chances = _measure_repeating(model, prompt, ids[suspects])
            failed = chances < _UNLIKELY
            if not failed.any():
                return None
            evidence = (
                f"after {_REPETITIONS} lines that end in it, the model gives it a probability of "
                f"{chances[failed][0]:.1g} at the end of the next. An ordinary token gets {usual:.2f}."
            )
            return Undertrained([tokens[index] for index in suspects[failed]], evidence)

    near = [index for index in order[distances[order] < _NEAR * distances.median()] if ids[index] not in unused]
    if not unused or not near:
        return None
    evidence = (
        f"its row has a cosine distance of {distances[near[0]]:.3f} from those of tokens that no text gives. "
        f"An ordinary token's is {distances.median():.2f}."
    )
    return Undertrained([tokens[index] for index in near], evidence)


def _list_unused_tokens(vocabulary: Vocabulary) -> list[str]:
    """List the tokens that no training text can have held: bytes outside UTF-8, and placeholders such as BERT's."""
    placeholders = [token for token in vocabulary.ids if token.startswith(("[unused", "<unused"))]
    return vocabulary.list_impossible_bytes() + placeholders


def _measure_repeating(model: PreTrainedModel, prompt: Prompt, ids: torch.Tensor) -> torch.Tensor:
    """Return the probability of each token after a cue that it has followed several times already."""
    start, cue = prompt
    prompts = torch.tensor([start + [*cue, id_] * _REPETITIONS + cue for id_ in ids.tolist()], device=model.device)
    options = {"logits_to_keep": 1} if "logits_to_keep" in inspect.signature(model.forward).parameters else {}
    was_training = model.training
    model.eval()
    try:
        chances = [
            model(batch, **options).logits[:, -1].float().softmax(-1).gather(1, batch[:, len(start + cue), None])
            for batch in prompts.split(_BATCH_SIZE)
        ]
    finally:
        model.train(was_training)
    return torch.cat(chances).squeeze(1).to(ids.device)
