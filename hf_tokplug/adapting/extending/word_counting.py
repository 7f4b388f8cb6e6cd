"""The words of a corpus, as a stock tokenizer's model receives them."""

import re
from collections.abc import Iterable

import regex

from hf_tokplug.core.rare_strings import CorpusCounts
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

# Llama's tokenizer gives its model whole texts, but no token should run from one word into the next. A long run without
# spaces, as in Chinese, counts as several words, since the time to merge grows with the square of a word's length.
_WORD = re.compile("▁*[^▁]{1,256}|▁+")
_NEVER = "(?!)"
_LETTER_WITH_MARK = regex.compile(r"\p{L}\p{M}")


class WordReader:
    """Runs the steps of a tokenizer that come before its model."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._normalizer = vocabulary.tokenizer.normalizer
        self._pre_tokenizer = vocabulary.tokenizer.pre_tokenizer
        longest_first = sorted(vocabulary.added_ids, key=len, reverse=True)
        self._added_tokens = re.compile("|".join(map(re.escape, longest_first)) or _NEVER)

    def split(self, text: str, cut_long: bool = True) -> list[str]:
        """Normalize and pre-tokenize a text, and leave out its added tokens."""
        words: list[str] = []
        for part in filter(None, self._added_tokens.split(text)):
            if self._normalizer is not None:
                part = self._normalizer.normalize_str(part)
            splits = [(part, None)] if self._pre_tokenizer is None else self._pre_tokenizer.pre_tokenize_str(part)
            for split, _ in splits:
                words += _WORD.findall(split) if cut_long else [split]
        return words

    def count(self, texts: Iterable[str], counts: CorpusCounts, also_lowered: bool = False) -> None:
        """Count the words of the texts. `also_lowered` adds them in lower case, for a model that may get them so."""
        for text in texts:
            counts.add(text, self.split(text) + (self.split(text.lower()) if also_lowered else []))

    def cuts_at_marks(self, texts: list[str]) -> bool:
        """Tell whether the texts are full of combining marks, which the pre-tokenizer cuts from their letters."""
        sample = " ".join(text[:1000] for text in texts[:100])
        pairs = _LETTER_WITH_MARK.findall(sample)
        return len(pairs) > len(sample) / 20 and len(self.split(pairs[0])) > 1
