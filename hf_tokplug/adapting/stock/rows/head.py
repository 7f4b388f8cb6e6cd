"""Teaching a causal model to write its new tokens: the examples for `output_rows`, and the model's own samples."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby

import torch
from torch import Tensor
from transformers.generation.configuration_utils import GenerationConfig
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.passages import BATCH_SIZE, Passage
from hf_tokplug.adapting.stock.rows.output_rows import EVALUATIONS, Examples, fit_output_rows
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.stock.states import IGNORED, Batch, compute_logits
from hf_tokplug.adapting.stock.token_bytes import TokenBytes
from hf_tokplug.adapting.texts import batch_by_length

_SAMPLES = 128
_SAMPLE_LENGTH = 64
_SAMPLE_WEIGHT = 3.0
_MIN_SHARE_AS_FIRST_PART = 0.1
# If all the user's texts had their full say in how a text begins, the model would begin every text in their language.
_WEIGHT_OF_ALL_BEGINNINGS = 16.0


def learn_head(
    source: Source,
    student: PreTrainedModel,
    change: VocabularyChange,
    passages: list[Passage],
    are_estimates: bool,
    seed: int,
    progress: Progress,
) -> None:
    """Fit the student's new output rows, which must be untied, from the values that they have.

    On the user's texts alone, the rows would learn that new tokens are likely everywhere. So the source also writes
    some text of its own, which stands for all that it knew before.
    """
    ids = _choose_rows(source, change, passages)
    rows = [passage.new.ids for passage in passages]
    samples = _sample_source(source, change, min(_SAMPLES, len(passages)), seed)
    first_weight = min(_WEIGHT_OF_ALL_BEGINNINGS / len(rows), 1.0)
    batches = [(batch, first_weight, 1.0) for batch in batch_by_length(rows, len, BATCH_SIZE)]
    first_sample_batch = len(batches)
    batches += [(batch, _SAMPLE_WEIGHT, _SAMPLE_WEIGHT) for batch in batch_by_length(samples, len, BATCH_SIZE)]
    parts = [
        _compute_examples(student, Batch.of(batch, student.device), ids, *weights)
        for batch, *weights in progress.track(batches, "Computing the final states")
    ]
    examples = Examples(*map(torch.cat, zip(*parts, strict=True)))
    sample_states = examples.states[sum(len(part.states) for part in parts[:first_sample_batch]) :]

    pieces = [change.pieces[index] for index in ids]
    start_rows = student.get_output_embeddings().weight[ids].float()
    finish_logits = _find_logit_function(student, Batch.of(rows[:1], student.device), ids)
    evaluations = progress.track(range(EVALUATIONS), "Fitting the output rows")
    fitted = fit_output_rows(examples, sample_states, start_rows, pieces, finish_logits, evaluations, are_estimates)
    if fitted.isfinite().all():
        student.get_output_embeddings().weight[ids] = fitted.to(student.dtype)


def _choose_rows(source: Source, change: VocabularyChange, passages: list[Passage]) -> list[int]:
    """Choose the output rows to learn: those of the new tokens, and of the old ones whose job has changed.

    An old token that begins new ones has lost its commonest continuations to them, and must become rarer. One in ASCII
    keeps its row all the same, since English and code rely on it far more than the samples can show.
    """
    bytes_of = TokenBytes(source.vocabulary)
    firsts = {change.pieces[index][0] for index in change.learned_ids}
    beginnings = {index for index in firsts if not bytes_of(source.vocabulary.tokenizer.id_to_token(index)).isascii()}
    ids = {*change.learned_ids, *(index for index, ids in enumerate(change.pieces) if ids[0] in beginnings)}
    return sorted(ids | find_first_parts(passages) if change.moves_tokens else ids)


def find_first_parts(passages: list[Passage]) -> set[int]:
    """Find the new ids that often begin where an old token begins, but end before it does.

    A comma does so too, but seldom. Its row is better than any that a few texts could give it.
    """
    uses = Counter(index for passage in passages for index in passage.new.ids)
    as_first_part: Counter[int] = Counter()
    for passage in passages:
        old_end_by_start = dict(passage.old.spans)
        tokens = zip(passage.new.ids, passage.new.spans, strict=True)
        as_first_part.update(index for index, (start, end) in tokens if end < old_end_by_start.get(start, end))
    return {index for index, count in as_first_part.items() if count >= _MIN_SHARE_AS_FIRST_PART * uses[index]}


def _sample_source(source: Source, change: VocabularyChange, count: int, seed: int) -> list[list[int]]:
    """Let the source write from its start token, and encode that in the new vocabulary."""
    if source.start_id is None:
        return []
    teacher = source.teacher
    teacher.generation_config = GenerationConfig()  # the model's own settings may narrow what it writes
    start = torch.full([count, 1], source.start_id, device=teacher.device)
    length = min(_SAMPLE_LENGTH, source.max_length)
    with torch.random.fork_rng(
        [] if teacher.device.type == "cpu" else [teacher.device], device_type=teacher.device.type
    ):
        torch.manual_seed(seed)
        samples = teacher.generate(
            start, attention_mask=torch.ones_like(start), do_sample=True, top_k=0, max_new_tokens=length - 1
        )
    added = set(source.vocabulary.added_ids.values()) | {source.start_id}
    rows = []
    for sample in samples.tolist():
        row = []
        for is_added, run in groupby(sample, added.__contains__):
            if not is_added:
                text = source.vocabulary.tokenizer.decode(list(run))
                row += change.vocabulary.tokenizer.encode(text, add_special_tokens=False).ids
            elif change.moves_tokens:
                row += [change.new_ids[index] for index in run if index in change.new_ids]
            else:
                row += run
        rows.append(row[: source.max_length])
    return rows


def _compute_examples(
    student: PreTrainedModel, batch: Batch, ids: list[int], first_weight: float, weight: float
) -> Examples:
    states, logits = compute_logits(student, batch)
    has_label = batch.next_labels != IGNORED
    index_of = batch.ids.new_full(logits.shape[-1:], -1)
    index_of[ids] = torch.arange(len(ids), device=student.device)
    logits[..., ids] = -torch.inf
    weights = torch.full_like(batch.ids, weight, dtype=torch.float)
    weights[:, 0] = first_weight
    columns = (states, index_of[batch.next_labels.clamp(min=0)], logits.logsumexp(-1), weights)
    return Examples(*(column[has_label] for column in columns))


def _find_logit_function(student: PreTrainedModel, batch: Batch, ids: list[int]) -> Callable[[Tensor], Tensor]:
    """Find what the model does after its output matrix: it may add a bias, and then cap or scale the logits."""
    head = student.get_output_embeddings()
    bias = 0 if getattr(head, "bias", None) is None else head.bias[ids].float()
    if cap := getattr(student.config.get_text_config(), "final_logit_softcapping", None):
        return lambda products: cap * ((products + bias) / cap).tanh()
    states, logits = compute_logits(student, batch)
    scale = float(logits.norm() / head(states.to(student.dtype)).float().norm())  # its setting goes by many names
    return lambda products: scale * (products + bias)
