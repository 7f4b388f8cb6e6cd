"""Slow, obvious twins of the compiled splitters. Grapheme clusters come from the `regex` package."""

from itertools import accumulate, groupby, pairwise

import regex

from hf_tokplug.core.unicode_tables import LETTER, SPACE, WORD, property_table


def has(flag, character):
    return bool(property_table()[ord(character)] & flag)


def clusters(text):
    return regex.findall(r"\X", text)


def kind_of_cluster(cluster):
    if has(LETTER, cluster[0]):
        return "letter"
    return "space" if has(SPACE, cluster[0]) and has(SPACE, cluster[-1]) else "other"


def cut_whole_text(name, text):
    """The whole text in pieces, each with whether it is a word."""
    if name == "unicode":
        for kind, run in groupby(clusters(text), kind_of_cluster):
            for piece in run if kind == "other" else ["".join(run)]:
                yield piece, kind != "space"
    else:
        for (is_space, _), run in groupby(text, lambda c: (has(SPACE, c), name == "punctuation" and has(WORD, c))):
            yield "".join(run), not is_space


def spans(name, text):
    found = list(cut_whole_text(name, text))
    edges = pairwise(accumulate((len(piece) for piece, _ in found), initial=0))
    return [span for span, (_, is_word) in zip(edges, found, strict=True) if is_word]


def cut(piece, limit):
    """Pieces of at most `limit` characters that end on the last cluster edge in reach."""
    edges = list(accumulate(map(len, clusters(piece))))
    start = 0
    while len(piece) - start > limit:
        end = max((edge for edge in edges if start < edge <= start + limit), default=start + limit)
        yield piece[start:end]
        start = end
    yield piece[start:]


def words(name, text, limit):
    """What a trigram tokenizer makes positions of: each word, and whether it follows a single space."""
    pieces = [part for piece, _ in cut_whole_text(name, text) for part in cut(piece, limit)]
    after_space = False
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        if piece == " " and following not in (" ", None):
            after_space = True
        else:
            yield piece, after_space
            after_space = False
