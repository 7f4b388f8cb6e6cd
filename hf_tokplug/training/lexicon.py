"""Choosing the words that a trigram model can predict."""

from collections import Counter
from collections.abc import Iterable

from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.core.validation import whole_number
from hf_tokplug.hf.base import recognized_by
from hf_tokplug.hf.trigram import TrigramTokenizer, trigram_engine_of


def build_lexicon(texts: Iterable[str], size: int, tokenizer: TrigramTokenizer | None = None) -> list[str]:
    """Choose the commonest words of a corpus.

    Args:
        texts: The corpus, which is read once.
        size: The most words to return.
        tokenizer: What splits the texts into words. By default a plain `TrigramTokenizer`.

    Returns:
        The words, each with its leading space, commonest first.

    Raises:
        TypeError: `texts` is one string, or holds something other than strings.
        ValueError: `size` is not a positive whole number, or the texts hold no words.

    Examples:
        >>> build_lexicon(["the cat saw the cat"], size=2)
        [' cat', ' saw']
    """
    size = whole_number("size", size, 1)
    tokenizer = tokenizer or TrigramTokenizer()
    engine = trigram_engine_of(tokenizer)
    counts: Counter[str] = Counter()
    for batch in batches_of(texts):
        counts.update(engine.words(batch, recognized_by(tokenizer), with_space=True))
    if not counts:
        raise ValueError("The texts hold no words to build a lexicon from.")
    words = [word for word in counts if engine.can_be_in_lexicon(word)]
    return sorted(words, key=lambda word: (-counts[word], word))[:size]
