"""Users' text, made safe to show."""

import re
import unicodedata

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


def short_names(names: list[str]) -> list[str]:
    """Hub names and paths without what comes before the last slash, if that leaves them distinct."""
    short = [name.rstrip("/").rpartition("/")[2] or name for name in names]
    return short if len(set(short)) == len(names) else names
