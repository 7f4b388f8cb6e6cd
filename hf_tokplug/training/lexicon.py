"""Choosing the words that a trigram model can predict."""

from collections import Counter
from collections.abc import Iterable

from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.text.batch import batches_of
from hf_tokplug.validation import whole_number


def build_lexicon(texts: Iterable[str], size: int, tokenizer: TrigramTokenizer | None = None) -> list[str]:
    """The `size` commonest words as `tokenizer` splits them, each with its leading space. The texts are read once.

    >>> build_lexicon(["the cat saw the cat"], size=2)
    [' cat', ' saw']
    """
    size, tokenizer = whole_number("size", size, 1), tokenizer or TrigramTokenizer()
    counts: Counter[str] = Counter()
    for batch in batches_of(texts):
        counts.update(tokenizer._words_of(batch, with_space=True))
    if not counts:
        raise ValueError("The texts hold no words to build a lexicon from.")
    words = [word for word in counts if tokenizer._can_be_in_lexicon(word)]
    return sorted(words, key=lambda word: (-counts[word], word))[:size]
