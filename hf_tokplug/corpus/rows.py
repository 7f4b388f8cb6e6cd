"""From a row of any format to a record: its text, its group and its gold words."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from hf_tokplug.corpus.records import DEFAULT_TEXT_COLUMN, CorpusError, ReadOptions, Record, locate_errors

Row: TypeAlias = Mapping[str, object]

MISSING = object()  # unlike None, which is an empty cell
ONE_ROW_PER_VALUE = (
    "If one object holds many rows, save each on a line of its own: `jq -c '.KEY[]'` does that for the list under "
    "KEY, and so does pandas' to_json(orient='records', lines=True)."
)
_ROW_TYPES = (dict, Mapping)  # the test for a dict is much the faster
_WORDS = "tokens"
_TAGS = "upos"
_OTHER_TEXT_COLUMNS = ("messages", "conversations", _WORDS)  # for a row whose column "text" is missing or empty
_CONTENT_KEYS = ("content", "value", "text")  # as chat templates, ShareGPT and others name a message's text
_ROLE_KEYS = ("role", "from", "speaker")
_TOOL_CALL_KEYS = ("tool_calls", "function_call")


def make_record(item: object, group: str, options: ReadOptions) -> Record:
    """Make the record of a string, or of a row such as JSON Lines and `datasets` give.

    >>> make_record({"translation": {"de": "Ja"}}, "wmt", ReadOptions("translation.de")).text
    'Ja'
    """
    if isinstance(item, str) and options.group_column is None:
        return Record(item, group)
    if isinstance(item, Record):
        return item
    if not isinstance(item, _ROW_TYPES):
        expected = "a row" if options.group_column else "a text or a row"
        raise CorpusError(f"expected {expected}, not {item!r:.60}.")

    text = item.get(options.text_column)
    if not isinstance(text, str) or not text or text.isspace():
        text = _find_text(item, options)
    if options.group_column is not None:
        name = _decode_cell(_require_cell(item, options.group_column), options)
        # Group names that look the same are the same. Texts, in contrast, stay exactly as they are.
        group = "" if name is None else unicodedata.normalize("NFC", str(name).strip())
        if not group and text.strip():
            raise CorpusError(f"the column {options.group_column!r} is empty.")
    if _WORDS not in item:
        return Record(text, group)
    return Record(text, group, _as_strings(item[_WORDS]), _as_strings(item.get(_TAGS)))


def make_records(items: Iterable[object], group: str, options: ReadOptions, noun: str) -> Iterator[Record]:
    """Make the record of each item. A fault is located by the noun and the item's number, such as "row 7"."""
    done = 0
    with locate_errors(lambda: f"{noun} {done + 1}"):
        for item in items:
            yield make_record(item, group, options)
            done += 1  # only now, since a fault in getting the next item is that item's


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """Find the column with this name, whatever its letter case and white space. An exact match comes first."""
    wanted = name.casefold().split()
    matches = [column for column in columns if str(column).casefold().split() == wanted]
    if matches.count(name) == 1:
        return name
    if len(matches) > 1:
        raise CorpusError(f"more than one column is named {name!r}.")
    return matches[0] if matches else None


def find_cell(container: object, name: str) -> object:
    """Find the value of a column, or return `MISSING`. A dot in the name leads into a nested row or list.

    >>> find_cell({"answers": [{"text": "42"}]}, "answers.0.text")
    '42'
    """
    if isinstance(container, _ROW_TYPES):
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


def select_columns(columns: Sequence[str], options: ReadOptions) -> list[str]:
    """Select those of a table's columns that `make_record` looks at. The others may hold images or audio."""
    others = _list_other_text_columns(columns, options)
    selected = {_WORDS, _TAGS, *others}
    for name in filter(None, (options.text_column, options.group_column)):
        if column := find_column(name, columns) or find_column(name.partition(".")[0], columns):
            selected.add(column)
        elif name == options.group_column or not others:
            raise CorpusError(f"there is no column {name!r} among {', '.join(columns):.200}.")
    return [column for column in columns if column in selected]


def _list_other_text_columns(columns: Iterable[str], options: ReadOptions) -> list[str]:
    if options.text_column != DEFAULT_TEXT_COLUMN:  # a name that the user gave is meant, or mistyped
        return []
    return [name for name in _OTHER_TEXT_COLUMNS if name in columns]


def _find_text(row: Row, options: ReadOptions) -> str:
    others = _list_other_text_columns(row, options)
    text = ""
    if not others or find_cell(row, options.text_column) is not MISSING:
        text = _convert_to_text(_decode_cell(_require_cell(row, options.text_column), options), options.text_column)
        others = [name for name in others if _may_hold_text(row[name])]
    for column in others:
        text = text if text.strip() else _convert_to_text(row[column], column)
    return text


def _may_hold_text(value: object) -> bool:
    """Beside a text, a column such as "tokens" often holds a count or ids."""
    return isinstance(value, list) and all(isinstance(item, str | Mapping) for item in value)


def _convert_to_text(value: object, column: str) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if column == _WORDS and (words := _as_strings(value)) is not None:
        return " ".join(words)
    if isinstance(value, list) and all(isinstance(message, Mapping) for message in value):
        return "\n".join(text for message in value for text in _list_message_texts(message))
    advice = f" {ONE_ROW_PER_VALUE}" if isinstance(value, Mapping | list) else ""
    if isinstance(value, Mapping) and value and not (key := str(next(iter(value)))).isdecimal():
        advice = f" Name a part of it, such as '{column}.{key}'.{advice}"  # a number would name one of pandas' rows
    raise CorpusError(f"the column {column!r} holds {value!r:.60}, not a text.{advice}")


def _list_message_texts(message: Row) -> list[str]:
    """List the texts of a chat message. It holds a text, or parts of which some are texts, or only a tool call."""
    keys = message.keys()
    if keys.isdisjoint(_ROLE_KEYS) or keys.isdisjoint(_CONTENT_KEYS + _TOOL_CALL_KEYS):
        raise CorpusError(f"expected a chat message with a role and content, not {message!r:.60}. {ONE_ROW_PER_VALUE}")
    content = next((message[key] for key in _CONTENT_KEYS if message.get(key) is not None), None)
    parts = content if isinstance(content, list) else [content]
    for part in parts:
        if isinstance(part, Mapping) and "text" not in part and part.get("type", "text") == "text":
            raise CorpusError(f"expected a part of a message with a text or another type, not {part!r:.60}.")
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return [str(text) for text in texts if text not in (None, "")]


def _decode_cell(value: object, options: ReadOptions) -> object:
    """Decode a binary cell. Some writers of Parquet, such as Impala, store strings so."""
    try:
        return value.decode(options.encoding, options.encoding_errors) if isinstance(value, bytes) else value
    except UnicodeError:
        raise CorpusError(f"the cell {value!r:.60} is not text in the encoding {options.encoding}.") from None


def _require_cell(row: Row, column: str) -> object:
    value = find_cell(row, column)
    if value is not MISSING:
        return value
    names = []
    for name, cell in row.items():
        inner_names = [f"{name}.{key}" for key in cell if not str(key).isdecimal()] if isinstance(cell, Mapping) else []
        names += inner_names or [str(name)]
    advice = f" {ONE_ROW_PER_VALUE}" if any(isinstance(cell, Mapping | list) for cell in row.values()) else ""
    raise CorpusError(f"there is no column {column!r} among {', '.join(names):.200}.{advice}")


def _as_strings(value: object) -> list[str] | None:
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else None
