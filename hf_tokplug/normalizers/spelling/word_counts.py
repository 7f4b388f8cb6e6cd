"""How likely each English word is: in general, and beside its neighbours in the user's own texts."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import pairwise

from hf_tokplug.core.files import JsonObject

EDGE = "."  # stands for punctuation, and for either end of a text
NOTICE = (
    "The counts under 'general' come from SymSpell's English frequency dictionary, copyright Wolf Garbe and mmb L, "
    "under the MIT licence. It was made from Google Books Ngram data (CC BY 3.0) and from SCOWL, copyright Kevin "
    "Atkinson, whose licence permits any use with this notice. Keep the notice with any copy."
)
_GENERAL_FILE = "frequency_dictionary_en_82_765.txt"
_TOKEN = re.compile(r"[^\W_]+(?:['’][^\W_]+)?|[.,;:!?]")
_MOST_OWN_WORDS = 100_000
_MOST_PAIRS = 200_000
_GENERAL_SHARE = 0.1  # at least; more while the user's texts are few
_GENERAL_AS_WORDS = 5000  # the user's texts weigh as much as the general list once they have this many words
_SMOOTHING = 100  # uses of a word before its own followers count as much as words at large
# The probability of a word that no list has, by its length. A short one is often an abbreviation.
_UNSEEN = (1e-7, 1e-7, 1e-7, 1e-7, 3e-9, 3e-10, 1e-10, 1e-11)
_ORDINARY_USES = 100_000  # in the general list, which has foreign words among its rarer ones


def tokens_of(text: str) -> list[str]:
    """The words in lower case, with EDGE for punctuation."""
    return [token if token[0].isalnum() else EDGE for token in _TOKEN.findall(text.lower().replace("’", "'"))]


@dataclass(frozen=True, eq=False)
class WordCounts:
    general: dict[str, int]
    own: dict[str, int]
    pairs: dict[str, int]  # by two of the own words with a space between them

    @classmethod
    def learn(cls, texts: Iterable[str], further_words: Iterable[str]) -> "WordCounts":
        """Count the texts, which are read once. `further_words` join the general list as its rarest."""
        general = _read_general()
        general = dict.fromkeys(further_words, min(general.values())) | general
        own: Counter[str] = Counter()
        pairs: Counter[str] = Counter()
        for text in texts:
            tokens = [EDGE, *tokens_of(text)]
            own.update(tokens)
            pairs.update(map(" ".join, pairwise([*tokens, EDGE])))
        # The texts have typos too. A word that is in no list has to come twice.
        words = {word: uses for word, uses in own.most_common(_MOST_OWN_WORDS) if uses > 1 or word in general}
        known_pairs = Counter({pair: uses for pair, uses in pairs.items() if words.keys() >= set(pair.split())})
        return cls(general, words, dict(known_pairs.most_common(_MOST_PAIRS)))

    @classmethod
    def from_dict(cls, saved: JsonObject) -> "WordCounts":
        return cls(saved["general"], saved["own"], saved["pairs"])

    def to_dict(self) -> JsonObject:
        return {"notice": NOTICE, **self.__getstate__()}

    def __getstate__(self) -> JsonObject:
        return {"general": self.general, "own": self.own, "pairs": self.pairs}

    def __deepcopy__(self, memo: dict[int, object]) -> "WordCounts":
        return self  # it never changes

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """Of every known word, whatever its neighbours."""
        own_total = sum(self.own.values())
        general_share = max(_GENERAL_AS_WORDS / (_GENERAL_AS_WORDS + own_total), _GENERAL_SHARE)
        per_general_use = general_share / sum(self.general.values())
        probabilities = {word: uses * per_general_use for word, uses in self.general.items()}
        for word, uses in self.own.items():
            probabilities[word] = probabilities.get(word, 0) + (1 - general_share) * uses / own_total
        return probabilities

    def is_ordinary(self, word: str) -> bool:
        """Whether a word is a sign that its text is English."""
        return word in self.own or self.general.get(word, 0) >= _ORDINARY_USES

    def has_pair(self, first: str, second: str) -> bool:
        """Whether the user's texts have these two side by side."""
        return f"{first} {second}" in self.pairs

    def likelihood(self, before: str, word: str, after: str) -> float:
        """In proportion to the chance of a word between these two. Plain arithmetic is the same on every machine."""
        return self._chance_after(before, word) * self._chance_after(word, after)

    def _chance_after(self, first: str, second: str) -> float:
        probability = self.probabilities.get(second) or _UNSEEN[min(len(second), len(_UNSEEN) - 1)]
        uses_together = self.pairs.get(f"{first} {second}", 0)
        return (uses_together + _SMOOTHING * probability) / (self.own.get(first, 0) + _SMOOTHING)


def _read_general() -> dict[str, int]:
    try:
        listing = files("symspellpy").joinpath(_GENERAL_FILE).read_text("utf-8-sig")
    except ImportError:
        raise ImportError('mend_typos needs a word list: pip install symspellpy, or ".[typos]"') from None
    return {word: int(uses) for word, uses in map(str.split, listing.splitlines())}
