"""Running a pattern of Python's `re` under a time limit, since a saved folder may hold one such as `(a+)+$`.

`re` cannot be stopped. The `regex` package can, but it reads some patterns differently: its `\\w` takes combining
marks, for one. So `re` parses the pattern, and we write it out again in terms that can mean only one thing.
"""

import re
from collections.abc import Callable
from functools import cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np
import regex

from hf_tokplug.core.text_batch import CODE_POINTS, from_codes

TIME_LIMIT = 2.0  # seconds of processor time for one search
# `regex` makes a copy of a repeated part for each time that it must match, so `(a{9999}){9999}` would fill the memory.
_MAX_UNROLLED_LENGTH = 20_000_000
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w", "NOT_WORD": r"\W"}
_REPEAT_MODES = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}


def build_bounded_matcher(pattern: re.Pattern[str], method: str, label: str) -> Callable[[str], object]:
    """Make a function that acts like this method of the pattern, but raises a ValueError if it takes too long."""
    tree = _parser.parse(pattern.pattern, pattern.flags)
    written, unrolled_length = _write_sequence(tree, pattern.flags)
    if unrolled_length > _MAX_UNROLLED_LENGTH:
        raise ValueError(f"{label} has repeats that are too long to run safely: {pattern.pattern!r:.80}. Simplify it.")
    run = getattr(regex.compile(written, regex.VERSION0), method)

    def match(text: str) -> object:
        try:
            # It keeps the GIL, so that the work of other Python threads does not count against the limit.
            found = run(text, timeout=TIME_LIMIT, concurrent=False)
            return list(found) if method == "finditer" else found
        except TimeoutError:
            raise ValueError(
                f"{label} took over {TIME_LIMIT:g} seconds on {len(text):,} characters: {pattern.pattern!r:.80}. "
                "Rewrite it without repeats that can match the same text in many ways."
            ) from None

    return match


def _write_sequence(nodes: Any, flags: int) -> tuple[str, int]:
    """Write parsed nodes as a pattern without flags. Also return its length with every repeat unrolled."""
    written = [_write_node(operator.name, argument, flags) for operator, argument in nodes]
    return "".join(text for text, _ in written), sum(length for _, length in written)


def _write_node(operator: str, argument: Any, flags: int) -> tuple[str, int]:
    def enclose(opening: str, *branches: Any, flags: int = flags) -> tuple[str, int]:
        written = [_write_sequence(branch, flags) for branch in branches]
        return f"({opening}{'|'.join(text for text, _ in written)})", 2 + sum(length for _, length in written)

    match operator, argument:
        case "BRANCH", (_, branches):
            return enclose("?:", *branches)
        case "SUBPATTERN", (group, added_flags, removed_flags, body):
            return enclose("?:" if group is None else "", body, flags=(flags | added_flags) & ~removed_flags)
        case "ATOMIC_GROUP", body:
            return enclose("?>", body)
        case "ASSERT" | "ASSERT_NOT", (direction, body):
            return enclose(("?" if direction > 0 else "?<") + ("=" if operator == "ASSERT" else "!"), body)
        case "GROUPREF_EXISTS", (group, if_matched, otherwise):
            return enclose(f"?({group})", if_matched, otherwise or [])
        case _, (least, most, body) if operator in _REPEAT_MODES:
            text, length = enclose("?:", body)
            counts = f"{least}," if most is _parser.MAXREPEAT else f"{least},{most}"
            return f"{text}{{{counts}}}{_REPEAT_MODES[operator]}", length * (least + 1)
    text = _write_leaf(operator, argument, flags)
    return text, len(text)


def _write_leaf(operator: str, argument: Any, flags: int) -> str:
    match operator:
        case "LITERAL":
            return _write_class([(_parser.LITERAL, argument)], flags)
        case "NOT_LITERAL":
            return _write_class([(_parser.NEGATE, None), (_parser.LITERAL, argument)], flags)
        case "IN":
            return _write_class(argument, flags)
        case "ANY":
            return "(?s:.)" if flags & re.DOTALL else "."
        case "AT":
            return _write_anchor(argument.name.removeprefix("AT_"), flags)
        case "GROUPREF":
            return rf"(?i:\g<{argument}>)" if flags & re.IGNORECASE else rf"\g<{argument}>"
        case "FAILURE":
            return "(?!)"
    raise ValueError(f"A pattern with {operator} cannot be run under a time limit.")


def _write_anchor(anchor: str, flags: int) -> str:
    word = "[" + _list_ranges(r"\w", flags & re.ASCII) + "]"
    return {
        "BEGINNING": "(?m:^)" if flags & re.MULTILINE else "^",
        "END": "(?m:$)" if flags & re.MULTILINE else "$",
        "BEGINNING_STRING": r"\A",
        "END_STRING": r"\Z",
        "BOUNDARY": f"(?(?<={word})(?!{word})|(?={word}))",
        "NON_BOUNDARY": f"(?(?<={word})(?={word})|(?!{word}))",
    }[anchor]


def _write_class(members: Any, flags: int) -> str:
    negation = ""
    listed = ""
    categories = ""
    for operator, argument in members:
        if operator is _parser.NEGATE:
            negation = "^"
        elif operator is _parser.CATEGORY:
            categories += _list_ranges(_CATEGORIES[argument.name.removeprefix("CATEGORY_")], flags & re.ASCII)
        else:
            listed += _write_range(*argument) if operator is _parser.RANGE else _write_range(argument, argument)
    if listed and flags & re.IGNORECASE:
        listed = _list_ranges(f"[{listed}]", flags & (re.IGNORECASE | re.ASCII))
    return f"[{negation}{listed}{categories}]"


@cache
def _list_ranges(character_class: str, flags: int) -> str:
    """Ask `re` which characters a class matches, and write those as ranges."""
    runs = re.finditer(f"{character_class}+", _join_all_characters(), flags)
    return "".join(_write_range(run.start(), run.end() - 1) for run in runs)


@cache
def _join_all_characters() -> str:
    return from_codes(np.arange(CODE_POINTS))


def _write_range(first: int, last: int) -> str:
    return rf"\U{first:08x}" if first == last else rf"\U{first:08x}-\U{last:08x}"
