"""Users' text, made safe to show."""

import re
import unicodedata
from pathlib import PurePath

# Controls, line and paragraph separators, the controls of writing direction, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_DOTTED_CIRCLE = "\u25cc"


def visible(text: str) -> str:
    r"""Write as escapes the characters that would steer a terminal or reorder a line.

    >>> print(visible("a\x1b[0m\n"))
    a\x1b[0m\n
    """
    return _UNSAFE.sub(lambda match: _escaped(match[0]), text)


def visible_alone(text: str) -> str:
    r"""`visible`, for a fragment that must be seen: invisible characters are escaped, and a first mark gets a base.

    >>> print(visible_alone("\u0301a\u200b"))
    ◌́a\u200b
    """
    shown = "".join(_escaped(one) if unicodedata.category(one) == "Cf" else one for one in visible(text))
    starts_with_mark = bool(text) and unicodedata.category(text[0]).startswith("M")
    return _DOTTED_CIRCLE + shown if starts_with_mark else shown


def _escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def first_line(error: Exception) -> str:
    """The start of a library's message, whose further lines are mostly advice that does not apply."""
    return str(error).strip().partition("\n")[0]


def count_of(number: int, noun: str) -> str:
    """A number with its noun.

    >>> count_of(1, "token"), count_of(1200, "token")
    ('1 token', '1,200 tokens')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_names(names: list[str]) -> list[str]:
    """Cut each Hub name or path down to the fewest last parts that tell it from the others.

    Reports are shared, and a whole path often holds the name of its user.

    >>> short_names(["openai-community/gpt2", "/home/me/old/bpe", "/home/me/new/bpe"])
    ['gpt2', 'old/bpe', 'new/bpe']
    """
    paths = [PurePath(name).parts for name in names]
    shortened = []
    for name, parts in zip(names, paths, strict=True):
        others = [other for other in paths if other != parts]
        kept = 1
        while kept < len(parts) and any(other[-kept:] == parts[-kept:] for other in others):
            kept += 1
        shortened.append(name if kept >= len(parts) else "/".join(parts[-kept:]))
    # Two names can be one path, as "bpe" and "./bpe" are.
    return shortened if len(set(shortened)) == len(set(names)) else names
