"""From a row of any format to a record: its text, its group and its gold words."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from hf_tokplug.corpus.records import DEFAULT_TEXT_COLUMN, CorpusError, ReadOptions, Record, naming_faults

Row: TypeAlias = Mapping[str, object]

MISSING = object()  # unlike None, which is an empty cell
_WORDS = "tokens"
_TAGS = "upos"
_INSTEAD_OF_TEXT = ("messages", "conversations", _WORDS)  # for a row that has no column "text"
_MESSAGE_TEXT = ("content", "value", "text")  # as chat templates, ShareGPT and others name it
_SPEAKER = ("role", "from", "speaker")
_TOOL_CALLS = ("tool_calls", "function_call")


def to_record(item: object, group: str, options: ReadOptions) -> Record:
    """The record of a string, or of a row such as JSON Lines and `datasets` give.

    Raises:
        CorpusError: If a column is missing, or holds something else than it should.

    Examples:
        >>> to_record({"translation": {"de": "Ja"}}, "wmt", ReadOptions("translation.de")).text
        'Ja'
    """
    if isinstance(item, str) and options.group_column is None:
        return Record(item, group)
    if isinstance(item, Record):
        return item
    if not isinstance(item, dict | Mapping):  # the test for a dict is much the faster
        expected = "a row" if options.group_column else "a text or a row"
        raise CorpusError(f"expected {expected}, not {item!r:.60}.")

    text = _text_of(item, options.text_column)
    if options.group_column is not None:
        group = _group_name(_required_cell(item, options.group_column))
        if not group and text.strip():
            raise CorpusError(f"the column {options.group_column!r} is empty.")
    return Record(text, group, _strings(item.get(_WORDS)), _strings(item.get(_TAGS)))


def to_records(items: Iterable[object], group: str, options: ReadOptions, noun: str) -> Iterator[Record]:
    """The record of each item. A fault is named by the noun and the item's number, such as "row 7"."""
    done = 0
    with naming_faults(lambda: f"{noun} {done + 1}"):
        for item in items:
            yield to_record(item, group, options)
            done += 1  # only now, since a fault in getting the next item is that item's


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column with this name, whatever its letter case and white space, or None.

    Raises:
        CorpusError: If several columns fit equally well.
    """
    wanted = _plain_name(name)
    matches = [column for column in columns if _plain_name(column) == wanted]
    if matches.count(name) == 1:
        return name
    if len(matches) > 1:
        raise CorpusError(f"more than one column is named {name!r}.")
    return matches[0] if matches else None


def _plain_name(column: object) -> str:
    return " ".join(str(column).split()).casefold()


def find_cell(container: object, name: str) -> object:
    """The value of a column, or `MISSING`. A dot in the name leads into a nested row or list.

    >>> find_cell({"answers": [{"text": "42"}]}, "answers.0.text")
    '42'
    """
    if isinstance(container, dict | Mapping):
        key = name if name in container else find_column(name, container)
        if key is not None:
            return container[key]
    elif isinstance(container, list) and name.isdecimal():
        return container[int(name)] if int(name) < len(container) else None

    outer_name, _, inner_name = name.partition(".")
    if not inner_name:
        return MISSING
    inner = find_cell(container, outer_name)
    return inner if inner is None or inner is MISSING else find_cell(inner, inner_name)


def columns_to_read(columns: Sequence[str], options: ReadOptions) -> list[str]:
    """Those of a table's columns that `to_record` looks at. The others may hold images or audio.

    Raises:
        CorpusError: If the table lacks the text column or the group column.
    """

    def holder_of(name: str) -> str | None:
        return find_column(name, columns) or find_column(name.partition(".")[0], columns)

    text_holder = holder_of(options.text_column) or _column_instead_of(options.text_column, columns)
    if text_holder is None:
        raise _no_column(options.text_column, columns)
    needed = {text_holder, _WORDS, _TAGS}
    if options.group_column is not None:
        group_holder = holder_of(options.group_column)
        if group_holder is None:
            raise _no_column(options.group_column, columns)
        needed.add(group_holder)
    return [column for column in columns if column in needed]


def _text_of(row: Row, column: str) -> str:
    value = row.get(column)
    if isinstance(value, str):
        return value
    if find_cell(row, column) is MISSING:
        column = _column_instead_of(column, list(row)) or column
    value = _required_cell(row, column)

    if value is None or isinstance(value, str):
        return value or ""
    if column == _WORDS and (words := _strings(value)) is not None:
        return " ".join(words)
    if isinstance(value, list) and all(isinstance(message, Mapping) for message in value):
        return "\n".join(text for message in value for text in _texts_of_message(message))
    advice = ""
    if isinstance(value, Mapping) and value:
        advice = f" Name a part of it, such as '{column}.{next(iter(value))}'."
    raise CorpusError(f"the column {column!r} holds {value!r:.60}, not a text.{advice}")


def _group_name(cell: object) -> str:
    """Names that look the same are the same. Texts, in contrast, stay exactly as they are."""
    return "" if cell is None else unicodedata.normalize("NFC", str(cell).strip())


def _column_instead_of(text_column: str, columns: Sequence[str]) -> str | None:
    if text_column != DEFAULT_TEXT_COLUMN:  # a name that the user gave is meant, or mistyped
        return None
    return next((name for name in _INSTEAD_OF_TEXT if name in columns), None)


def _texts_of_message(message: Row) -> list[str]:
    """A message holds a text, or parts of which some are texts, or nothing beside a call of a tool."""
    key = next((key for key in _MESSAGE_TEXT if key in message), None)
    has_content = key is not None or any(name in message for name in _TOOL_CALLS)
    if not has_content or not any(name in message for name in _SPEAKER):
        raise CorpusError(f"expected a chat message with a role and content, not {message!r:.60}.")
    content = None if key is None else message[key]
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return [str(text) for text in texts if text not in (None, "")]


def _required_cell(row: Row, column: str) -> object:
    value = find_cell(row, column)
    if value is MISSING:
        raise _no_column(column, _column_names(row))
    return value


def _column_names(row: Row) -> Iterator[str]:
    for name, value in row.items():
        if isinstance(value, Mapping) and value:
            yield from (f"{name}.{inner_name}" for inner_name in value)
        else:
            yield str(name)


def _no_column(name: str, columns: Iterable[str]) -> CorpusError:
    return CorpusError(f"there is no column {name!r} among {', '.join(columns):.200}.")


def _strings(value: object) -> list[str] | None:
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else None
