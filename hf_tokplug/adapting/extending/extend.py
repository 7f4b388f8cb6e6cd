"""`extend_vocabulary`: the stages in their order."""

import warnings

import torch
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.extending.keeping import harmless_entries
from hf_tokplug.adapting.extending.learner import Learner
from hf_tokplug.adapting.extending.measuring import bits_per_byte, cosine_to_old_states
from hf_tokplug.adapting.extending.new_rows import with_mean_rows
from hf_tokplug.adapting.extending.new_tokens import learn_entries
from hf_tokplug.adapting.extending.passages import Passage, passages_of
from hf_tokplug.adapting.extending.training import train_rows
from hf_tokplug.adapting.extending.word_counting import WordReader
from hf_tokplug.adapting.origin import Origin
from hf_tokplug.adapting.sentence_modules import SentenceModules
from hf_tokplug.adapting.stock.model import table_megabytes
from hf_tokplug.adapting.stock.result import Adapted, Report
from hf_tokplug.adapting.stock.source import read_vocabulary
from hf_tokplug.adapting.stock.states import most_ids, reads_both_ways
from hf_tokplug.adapting.stock.texts import TextPass, ids_of, mean_length
from hf_tokplug.adapting.stock.tokenizer import rebuild_tokenizer
from hf_tokplug.adapting.stock.vocabulary import Vocabulary
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.progress import progress_bars
from hf_tokplug.core.validation import torch_seed, whole_number
from hf_tokplug.corpus.reader import CorpusSource
from hf_tokplug.training.options import MAX_VOCAB_SIZE

_MOST_TEXTS_FOR_ROWS = 20_000
_MOST_HELD_OUT = 500
_PASSAGES_FOR_THE_MODEL = 32


@torch.inference_mode(False)  # which also turns gradients on, whatever the caller has set
def extend_vocabulary(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: CorpusSource,
    *,
    new_tokens: int = 2000,
    keep: CorpusSource | None = None,
    steps: int = 200,
    seed: int = 0,
    eval_texts: CorpusSource | None = None,
    progress: bool = True,
    revision: str | None = None,
) -> Adapted:
    """Continue a tokenizer's training on some texts, and give the model a row for each new entry.

    Old ids keep their meaning, and only the new rows are trained. The arguments are left as they were.

    Args:
        model: A stock model that reads text, with any head or none. The rows are trained on its device.
        tokenizer: Its stock tokenizer: BPE, Unigram or WordPiece.
        texts: Whatever `read_corpus` takes. They are read once.
        new_tokens: How many entries to add, if the texts yield so many.
        keep: "ascii" if no all-ASCII text may change its ids, or the texts that may not.
        steps: Steps of training, each on four passages. With 0 each new row is the mean of its old pieces.
        seed: Decides the held-out texts, the batches and the masks.
        eval_texts: The text for the report. By default some of `texts` are held out from the training of the rows,
            though not from the choice of the entries.
        progress: Whether to show progress bars in a terminal or notebook.
        revision: The one that the model was loaded with, to find its sentence-transformers modules.

    Returns:
        The new `model`, its `tokenizer` and a `report`. `save_pretrained` saves them as a stock folder.

    Raises:
        TypeError: If the model or the tokenizer is not a stock one.
        ValueError: If either is of a kind that cannot be extended, a number is out of range, or the texts yield
            no entry.

    Examples:
        Any stock model will do. This tiny one needs no download:

        >>> from transformers import BertConfig, BertModel, BertTokenizer
        >>> entries = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "u", "##p"]
        >>> tokenizer = BertTokenizer(vocab={entry: index for index, entry in enumerate(entries)})
        >>> model = BertModel(BertConfig(vocab_size=len(entries), hidden_size=12, num_hidden_layers=1))
        >>> result = extend_vocabulary(model, tokenizer, ["up"], new_tokens=1, steps=0)
        >>> tokenizer.tokenize("up"), result.tokenizer.tokenize("up")
        (['u', '##p'], ['up'])
    """
    new_tokens = whole_number("new_tokens", new_tokens, 1, MAX_VOCAB_SIZE)
    steps = whole_number("steps", steps, 0)
    seed = torch_seed(seed)
    old = read_vocabulary(model, tokenizer)
    modules = SentenceModules.as_they_are(model, Origin(revision=revision))
    is_harmless = harmless_entries(keep, old)
    corpus = TextPass(texts, _MOST_TEXTS_FOR_ROWS, seed, also_lowered=modules.lowers_text)

    with progress_bars(progress) as bars:
        held_out = None if eval_texts is None else TextPass(eval_texts, _MOST_HELD_OUT, seed).read_sample(bars)
        counts = WordReader(old).count(corpus.batches(bars))
        bars.add_task("Choosing entries", total=None)
        entries = learn_entries(old, counts, new_tokens, is_harmless)
        if not entries:
            raise ValueError("The texts yield no new entry: their words are single tokens already, or keep holds them.")
        new = old.extended(entries)
        extended = with_mean_rows(model, old.size, entries)
        extended_tokenizer = rebuild_tokenizer(tokenizer, new, extended.config)

        training, held_out = _split(corpus.sample, held_out)
        length = most_ids(model) - 1  # a start token may go in front
        learner = Learner(extended, tokenizer, reads_both_ways(model))
        tests = passages_of(held_out, old, new, length)[:_PASSAGES_FOR_THE_MODEL]
        report = _report_on_tokens(held_out, old, new)
        report["table_megabytes"] = table_megabytes(model, extended)
        stages = {"untrained": _outputs(learner, tests)}
        candidates = passages_of(training, old, new, length) if steps else []
        passages = [one for one in candidates if one.new.ids != one.old.ids]
        if passages:
            step_numbers = bars.track(range(steps), description="Training the new rows")
            train_rows(learner, range(old.size, new.size), passages, steps, step_numbers, seed)
            stages["after"] = _outputs(learner, tests)
        stages.setdefault("after", stages["untrained"])

    for name in stages["after"]:
        report[name] = {stage: figures[name] for stage, figures in stages.items()}
    if "bits_per_byte" in report:
        old_rows = [passage.old.ids for passage in tests]
        report["bits_per_byte"]["before"] = bits_per_byte(model, old_rows, tests, learner.start_id)
    report["warnings"] = _warnings_for(report, new_tokens, lacks_training=bool(steps) and not passages)
    for warning in report["warnings"]:
        warnings.warn(warning, stacklevel=3)
    return Adapted(extended, extended_tokenizer, report, modules)


def _split(sample: list[str], held_out: list[str] | None) -> tuple[list[str], list[str]]:
    """The texts to train the rows on, and those to measure on. The sample is in random order."""
    if held_out is None:
        tenth = max(len(sample) // 10, 1)
        held_out = sample[: min(tenth, _MOST_HELD_OUT)]
    unseen = set(held_out)
    return [text for text in sample if text not in unseen], held_out


def _report_on_tokens(texts: list[str], old: Vocabulary, new: Vocabulary) -> Report:
    report = Report(texts=len(texts), entries={}, ids_per_text={}, unknown_per_text={})
    for stage, vocabulary in (("before", old), ("after", new)):
        rows = ids_of(texts, vocabulary, with_special_tokens=True)
        unknown = sum(index == vocabulary.unknown_id for row in rows for index in row)
        report["entries"][stage] = vocabulary.size
        report["ids_per_text"][stage] = mean_length(rows)
        report["unknown_per_text"][stage] = unknown / len(rows)
    return report


def _outputs(learner: Learner, passages: list[Passage]) -> JsonObject:
    if not passages:
        return {}
    figures = {"cosine": cosine_to_old_states(learner, passages)}
    if learner.is_causal and learner.start_id is not None:
        rows = [passage.new.ids for passage in passages]
        figures["bits_per_byte"] = bits_per_byte(learner.model, rows, passages, learner.start_id)
    return figures


def _warnings_for(report: Report, wanted: int, lacks_training: bool) -> list[str]:
    found = []
    if lacks_training:
        found.append("The new rows are untrained: no text is left beside the held-out ones. Give more texts.")
    added = report["entries"]["after"] - report["entries"]["before"]
    if added < wanted:
        found.append(f"The texts yield only {added:,} new entries, not {wanted:,}. Give more text.")
    if report["unknown_per_text"]["before"] > report["unknown_per_text"]["after"] + 1:
        found.append("Much of this text was unknown to the model, which new rows cannot teach it. Fine-tune it next.")
    return found
