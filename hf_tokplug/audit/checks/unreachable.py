"""Tokens that no text gives."""

import heapq
from collections.abc import Iterator
from itertools import product

from hf_tokplug.audit.finding import Finding, name_some
from hf_tokplug.audit.subject import Subject
from hf_tokplug.audit.vocabulary import Vocabulary

_UNKNOWN_LETTER = "\ua66e"  # so rare that it will not join its neighbours


def check_unreachable_tokens(subject: Subject) -> Iterator[Finding]:
    if subject.vocabulary is None or not (tokens := find_unreachable_tokens(subject, subject.vocabulary)):
        return
    text = subject.vocabulary.texts[tokens[0]]
    yield Finding(
        "unreachable-tokens",
        "note",
        f"No text was found that gives {name_some(tokens)}. Their own text becomes other tokens, whatever is around.",
        f"{text!r} becomes {subject.tokenize(text)}.",
        "Their rows are never trained, so suppress them in generation. To use one, pass its text to add_tokens.",
        tuple(tokens),
    )


def find_unreachable_tokens(subject: Subject, vocabulary: Vocabulary) -> list[str]:
    """Try each token's text between various neighbours, until it gives that token.

    Parts of characters have no text, and are not tried. They are there for completeness, and are rarely used anyway.
    """
    left = list(vocabulary.texts)
    for before, after in _list_contexts(vocabulary):
        rows = subject.encode([before + vocabulary.texts[token] + after for token in left])
        left = [token for token, ids in zip(left, rows, strict=True) if vocabulary.ids[token] not in ids]
    return sorted(left, key=vocabulary.ids.__getitem__)


def _list_contexts(vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """List what to put before and after a token's text.

    A token from the inside of a word needs a neighbour that does not merge with it. WordPiece gives up on a word with
    an unknown letter, so it gets the vocabulary's last letters, which are its rarest.
    """
    letters = (token for token in vocabulary.ids if len(token) == 1 and token.islower())
    rare_letters = heapq.nlargest(3, letters, key=vocabulary.ids.__getitem__)
    before = ["", _UNKNOWN_LETTER, *rare_letters, "1", ".", "\n", " "]
    after = ["", _UNKNOWN_LETTER, "\N{SNOWMAN}", "1", "\n"]
    return [(one, other) for other, one in product(after, before)]
