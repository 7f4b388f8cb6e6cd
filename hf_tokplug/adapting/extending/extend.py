"""`extend_vocabulary`: the stages in their order."""

from dataclasses import replace

import torch
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.extending.allowed_tokens import build_token_filter
from hf_tokplug.adapting.extending.new_tokens import learn_tokens
from hf_tokplug.adapting.extending.word_counting import WordReader
from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.report import Report, add_verdict
from hf_tokplug.adapting.result import Adapted
from hf_tokplug.adapting.stock.adapt import Learning, learn_and_measure
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.measuring import judge
from hf_tokplug.adapting.stock.model import count_rows
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.texts import draw_sample, hold_out, read_texts
from hf_tokplug.core.rare_strings import MIN_TEXTS, CorpusCounts
from hf_tokplug.core.validation import torch_seed, whole_number
from hf_tokplug.corpus.reader import CorpusSource
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import NewToken
from hf_tokplug.training.options import MAX_VOCAB_SIZE

MAX_LOSS = 0.05  # the share by which bits per byte may rise


@torch.inference_mode(False)  # which also turns gradients on, whatever the caller has set
def extend_vocabulary(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: CorpusSource,
    *,
    new_tokens: int = 2000,
    keep: CorpusSource | None = None,
    min_texts: int = MIN_TEXTS,
    steps: int = 600,
    untie: bool = True,
    seed: int = 0,
    eval_texts: CorpusSource | None = None,
    progress: bool = True,
    revision: str | None = None,
) -> Adapted:
    """Continue a tokenizer's training on some texts, and teach the model to read and write the new tokens.

    Old ids keep their meaning, and no weight outside the embeddings changes. The arguments are left as they were.

    Args:
        model: A stock model that reads text, with any head or none. The rows are learned on its device.
        tokenizer: Its stock tokenizer: BPE, Unigram or WordPiece.
        texts: Whatever `read_corpus` takes. They are read once, and at most 100,000 are drawn.
        new_tokens: How many tokens to add, if the texts yield so many.
        keep: "ascii" if no all-ASCII text may change its ids, the texts that may not, or a list of both.
        min_texts: How many distinct texts must hold a new token. This keeps names and numbers out of the vocabulary.
        steps: Steps of distillation, each on four passages. With 0 each new row is the mean of its old pieces.
        untie: Whether a causal model with tied embeddings may get an output matrix of its own, to write better.
        seed: Decides the held-out texts, the batches and the samples.
        eval_texts: The text for the report. By default a tenth of `texts` is held out from all the work.
        progress: Whether to show progress on standard error.
        revision: The one that the model was loaded with, to find the other files of its repository.

    Returns:
        The new `model`, its `tokenizer` and a `report`. `save_pretrained` saves them as a stock folder.

    Raises:
        TypeError: If the model or the tokenizer is not a stock one.
        ValueError: If either is of a kind that cannot be extended, a number is out of range, or the texts yield
            no token.

    Examples:
        Any stock model will do. This tiny one needs no download:

        >>> from transformers import BertConfig, BertModel, BertTokenizer
        >>> tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "u", "##p"]
        >>> tokenizer = BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
        >>> model = BertModel(BertConfig(vocab_size=len(tokens), hidden_size=12, num_hidden_layers=1))
        >>> texts = ["up", "u up", "up up"]
        >>> result = extend_vocabulary(model, tokenizer, texts, new_tokens=1, steps=0, eval_texts=["u"])
        >>> tokenizer.tokenize("up"), result.tokenizer.tokenize("up")
        (['u', '##p'], ['up'])
    """
    new_tokens = whole_number("new_tokens", new_tokens, 1, MAX_VOCAB_SIZE)
    learning = Learning(whole_number("steps", steps, 0), torch_seed(seed), untie)
    counts = CorpusCounts(min_texts)
    shown = Progress(progress)
    source = Source(model, tokenizer, revision)
    # The tokens must suit the file's own pre-tokenizer, which servers obey although a tokenizer class may not.
    in_file = source.tokenizer_files.vocabulary
    is_allowed = build_token_filter(keep, [in_file, source.vocabulary])

    corpus = hold_out(draw_sample(shown.track(read_texts(texts), "Reading"), learning.seed), eval_texts, learning.seed)
    reader = WordReader(in_file)
    reader.count(shown.track(corpus.training, "Counting words"), counts, source.folder.modules.lowers_text)
    tokens = learn_tokens(in_file, counts, new_tokens, is_allowed)
    if not tokens:
        raise ValueError(
            "The texts yield no new token. Their words are single tokens already, or keep holds them, or they occur in "
            f"fewer texts than min_texts ({min_texts}). Give more texts, or split a long document into several."
        )

    files = replace(source.tokenizer_files, vocabulary=in_file.extend(tokens))
    result = learn_and_measure(source, _describe_change(source, tokens), files, corpus, learning, shown)
    report = result.report
    remedy = "Give more text or steps, or ask for fewer new tokens." + ("" if untie else " Or let the head be untied.")
    failures = judge(report, "your text", MAX_LOSS, remedy)
    remedy = 'Try keep="ascii"' + (", or untie=False (--keep-tied)." if report["untied"] else ".")
    failures += judge(report["general"], "general English", MAX_LOSS, remedy)
    other_warnings = _list_warnings(report, new_tokens, reader.cuts_at_marks(corpus.training))
    add_verdict(report, failures, other_warnings, is_measured="cosine" in report)
    return result


def _describe_change(source: Source, tokens: list[NewToken]) -> VocabularyChange:
    """New tokens use up any padding of the embedding matrix first."""
    old_size, old_rows = source.vocabulary.size, count_rows(source.model)
    new_size = old_size + len(tokens)
    pieces: list[tuple[int, ...]] = [(index,) for index in range(old_rows)]
    pieces[old_size:new_size] = [token.old_ids for token in tokens]
    rows = max(old_rows, source.pad_rows(new_size))
    return VocabularyChange(source.vocabulary.extend(tokens), pieces, rows, range(old_size, new_size))


def _list_warnings(report: Report, wanted: int, cuts_at_marks: bool) -> list[str]:
    found = []
    added = report["entries"]["after"] - report["entries"]["before"]
    shortfall = f"The texts yield only {added:,} new tokens, not {wanted:,}. " if added < wanted else ""
    if cuts_at_marks:
        found.append(
            f"{shortfall}The tokenizer's split pattern cuts words at every vowel sign or other combining mark, and no "
            "token can span a cut. To get whole words, transplant the model onto a tokenizer that keeps marks."
        )
    elif shortfall:
        found.append(f"{shortfall}Give more text.")
    unknown = report.get("unknown_per_text")
    if unknown and unknown["before"] > unknown["after"] + 1:
        found.append("Much of this text was unknown to the model, which new rows cannot teach it. Fine-tune it next.")
    return found
