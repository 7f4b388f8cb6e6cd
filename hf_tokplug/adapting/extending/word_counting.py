"""The words of a corpus, as a stock tokenizer's model receives them."""

import re
from collections import Counter
from collections.abc import Iterable

from hf_tokplug.adapting.stock.vocabulary import Vocabulary

# Llama's tokenizer gives its model whole texts. But no entry should run from one word into the next.
_WORD = re.compile("▁*[^▁]+|▁+")
_NEVER = "(?!)"
# Longer runs are no words, and WordPiece would read them as unknown whatever its entries.
MAX_WORD_LENGTH = 1024


class WordReader:
    """Runs the steps of a tokenizer that come before its model."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._normalizer = vocabulary.tokenizer.normalizer
        self._pre_tokenizer = vocabulary.tokenizer.pre_tokenizer
        longest_first = sorted(vocabulary.added_ids, key=len, reverse=True)
        self._added_tokens = re.compile("|".join(map(re.escape, longest_first)) or _NEVER)

    def words(self, text: str) -> list[str]:
        """Normalized and split, without the added tokens."""
        words: list[str] = []
        for stretch in filter(None, self._added_tokens.split(text)):
            if self._normalizer is not None:
                stretch = self._normalizer.normalize_str(stretch)
            splits = [(stretch, None)] if self._pre_tokenizer is None else self._pre_tokenizer.pre_tokenize_str(stretch)
            for split, _ in splits:
                words += _WORD.findall(split) if "▁" in split else [split]
        return words

    def count(self, batches: Iterable[list[str]]) -> Counter[str]:
        """How often each word occurs."""
        counts: Counter[str] = Counter()
        for texts in batches:
            for text in texts:
                counts.update(self.words(text))
        return counts
