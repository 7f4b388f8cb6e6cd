"""Making an example short enough to read."""

from collections.abc import Callable


def shrink(text: str, still_shows: Callable[[str], bool]) -> str:
    """Cut characters off both ends of a text for as long as what is left shows the fault.

    >>> shrink("a pier  12 long", lambda text: "  1" in text)
    '  1'
    """
    while len(text) > 1 and still_shows(text[:-1]):
        text = text[:-1]
    while len(text) > 1 and still_shows(text[1:]):
        text = text[1:]
    return text
