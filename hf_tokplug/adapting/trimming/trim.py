"""`trim_vocabulary`: the stages in their order."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.report import MIN_COSINE, add_verdict
from hf_tokplug.adapting.result import Adapted
from hf_tokplug.adapting.stock.adapt import check_only_rows_matter, make_result
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.measuring import judge, measure
from hf_tokplug.adapting.stock.prompts import list_prompts
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.texts import draw_sample, hold_out, read_texts
from hf_tokplug.adapting.trimming.selection import Selection
from hf_tokplug.core.ragged import Ints, flatten
from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.core.validation import whole_number
from hf_tokplug.corpus.reader import CorpusSource

MAX_LOSS = 0.05  # the share by which bits per byte may rise


def trim_vocabulary(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: CorpusSource,
    *,
    vocab_size: int | None = None,
    eval_texts: CorpusSource | None = None,
    progress: bool = True,
    revision: str | None = None,
) -> Adapted:
    """Drop the tokens that some texts never need, and their rows of the model.

    The texts keep their tokens and the model's outputs. Other text may take more tokens, but gains no unknown one.
    The arguments are left as they were.

    Args:
        model: A stock model that reads text, with any head or none.
        tokenizer: Its stock tokenizer: BPE, Unigram or WordPiece.
        texts: Whatever `read_corpus` takes. They are read once.
        vocab_size: The most tokens to keep. Room that the texts leave goes to the tokenizer's commonest tokens. If
            the texts need more, their rarest tokens go too, and some of them are encoded otherwise.
        eval_texts: The text for the report. By default it is a tenth of `texts`, and the figures are those of a trial
            that was trimmed without them. The result still keeps their tokens.
        progress: Whether to show progress on standard error.
        revision: The one that the model was loaded with, to find the other files of its repository.

    Returns:
        The new `model`, its `tokenizer` and a `report`. `save_pretrained` saves them as a stock folder.

    Raises:
        TypeError: If the model or the tokenizer is not a stock one.
        ValueError: If either is of a kind that cannot be trimmed, there is no text, or `vocab_size` is too small for
            the special tokens and the alphabet.

    Examples:
        Any stock model will do. This tiny one needs no download:

        >>> from transformers import BertConfig, BertModel, BertTokenizer
        >>> tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "##a", "aa", "aaa"]
        >>> tokenizer = BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
        >>> model = BertModel(BertConfig(vocab_size=len(tokens), hidden_size=12, num_hidden_layers=1))
        >>> trim_vocabulary(model, tokenizer, ["aaa"], eval_texts=["a aaa"]).report["entries"]
        {'before': 9, 'after': 8}
    """
    shown = Progress(progress)
    source = Source(model, tokenizer, revision)
    least = len(_start_selection(source).ids)
    if vocab_size is not None and whole_number("vocab_size", vocab_size, 1) < least:
        raise ValueError(
            f"vocab_size must be at least {least:,}, for the special tokens, the alphabet and any prompts."
        )

    counter = _UseCounter(source)
    sample = draw_sample(counter.count_in_passing(shown.track(read_texts(texts), "Reading")), seed=0)
    held_out = hold_out(sample, eval_texts, seed=0).held_out
    held_out_uses = _UseCounter(source).count(counter.repeat_as_counted(held_out))

    trial = _choose_tokens(source, counter.uses - held_out_uses, vocab_size)
    figures = measure(source, trial, {"after": source.change_rows(trial)}, held_out, shown)
    figures["same_tokens"] = _measure_same_tokens(source, trial, held_out)

    change = _choose_tokens(source, counter.uses, vocab_size)
    check_only_rows_matter(source, change)
    trimmed = source.change_rows(change)
    files = replace(source.tokenizer_files, vocabulary=source.tokenizer_files.vocabulary.trim(change.new_ids))
    result = make_result(source, change, trimmed, files.open(change.vocabulary, trimmed.config), figures)

    # General English has no say in the verdict, since a model may be trimmed to another language on purpose.
    failures = judge(
        result.report, "unseen text like yours", MAX_LOSS, "Give more text, or a larger vocab_size.", MIN_COSINE
    )
    dropped = np.count_nonzero(counter.uses) - np.count_nonzero(counter.uses[list(change.new_ids)])
    cuts = [f"vocab_size leaves out {dropped:,} tokens that the texts use."] if dropped else []
    add_verdict(result.report, failures, cuts, is_measured="cosine" in figures)
    return result


class _UseCounter:
    """Counts how often texts use each token, in every way in which they may reach the model."""

    def __init__(self, source: Source) -> None:
        self.uses: Ints = np.zeros(source.vocabulary.size, np.int64)
        self._text_hashes = array("q")
        self._also_lowered = source.folder.modules.lowers_text
        self._tokenizers = [source.vocabulary.tokenizer]
        in_file = source.tokenizer_files.vocabulary  # which servers obey, although a tokenizer class may not
        if any(
            in_file.description[step] != source.vocabulary.description[step] for step in ("normalizer", "pre_tokenizer")
        ):
            self._tokenizers.append(in_file.tokenizer)

    def count_in_passing(self, texts: Iterable[str]) -> Iterator[str]:
        for batch in batches_of(texts):
            forms = [*batch.texts, *(map(str.lower, batch.texts) if self._also_lowered else ())]
            for tokenizer in self._tokenizers:
                ids, _ = flatten([one.ids for one in tokenizer.encode_batch_fast(forms, add_special_tokens=False)])
                self.uses += np.bincount(ids, minlength=len(self.uses))
            self._text_hashes.extend(map(hash, batch.texts))
            yield from batch.texts

    def repeat_as_counted(self, texts: list[str]) -> Iterator[str]:
        """Yield each of these texts as often as it has been counted."""
        by_hash = {hash(text): text for text in texts}
        return (by_hash[text_hash] for text_hash in self._text_hashes if text_hash in by_hash)

    def count(self, texts: Iterable[str]) -> Ints:
        for _ in self.count_in_passing(texts):
            pass
        return self.uses


def _start_selection(source: Source) -> Selection:
    """Select what no corpus can do without."""
    in_file = source.tokenizer_files.vocabulary
    ids = source.find_named_ids() | {
        *in_file.template_ids,
        *_UseCounter(source).count(list_prompts(source)).nonzero()[0].tolist(),
    }
    paddings = (vocabulary.description["padding"] for vocabulary in (source.vocabulary, in_file))
    ids.update(padding["pad_id"] for padding in paddings if padding)
    return Selection(source.vocabulary, ids)


def _choose_tokens(source: Source, uses: Ints, vocab_size: int | None) -> VocabularyChange:
    selection = _start_selection(source)
    selection.add_used(uses, vocab_size)
    kept = sorted(selection.ids)
    new_ids = {old_id: new_id for new_id, old_id in enumerate(kept)}
    return VocabularyChange(source.vocabulary.trim(new_ids), [(index,) for index in kept], len(kept), new_ids=new_ids)


def _measure_same_tokens(source: Source, change: VocabularyChange, texts: list[str]) -> float | None:
    before, after = (
        vocabulary.tokenizer.encode_batch_fast(texts) for vocabulary in (source.vocabulary, change.vocabulary)
    )
    same = [list(map(change.new_ids.get, old.ids)) == new.ids for old, new in zip(before, after, strict=True)]
    return sum(same) / len(same) if same else None
