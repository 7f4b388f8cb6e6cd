"""`trim_vocabulary`: the stages in their order."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from jinja2 import TemplateError
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.origin import Origin
from hf_tokplug.adapting.sentence_modules import SentenceModules
from hf_tokplug.adapting.stock.model import rebuild_model, table_megabytes
from hf_tokplug.adapting.stock.named_ids import named_ids
from hf_tokplug.adapting.stock.result import Adapted, Report
from hf_tokplug.adapting.stock.source import read_vocabulary
from hf_tokplug.adapting.stock.states import Batch, evaluating, most_ids, states_of
from hf_tokplug.adapting.stock.texts import TextPass, ids_of, mean_length
from hf_tokplug.adapting.stock.tokenizer import rebuild_tokenizer
from hf_tokplug.adapting.stock.vocabulary import Vocabulary
from hf_tokplug.adapting.trimming.selection import Selection
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.progress import progress_bars
from hf_tokplug.core.ragged import Ints, flatten
from hf_tokplug.core.validation import whole_number
from hf_tokplug.corpus.reader import CorpusSource

_SAMPLE_SIZE = 1000
_TEXTS_FOR_THE_MODEL = 16
_MORE_THAN_ROUNDING = 0.01
_CHAT = [{"role": role, "content": "."} for role in ("system", "user", "assistant", "user")]


def trim_vocabulary(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: CorpusSource,
    *,
    vocab_size: int | None = None,
    progress: bool = True,
    revision: str | None = None,
) -> Adapted:
    """Drop the entries that some texts never need, and their rows of the model.

    The texts keep their tokens and the model's outputs. Other text may take more tokens, but gains no unknown one.
    The arguments are left as they were.

    Args:
        model: A stock model that reads text, with any head or none.
        tokenizer: Its stock tokenizer: BPE, Unigram or WordPiece.
        texts: Whatever `read_corpus` takes. They are read once.
        vocab_size: The most entries to keep. Room that the texts leave goes to the tokenizer's commonest entries. If
            the texts need more, their rarest entries go too, and some of them get other tokens.
        progress: Whether to show a progress bar in a terminal or notebook.
        revision: The one that the model was loaded with, to find its sentence-transformers modules.

    Returns:
        The new `model`, its `tokenizer` and a `report`. `save_pretrained` saves them as a stock folder.

    Raises:
        TypeError: If the model or the tokenizer is not a stock one.
        ValueError: If either is of a kind that cannot be trimmed, there is no text, or `vocab_size` is too small for
            the special tokens and the alphabet.

    Examples:
        Any stock model will do. This tiny one needs no download:

        >>> from transformers import BertConfig, BertModel, BertTokenizer
        >>> entries = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "##a", "aa", "aaa"]
        >>> tokenizer = BertTokenizer(vocab={entry: index for index, entry in enumerate(entries)})
        >>> model = BertModel(BertConfig(vocab_size=len(entries), hidden_size=12, num_hidden_layers=1))
        >>> trim_vocabulary(model, tokenizer, ["aaa"]).report["entries"]
        {'before': 9, 'after': 8}
    """
    old = read_vocabulary(model, tokenizer)
    modules = SentenceModules.as_they_are(model, Origin(revision=revision))
    selection = Selection(old, _ids_that_the_model_needs(model, tokenizer))
    if vocab_size is not None and whole_number("vocab_size", vocab_size, 1) < len(selection.ids):
        raise ValueError(f"vocab_size must be at least {len(selection.ids):,}, for the special tokens and alphabet.")

    corpus = TextPass(texts, _SAMPLE_SIZE, seed=0, also_lowered=modules.lowers_text)
    with progress_bars(progress) as bars:
        uses = _count_uses(corpus.batches(bars), old)
    # A stretch of the sample may begin with other tokens than it does within its text.
    implied = [*corpus.sample, *_rendered_chats(tokenizer), *modules.prompts, *_task_prefixes(model)]
    selection.add_used(np.maximum(uses, _count_uses([implied], old)), vocab_size)

    kept = sorted(selection.ids)
    new_ids = {index: place for place, index in enumerate(kept)}
    new = old.trimmed(new_ids)
    trimmed = rebuild_model(model, len(kept), lambda rows: rows[kept], new_ids)
    report = Report(
        entries={"before": old.size, "after": new.size},
        table_megabytes=table_megabytes(model, trimmed),
        **_measure(corpus.sample, (model, trimmed), (old, new), kept),
        warnings=[],
    )
    if (report["largest_difference"] or 0) > _MORE_THAN_ROUNDING:
        raise ValueError(f"{type(model).__name__} uses its ids beyond its table, so trimming would change its outputs.")
    if dropped := np.count_nonzero(uses) - np.count_nonzero(uses[kept]):
        report["warnings"].append(f"vocab_size leaves out {dropped:,} entries that the texts use.")
        warnings.warn(report["warnings"][0], stacklevel=2)
    return Adapted(trimmed, rebuild_tokenizer(tokenizer, new, trimmed.config), report, modules)


def _ids_that_the_model_needs(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> set[int]:
    ids = named_ids(model.config) | set(tokenizer.all_special_ids)
    if model.can_generate():
        ids |= named_ids(model.generation_config)
    # RoBERTa counts positions from its padding id. That id stays the same if all those before it are kept.
    for name, module in model.named_modules():
        if "position" in name and getattr(module, "padding_idx", None):
            ids.update(range(module.padding_idx + 1))
    return ids


def _count_uses(batches: Iterable[list[str]], vocabulary: Vocabulary) -> Ints:
    uses = np.zeros(vocabulary.size, np.int64)
    for texts in batches:
        ids, _ = flatten(ids_of(texts, vocabulary))
        uses += np.bincount(ids, minlength=vocabulary.size)
    return uses


def _rendered_chats(tokenizer: PreTrainedTokenizerBase) -> Iterator[str]:
    """A chat template has words of its own, such as "assistant" or a default system prompt."""
    if tokenizer.chat_template:
        for chat in (_CHAT, _CHAT[1:]):
            try:
                yield tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
            except (TemplateError, ValueError):  # some refuse a system turn, and some have no default template
                continue


def _task_prefixes(model: PreTrainedModel) -> list[str]:
    """Such as T5's "summarize: "."""
    tasks = getattr(model.config, "task_specific_params", None) or {}
    return [settings["prefix"] for settings in tasks.values() if settings.get("prefix")]


def _measure(
    texts: list[str],
    models: tuple[PreTrainedModel, PreTrainedModel],
    vocabularies: tuple[Vocabulary, Vocabulary],
    kept: list[int],
) -> JsonObject:
    """Each pair is the old one and the new one."""
    before, after = (ids_of(texts, vocabulary, with_special_tokens=True) for vocabulary in vocabularies)
    unchanged = []
    for old, new in zip(before, after, strict=True):
        in_old_ids = [kept[index] for index in new]
        if in_old_ids == old:
            unchanged.append((old, new))
    to_run = [(old, new) for old, new in unchanged if old][:_TEXTS_FOR_THE_MODEL]
    difference = None
    if to_run:
        old_model, new_model = models
        old_states = _states(old_model, [old for old, _ in to_run])
        new_states = _states(new_model, [new for _, new in to_run])
        difference = float((old_states - new_states).abs().max())
    return {
        "texts": len(texts),
        "ids_per_text": {"before": mean_length(before), "after": mean_length(after)},
        "same_tokens": len(unchanged) / len(texts),
        "largest_difference": difference,
    }


def _states(model: PreTrainedModel, rows: Iterable[list[int]]) -> torch.Tensor:
    length = most_ids(model)
    batch = Batch.of([row[:length] for row in rows], model.device)
    with evaluating(model):
        return states_of(model, batch)[batch.mask.bool()]
