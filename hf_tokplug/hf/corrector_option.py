"""From the `mend_typos` argument to a corrector."""

import re
from collections.abc import Iterable
from os import PathLike
from typing import TypeAlias

from hf_tokplug.core.rare_strings import MIN_TEXTS
from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.normalizers.spelling.corrector import Corrector
from hf_tokplug.normalizers.spelling.word_counts import EDGE, WordCounts

# True, whatever `read_corpus` takes, or the counts of a saved tokenizer.
CorrectorOption: TypeAlias = bool | str | PathLike[str] | Iterable[object] | WordCounts

_MARKED_WORD = re.compile(r"(?<=\A[Ġ▁])[a-z]{3,}\Z|\A[a-z]{3,}(?=</w>\Z)")
_BARE_WORD = re.compile(r"\A[a-z]{3,}\Z")


def build_corrector(option: CorrectorOption, model: SubwordModel, min_texts: int = MIN_TEXTS) -> Corrector | None:
    if option is False:
        return None
    if isinstance(option, WordCounts):
        return Corrector(option)
    if option is True:
        return Corrector(WordCounts.learn([], _list_whole_word_tokens(model)))

    from hf_tokplug.corpus.reader import read_corpus  # every subword tokenizer imports this module, and few need that

    counts = WordCounts.learn(read_corpus(option).texts(), _list_whole_word_tokens(model), min_texts)
    if not counts.own.keys() - {EDGE}:
        raise ValueError(
            f"No word of mend_typos is in min_texts={min_texts} distinct texts. Give more texts, lower min_texts if "
            "nothing in them is private, or pass mend_typos=True for general English alone."
        )
    return Corrector(counts)


def _list_whole_word_tokens(model: SubwordModel) -> list[str]:
    """List the vocabulary's whole words, which the corrector must treat as correct.

    BPE and SentencePiece mark them (Ġcard, ▁card, card</w>). In WordPiece they are the tokens without ##.
    """
    tokens = sorted(model.vocabulary())
    marked = [match[0] for match in map(_MARKED_WORD.search, tokens) if match]
    return marked or list(filter(_BARE_WORD.search, tokens))
