"""What a metric is computed from."""

from dataclasses import dataclass

from hf_tokplug.comparison.counting.counts import TextCounts, TokenCounts
from hf_tokplug.comparison.counting.robustness import Perturbations, measure_overlap
from hf_tokplug.showing.view import TokenizerView

# Average lengths in characters, with the space. In the Universal Declaration of Human Rights, Tamil's words are the
# longest at 9.5. ICU's words of Thai, Khmer and Burmese average about 5, and what lies between their spaces 10 to 20.
_LONGER_THAN_A_WORD = 12
_LONGER_THAN_AN_UNSPACED_WORD = 8


@dataclass(frozen=True)
class Measurement:
    """One tokenizer on one group, or on all groups together."""

    view: TokenizerView
    text: TextCounts
    tokens: TokenCounts
    perturbations: Perturbations
    collision_rate: float | None
    context_limit: int
    width: int
    phrase_groups: int | None  # the number of groups for which `takes_phrases_for_words` is true
    premium: float | None
    premium_gini: float | None

    # These are methods so that definitions.py, which the command line's help reads, need not import the tokenizers.

    def measure_typo_overlap(self) -> float | None:
        """Measure how much of a sample word's representation survives a typo."""
        return measure_overlap(self.view, self.perturbations.typos)

    def measure_case_overlap(self) -> float | None:
        """Measure how much of it survives a change of case."""
        return measure_overlap(self.view, self.perturbations.cases)


def takes_phrases_for_words(text: TextCounts, tokens: TokenCounts) -> bool:
    """Whether a hashed tokenizer's words are too long to be words, as when it looks for spaces in Thai."""
    is_mostly_unspaced = 2 * text.unspaced_characters > text.visible_characters
    longest = _LONGER_THAN_AN_UNSPACED_WORD if is_mostly_unspaced else _LONGER_THAN_A_WORD
    return text.characters > longest * tokens.positions
