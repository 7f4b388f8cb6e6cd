"""Seeded typos, for measuring what a tokenizer or a model makes of them."""

import random
import re
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase

from hf_tokplug.core.validation import several_texts

MIN_LETTERS = 4
_WORD = re.compile(rf"[^\W\d_]{{{MIN_LETTERS},}}")


def add_typos(
    texts: Iterable[str], *, rate: float = 0.3, seed: int = 0, misspellings: Mapping[str, Sequence[str]] | None = None
) -> list[str]:
    """Make one random edit in some of the words of four letters or more.

    Args:
        texts: The texts.
        rate: The share of such words to change, from 0 to 1.
        seed: The same seed gives the same typos.
        misspellings: Maps a lower-case word to its wrong forms. A chosen word then gets one of those instead of an
            edit, or stays as it is if it has none.

    Returns:
        The texts with typos, in the same order.

    Raises:
        ValueError: `rate` is out of range.
        TypeError: `texts` is one string.

    Examples:
        >>> add_typos(["The card was received"], rate=1, misspellings={"received": ["recieved"]})
        ['The card was recieved']
    """
    if not 0 <= rate <= 1:
        raise ValueError(f"rate must be from 0 to 1, not {rate!r}.")
    generator = random.Random(seed)

    def misspell(match: re.Match[str]) -> str:
        word = match[0]
        if generator.random() >= rate:
            return word
        if misspellings is None:
            return edit_once(word, generator)
        forms = misspellings.get(word.lower())
        return _copy_case(word, generator.choice(forms)) if forms else word

    return [_WORD.sub(misspell, text) for text in several_texts(texts)]


def _copy_case(word: str, other: str) -> str:
    if word.isupper():
        return other.upper()
    return other.capitalize() if word.istitle() else other


def edit_once(word: str, generator: random.Random) -> str:
    """Delete, insert or replace a letter, or swap two. Outside ASCII a new letter is one of the word's own."""
    alphabet = ascii_lowercase if word.isascii() else word
    while True:
        index = generator.randrange(len(word))
        letter = generator.choice(alphabet)
        here = word[index]
        after = word[index + 1 :]
        deleted = after
        inserted = letter + here + after
        replaced = letter + after
        swapped = after[:1] + here + after[1:]
        edited = word[:index] + generator.choice((deleted, inserted, replaced, swapped))
        if edited != word:
            return edited
