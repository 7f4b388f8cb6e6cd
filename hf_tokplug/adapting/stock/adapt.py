"""The stages that follow the choice of a vocabulary: copy rows, learn the others, measure, and make the result."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import torch
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.result import Adapted
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.folder.saving import write_folder
from hf_tokplug.adapting.stock.folder.tokenizer_files import OpenedTokenizer, TokenizerFiles
from hf_tokplug.adapting.stock.measuring import VocabularyReport, measure
from hf_tokplug.adapting.stock.model import copy_weights, count_rows, is_tied, measure_embedding_megabytes
from hf_tokplug.adapting.stock.named_ids import find_named_ids
from hf_tokplug.adapting.stock.passages import BATCH_SIZE, cut_into_passages
from hf_tokplug.adapting.stock.rows.estimates import Estimates, estimate_rows
from hf_tokplug.adapting.stock.rows.head import find_first_parts, learn_head
from hf_tokplug.adapting.stock.rows.input_rows import distil_reading, distil_reading_and_prediction, guess_input_rows
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.stock.states import Batch
from hf_tokplug.adapting.texts import Texts
from hf_tokplug.core.files import JsonObject

_MORE_THAN_ROUNDING = 0.01


@dataclass(frozen=True)
class Learning:
    """The options that extend and transplant share."""

    steps: int
    seed: int
    untie: bool


def learn_and_measure(
    source: Source,
    change: VocabularyChange,
    files: TokenizerFiles,
    texts: Texts,
    learning: Learning,
    progress: Progress,
) -> Adapted:
    """Do all the stages. The report still lacks its verdict."""
    if source.has_left_head_behind:
        raise ValueError(
            "The checkpoint is a causal language model, but it was loaded without its head, which would then not learn "
            "the new tokens. Load it with AutoModelForCausalLM."
        )
    untrained = source.change_rows(change)
    check_only_rows_matter(source, change)
    tokenizer = files.open(change.vocabulary, untrained.config)  # it may refuse, so it comes first
    student = _learn_rows(source, change, texts.training, learning, progress) or untrained
    figures = measure(source, change, {"untrained": untrained, "after": student}, texts.held_out, progress)
    return make_result(source, change, student, tokenizer, figures)


@torch.no_grad()
def check_only_rows_matter(source: Source, change: VocabularyChange) -> None:
    """Refuse a model that also uses the values of its ids, as OWL-ViT does when it pools a text at the highest one.

    A toy model in which every new id has the row of its first piece must give what the source gives for those pieces.
    """
    model = source.teacher
    first_pieces = [ids[:1] for ids in change.pieces]
    toy = source.change_rows(replace(change, pieces=first_pieces))
    special = {*change.vocabulary.added_ids.values(), *find_named_ids(toy.config)}
    old_special = find_named_ids(model.config) | {source.tokenizer.eos_token_id}
    size = change.vocabulary.size
    ordinary = [index for index in range(size) if index not in special and first_pieces[index][0] not in old_special]
    tokenizer = change.vocabulary.tokenizer
    framed = tokenizer.encode("").ids
    new_ids = [*framed[:-1], *ordinary[:1], *ordinary[-2:], *framed[-1:]]
    old_ids = [first_pieces[index][0] for index in new_ids]
    outputs = []
    for one, ids in ((model, old_ids), (toy, new_ids)):
        reader = one.get_encoder() if one.config.is_encoder_decoder else one.base_model
        batch = Batch.of([ids], one.device)
        values = reader(input_ids=batch.ids, attention_mask=batch.mask, return_dict=True).values()
        outputs.append(torch.cat([value.flatten() for value in values if isinstance(value, torch.Tensor)]))
    if (outputs[0] - outputs[1]).abs().max() > _MORE_THAN_ROUNDING:
        raise ValueError(
            f"{type(model).__name__} uses the values of its ids, and not only their embeddings, so it would give "
            "wrong outputs with this vocabulary. MPNet, for one, needs its padding at the id 1."
        )


def _learn_rows(
    source: Source, change: VocabularyChange, texts: list[str], learning: Learning, progress: Progress
) -> PreTrainedModel | None:
    """Return None if there is nothing to learn."""
    steps, seed = learning.steps, learning.seed
    # Passages without a new token teach the input rows nothing. They do show the head where not to write one.
    learned_ids = set(change.learned_ids)
    candidates = cut_into_passages(texts, source, change)
    everyday = list(islice(candidates, steps * BATCH_SIZE))
    with_new_tokens = (one for one in chain(everyday, candidates) if not learned_ids.isdisjoint(one.new.ids))
    passages = list(islice(with_new_tokens, steps * BATCH_SIZE))
    learns_head = source.is_causal and (learning.untie or not is_tied(source.teacher))
    if not passages and not (learns_head and change.moves_tokens and find_first_parts(everyday)):
        return None
    student = source.change_rows(change, untie=learns_head)
    if learns_head and not is_tied(student):
        unseen = learned_ids.difference(*(passage.new.ids for passage in passages))
        are_most_unseen = change.moves_tokens and len(unseen) > len(learned_ids) / 2
        estimates = estimate_rows(source, change, progress) if are_most_unseen else None
        _start_rows(source, student, change, estimates)
        if passages:
            distil_reading(source, student, change, passages, steps, seed, progress)
        learn_head(source, student, change, everyday, estimates is not None, seed, progress)
    elif passages:
        distil_reading_and_prediction(source, student, change, passages, steps, seed, progress)
    # The report is to measure the rows as they will be saved.
    for module in filter(None, (student.get_input_embeddings(), student.get_output_embeddings())):
        module.weight.copy_(module.weight.to(source.model.dtype))
    return student


def _start_rows(
    source: Source, student: PreTrainedModel, change: VocabularyChange, estimates: Estimates | None
) -> None:
    """Set the rows from which a causal model with a head of its own starts to learn its new tokens."""
    ids = list(change.learned_ids)
    if not ids:
        return
    if estimates is None:
        input_rows = guess_input_rows(source, change)
        output_rows = source.teacher.get_output_embeddings().weight[[change.pieces[index][0] for index in ids]]
    else:
        input_rows, output_rows = estimates
    student.get_input_embeddings().weight[ids] = input_rows.to(student.dtype)
    student.get_output_embeddings().weight[ids] = output_rows.to(student.dtype)


def make_result(
    source: Source, change: VocabularyChange, student: PreTrainedModel, opened: OpenedTokenizer, figures: JsonObject
) -> Adapted:
    """Give the student the source's dtype and memory of its own, and put it together with its tokenizer and report."""
    model = copy_weights(student, source.model.dtype)
    tokenizer, files = opened
    report = VocabularyReport(
        entries={"before": source.vocabulary.size, "after": change.vocabulary.size},
        table_megabytes={
            "before": measure_embedding_megabytes(source.model, source.axes),
            "after": measure_embedding_megabytes(model, source.axes),
        },
        untied=is_tied(source.model) and not is_tied(model),
        **figures,
        splits_like=None if Path(tokenizer.name_or_path).exists() else tokenizer.name_or_path,  # a path is private
    )
    write = partial(write_folder, source.folder, count_rows(source.model), change, files)
    return Adapted(model, tokenizer, report, write, source.folder.protected)
