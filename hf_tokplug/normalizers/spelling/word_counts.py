"""The corrector's language model: counts of English words in general, and of words and pairs in the user's texts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import pairwise

from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.rare_strings import MIN_TEXTS, CorpusCounts

EDGE = "."  # stands for punctuation, and for either end of a text
NOTICE = (
    "The counts under 'general' come from SymSpell's English frequency dictionary, copyright Wolf Garbe and mmb L, "
    "under the MIT licence. It was made from Google Books Ngram data (CC BY 3.0) and from SCOWL, copyright Kevin "
    "Atkinson, whose licence permits any use with this notice. Keep the notice with any copy."
)
_GENERAL_FILE = "frequency_dictionary_en_82_765.txt"
_WORD_OR_PUNCTUATION = re.compile(r"[^\W_]+(?:['’][^\W_]+)?|[.,;:!?]")
_MAX_OWN_WORDS = 100_000
_MAX_PAIRS = 200_000
_GENERAL_AS_WORDS = 5000  # the user's texts weigh as much as the general list once they have this many words
_MIN_GENERAL_SHARE = 0.1
_SMOOTHING = 100  # how often a word must occur before its own followers count as much as words at large
_MIN_ORDINARY_COUNT = 100_000  # in the general list, which has foreign words among its rarer ones

# The probability of an unknown word, by its length. A correction has to beat this, so it sets how cautious we are.
# Short unknown words are mostly names and abbreviations, and nearly each lies one edit from some word. The values were
# fitted so that changing a name costs twice as much as missing a typo.
_UNKNOWN_BY_LENGTH = (3e-6, 3e-6, 3e-6, 3e-6, 1e-7, 3e-8, 1e-8, 1e-8, 3e-9, 3e-10, 1e-10, 1e-11)
_UNKNOWN_BY_LENGTH_IN_FORMAT_2 = (1e-7, 1e-7, 1e-7, 1e-7, 3e-9, 3e-10, 1e-10, 1e-11)  # which did not save them


def split_words(text: str) -> list[str]:
    """List a text's words in lower case, with EDGE for punctuation."""
    found = _WORD_OR_PUNCTUATION.findall(text.lower().replace("’", "'"))
    return [word if word[0].isalnum() else EDGE for word in found]


@dataclass(frozen=True, eq=False)
class WordCounts:
    general: dict[str, int]
    own: dict[str, int]  # from the user's texts
    pairs: dict[str, int]  # by two of the own words with a space between them
    unknown_by_length: Sequence[float] = _UNKNOWN_BY_LENGTH  # the last one holds for all longer words

    @classmethod
    def learn(cls, texts: Iterable[str], further_words: Iterable[str], min_texts: int = MIN_TEXTS) -> "WordCounts":
        """Count the texts, which are read once. `further_words` join the general list as its rarest.

        The counts are saved with the tokenizer, so they keep only what `min_texts` distinct texts hold, and nothing
        with a digit. That also leaves out most of the texts' own typos.
        """
        general = _read_general_list()
        general = dict.fromkeys(further_words, min(general.values())) | general
        words = CorpusCounts(min_texts)
        pairs = CorpusCounts(min_texts)
        for text in texts:
            found = [EDGE, *split_words(text)]
            words.add(text, found)
            pairs.add(text, map(" ".join, pairwise([*found, EDGE])))
        own = {word: count for word, count in words.select_common().items() if not any(map(str.isdigit, word))}
        own = _keep_commonest(own, _MAX_OWN_WORDS)
        own_pairs = {pair: count for pair, count in pairs.select_common().items() if own.keys() >= set(pair.split())}
        return cls(dict(sorted(general.items())), own, _keep_commonest(own_pairs, _MAX_PAIRS))

    @classmethod
    def from_dict(cls, saved: JsonObject) -> "WordCounts":
        unknown_by_length = saved.get("unknown_by_length", _UNKNOWN_BY_LENGTH_IN_FORMAT_2)
        return cls(saved["general"], saved["own"], saved["pairs"], tuple(unknown_by_length))

    def to_dict(self) -> JsonObject:
        return {"notice": NOTICE, **self.__getstate__()}

    def __getstate__(self) -> JsonObject:
        return {name: getattr(self, name) for name in ("general", "own", "pairs", "unknown_by_length")}

    def __deepcopy__(self, memo: dict[int, object]) -> "WordCounts":
        return self  # it never changes

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """The probability of each known word, whatever its neighbours."""
        own_total = sum(self.own.values())
        general_share = max(_GENERAL_AS_WORDS / (_GENERAL_AS_WORDS + own_total), _MIN_GENERAL_SHARE)
        per_general_count = general_share / sum(self.general.values())
        probabilities = {word: count * per_general_count for word, count in self.general.items()}
        for word, count in self.own.items():
            probabilities[word] = probabilities.get(word, 0) + (1 - general_share) * count / own_total
        return probabilities

    def is_ordinary(self, word: str) -> bool:
        """Tell whether a word is a sign that its text is English."""
        return word in self.own or self.general.get(word, 0) >= _MIN_ORDINARY_COUNT

    def has_pair(self, first: str, second: str) -> bool:
        """Tell whether the user's texts have these two words side by side."""
        return f"{first} {second}" in self.pairs

    def score(self, before: str, word: str, after: str) -> float:
        """Return a number in proportion to the probability of a word between these two.

        It takes no logarithm, because plain arithmetic gives the same result on every machine.
        """
        return self._estimate_after(before, word) * self._estimate_after(word, after)

    def _estimate_after(self, first: str, second: str) -> float:
        """Estimate P(second | first), smoothed towards P(second)."""
        if_unknown = self.unknown_by_length[min(len(second), len(self.unknown_by_length) - 1)]
        probability = self.probabilities.get(second) or if_unknown
        pair_count = self.pairs.get(f"{first} {second}", 0)
        return (pair_count + _SMOOTHING * probability) / (self.own.get(first, 0) + _SMOOTHING)


def _keep_commonest(counts: dict[str, int], limit: int) -> dict[str, int]:
    return dict(sorted(Counter(counts).most_common(limit)))


def _read_general_list() -> dict[str, int]:
    try:
        listing = files("symspellpy").joinpath(_GENERAL_FILE).read_text("utf-8-sig")
    except ImportError:
        raise ImportError('mend_typos needs a word list: pip install symspellpy, or ".[typos]"') from None
    return {word: int(count) for word, count in map(str.split, listing.splitlines())}
