"""Token strings that are one-to-one with ids: a mark, an optional escape, then the text."""

from hf_tokplug.engines.hashed.ids.packed_ids import AFTER_SPACE, CONTINUES

ESCAPE = "␛"
_MARKS = {AFTER_SPACE: "▁", CONTINUES: "##"}


def write(flags: int, text: str, escape: bool = False) -> str:
    """Make the token for text with the given id flags. It is escaped wherever `read` would otherwise go wrong.

    >>> write(AFTER_SPACE, "cat"), write(0, "▁cat")
    ('▁cat', '␛▁cat')
    """
    mark = _MARKS.get(flags, "")
    escape = escape or text.startswith(ESCAPE) or (not mark and text.startswith(tuple(_MARKS.values())))
    return mark + ESCAPE * escape + text


def read(token: str) -> tuple[int, str, bool]:
    """Take a token apart into the arguments of `write`."""
    flags = next((flags for flags, mark in _MARKS.items() if token.startswith(mark)), 0)
    text = token.removeprefix(_MARKS.get(flags, ""))
    return flags, text.removeprefix(ESCAPE), text.startswith(ESCAPE)
