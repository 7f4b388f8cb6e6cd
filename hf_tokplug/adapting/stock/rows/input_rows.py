"""The input embeddings of new tokens, distilled so that a model reads a token as the source read its pieces."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from operator import attrgetter

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.distillation import CHECK_BATCHES, distil
from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.model import count_rows
from hf_tokplug.adapting.stock.passages import BATCH_SIZE, Passage, align
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.stock.states import (
    IGNORED,
    Batch,
    compute_early_states,
    compute_logits,
    compute_states,
    sum_copying_loss,
    sum_next_token_loss,
)
from hf_tokplug.adapting.texts import repeat_batches

# Learning rates are shares of the standard deviation of the embeddings, which differs a hundredfold between models.
_RATE_FOR_READING = 0.12
_RATE_WITH_PREDICTION = 0.03
_READING_LAYERS = [10]  # by which a model has put a word's pieces together
_MASKED_SHARE = 0.15
_BETA1, _BETA2 = 0.9, 0.99


def guess_input_rows(source: Source, change: VocabularyChange) -> Tensor:
    """Give a causal model's new tokens rows to start from. The state after a token mostly follows its last piece."""
    old_rows = source.teacher.get_input_embeddings().weight
    rows = []
    for index in change.learned_ids:
        pieces = old_rows[list(change.pieces[index])].float()
        direction = nn.functional.normalize(pieces.mean(0) + pieces[-1], dim=0)
        rows.append(direction * pieces.norm(dim=1).mean())  # a mean is shorter than a row
    return torch.stack(rows)


def distil_reading(
    source: Source,
    student: PreTrainedModel,
    change: VocabularyChange,
    passages: list[Passage],
    steps: int,
    seed: int,
    progress: Progress,
) -> None:
    """Train the input rows of a causal model whose head has rows of its own. Only its first layers need to run."""
    targets: dict[str, Tensor] = {}  # by text, so that the teacher reads each passage once

    def compute_loss(batch: list[Passage]) -> Tensor:
        shares = align(batch, is_bidirectional=False).to(student.device)
        is_aligned = shares.any(-1)
        if any(passage.text not in targets for passage in batch):
            [old_states] = compute_early_states(source.teacher, [passage.old.ids for passage in batch], _READING_LAYERS)
            for passage, states, mask in zip(batch, shares @ old_states, is_aligned, strict=True):
                targets[passage.text] = states[mask].cpu()
        [new] = compute_early_states(student, [passage.new.ids for passage in batch], _READING_LAYERS)
        return _compare_states(new[is_aligned], torch.cat([targets[passage.text] for passage in batch]).to(new.device))

    with change_rows_by_hooks(student, change.learned_ids, with_head=False) as changes:
        _train(changes, _RATE_FOR_READING, compute_loss, passages, steps, seed, progress)


def distil_reading_and_prediction(
    source: Source,
    student: PreTrainedModel,
    change: VocabularyChange,
    passages: list[Passage],
    steps: int,
    seed: int,
    progress: Progress,
) -> None:
    """Train the new rows of any other model through all its layers. A language head also learns to predict them."""
    mask_id = change.new_ids.get(source.tokenizer.mask_token_id, source.tokenizer.mask_token_id)
    is_masked = type(student) is transformers.MODEL_FOR_MASKED_LM_MAPPING.get(type(student.config), None)

    def compute_loss(batch: list[Passage]) -> Tensor:
        old = Batch.of([passage.old.ids for passage in batch], student.device)
        new = Batch.of([passage.new.ids for passage in batch], student.device)
        shares = align(batch, source.is_bidirectional).to(student.device)
        is_aligned = shares.any(-1)
        old_states = shares @ compute_states(source.teacher, old)
        loss = _compare_states(compute_states(student, new)[is_aligned], old_states[is_aligned])
        if source.is_causal:
            _, logits = compute_logits(student, new)
            return loss + sum_next_token_loss(logits, new) / new.mask.sum()
        if source.is_seq2seq:
            return loss + sum_copying_loss(student, new) / new.mask.sum()
        if is_masked and mask_id is not None:
            # The batch seeds its own masks, so that the checks of the loss compare like with like.
            generator = torch.Generator().manual_seed(hash((seed, *new.ids.flatten().tolist())))
            is_hidden = torch.rand(new.ids.shape, generator=generator).to(student.device) < _MASKED_SHARE
            is_hidden &= new.labels != IGNORED
            logits = student(new.ids.masked_fill(is_hidden, mask_id), attention_mask=new.mask).logits[is_hidden]
            total = nn.functional.cross_entropy(logits.float(), new.ids[is_hidden], reduction="sum")
            return loss + total / max(len(logits), 1)
        return loss

    with change_rows_by_hooks(student, change.learned_ids, with_head=True) as changes:
        _train(changes, _RATE_WITH_PREDICTION, compute_loss, passages, steps, seed, progress)


def _train(
    changes: dict[Tensor, Tensor],
    rate: float,
    compute_loss: Callable[[list[Passage]], Tensor],
    passages: list[Passage],
    steps: int,
    seed: int,
    progress: Progress,
) -> None:
    groups = [{"params": [change], "lr": rate * float(matrix.std())} for matrix, change in changes.items()]
    draw_batches = partial(repeat_batches, passages, attrgetter("length"), BATCH_SIZE)
    sample = list(islice(draw_batches(random.Random(seed)), min(CHECK_BATCHES, steps)))

    @torch.no_grad()
    def measure_loss() -> float:
        return sum(float(compute_loss(batch)) for batch in sample)

    losses = map(compute_loss, draw_batches(random.Random(seed)))
    distil(_RowAdam(groups, {}), losses, measure_loss, steps, progress.track(range(steps), "Distilling the new rows"))


def _compare_states(new: Tensor, old: Tensor) -> Tensor:
    """Compute the squared error, with each dimension divided by its own variance, since a few are far larger."""
    if not len(old):
        return new.sum()
    variance = old.var(0, correction=0)
    never_zero = variance + 1e-3 * variance.mean() + 1e-12
    return ((new - old).square() / never_zero).mean()


class _RowAdam(torch.optim.Optimizer):
    """Adam, but each value's step also shrinks with the gradients of the other rows in its column.

    A softmax pushes down every row that a batch lacks. Plain Adam would make a full step of that faint push, and the
    model would come out worse than with untrained rows.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for group in self.param_groups:
            (rows,) = group["params"]
            state = self.state[rows]
            if not state:
                state.update(steps=0, mean=torch.zeros_like(rows), mean_square=torch.zeros_like(rows))
            state["steps"] += 1
            mean = state["mean"].lerp_(rows.grad, 1 - _BETA1) / (1 - _BETA1 ** state["steps"])
            mean_square = state["mean_square"].lerp_(rows.grad.square(), 1 - _BETA2) / (1 - _BETA2 ** state["steps"])
            spread = (mean_square + mean_square.mean(0)).sqrt()
            rows -= group["lr"] * mean / (spread + 1e-12)


@contextmanager
def change_rows_by_hooks(model: PreTrainedModel, ids: Sequence[int], with_head: bool) -> Iterator[dict[Tensor, Tensor]]:
    """Give a tensor to train for each embedding matrix. It acts as if it were added to these rows, and at the end is.

    Training a matrix itself would cost a gradient, and the optimizer's state, for every row.
    """
    changed_ids = torch.tensor(ids, device=model.device)
    index_of = torch.full([count_rows(model)], -1, device=model.device)
    index_of[changed_ids] = torch.arange(len(ids), device=model.device)
    changes: dict[Tensor, Tensor] = {}

    def add_to_vectors(module: nn.Module, inputs: tuple[Tensor], vectors: Tensor) -> Tensor:
        indices = index_of[inputs[0]]
        added = nn.functional.embedding(indices.clamp(min=0), changes[module.weight]) * (indices >= 0)[..., None]
        scale = getattr(module, "embed_scale", 1)  # some modules multiply their rows, as BART's and Gemma's do
        return vectors + (scale * added).to(vectors.dtype)

    def add_to_logits(module: nn.Module, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
        return logits.index_add(-1, changed_ids, (inputs[0].float() @ changes[module.weight].T).to(logits.dtype))

    readers = [model.get_encoder(), model.get_decoder()] if model.config.is_encoder_decoder else [model]
    input_matrices = {reader.get_input_embeddings().weight for reader in readers}
    with ExitStack() as hooks:
        for module in model.modules():  # several may share one matrix, as T5's do
            if with_head and module is model.get_output_embeddings() and len(module.weight) == count_rows(model):
                hooks.enter_context(module.register_forward_hook(add_to_logits))
            elif isinstance(module, nn.Embedding) and module.weight in input_matrices:
                hooks.enter_context(module.register_forward_hook(add_to_vectors))
            else:
                continue
            changes[module.weight] = torch.zeros_like(module.weight[changed_ids], dtype=torch.float).requires_grad_()
        yield changes
    for matrix, change in changes.items():
        matrix[changed_ids] += change.detach().to(matrix.dtype)
