"""The rule that keeps private text out of saved files: what we save from a corpus is common in it.

A name, an address or a card number occurs in few texts, however often those texts repeat it. So a string is saved only
if `min_texts` distinct texts hold it. Copies of one text count once.
"""

from collections import Counter
from collections.abc import Iterable

from hf_tokplug.core.validation import whole_number

MIN_TEXTS = 3


class CorpusCounts:
    """How often each string occurs in a corpus, and whether enough distinct texts hold it.

    Examples:
        >>> counts = CorpusCounts(min_texts=2)
        >>> for text in ["call Zorbina", "call Zorbina", "call back"]:
        ...     counts.add(text, text.split())
        >>> counts.select_common()
        {'call': 3}
    """

    def __init__(self, min_texts: int = MIN_TEXTS) -> None:
        self.min_texts = whole_number("min_texts", min_texts, 1)
        self.occurrences: Counter[str] = Counter()  # of rare strings too, so it must never be saved
        # The hashes of the first `min_texts` texts that hold each string. More would change no answer.
        self._text_hashes: dict[str, tuple[int, ...]] = {}

    def add(self, text: str, strings: Iterable[str]) -> None:
        """Count the strings, such as words or pairs of words, that were found in one text."""
        strings = list(strings)
        self.occurrences.update(strings)
        text_hash = hash(text)
        for string in strings:
            hashes = self._text_hashes.get(string, ())
            if len(hashes) < self.min_texts and text_hash not in hashes:
                self._text_hashes[string] = (*hashes, text_hash)

    def select_common(self) -> dict[str, int]:
        """Return the occurrences of each string that may be saved. The keys are sorted, to hide the word order."""
        common = [string for string, hashes in self._text_hashes.items() if len(hashes) == self.min_texts]
        return {string: self.occurrences[string] for string in sorted(common)}

    def are_common_together(self, strings: Iterable[str]) -> bool:
        """Tell whether enough texts hold one or another of these strings. A part that they share may then be saved."""
        hashes: set[int] = set()
        for string in strings:
            hashes.update(self._text_hashes.get(string, ()))
            if len(hashes) >= self.min_texts:
                return True
        return False
