"""From the `mend_typos` argument to a corrector."""

import re
from collections.abc import Iterable
from os import PathLike
from typing import TypeAlias

from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.normalizers.spelling.corrector import Corrector
from hf_tokplug.normalizers.spelling.word_counts import WordCounts

# True, whatever `read_corpus` takes, or the counts of a saved tokenizer.
MendingOption: TypeAlias = bool | str | PathLike[str] | Iterable[object] | WordCounts

# The "card" of "Ġcard", "▁card" or "card</w>".
_MARKED_WORD = re.compile(r"(?<=\A[Ġ▁])[a-z]{3,}\Z|\A[a-z]{3,}(?=</w>\Z)")
_BARE_WORD = re.compile(r"\A[a-z]{3,}\Z")


def corrector_for(option: MendingOption, model: SubwordModel) -> Corrector | None:
    if option is False:
        return None
    if isinstance(option, WordCounts):
        return Corrector(option)
    if option is True:
        return Corrector(WordCounts.learn([], _whole_words(model)))

    from hf_tokplug.corpus.reader import read_corpus  # every subword tokenizer imports this module, and few need that

    counts = WordCounts.learn(read_corpus(option).texts(), _whole_words(model))
    if not counts.pairs:
        raise ValueError("mend_typos holds no text. For general English alone, pass mend_typos=True.")
    return Corrector(counts)


def _whole_words(model: SubwordModel) -> list[str]:
    """A word that the model has an entry for is no stranger to it. WordPiece marks only what is not a whole word."""
    entries = sorted(model.vocabulary())
    marked = [match[0] for match in map(_MARKED_WORD.search, entries) if match]
    return marked or list(filter(_BARE_WORD.search, entries))
