"""JSON Lines, JSON arrays, and indented objects one after another."""

import json
from collections.abc import Iterator

from hf_tokplug.corpus.decoding import TextStream
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record
from hf_tokplug.corpus.rows import to_record, to_records


def read_json(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    """A record for each string or object. Both `.json` and `.jsonl` are used for every layout, so the start decides."""
    if stream.starts_file and not is_json_lines(stream.head):
        return to_records(_values_across_lines(stream), group, options, "item")
    return (to_record(_parse_line(line), group, options) for line in stream if line.strip())


def is_json_lines(head: str) -> bool:
    """Whether JSON that starts like this has a value on each line."""
    first_line = head.lstrip().partition("\n")[0].rstrip()
    return first_line != "{" and not first_line.startswith("[")


def _parse_line(line: str) -> object:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:  # whose own message names line 1, whichever line this is
        reason = f"{error.msg}: column {error.colno}"
    except (ValueError, RecursionError) as error:
        reason = str(error)
    raise CorpusError(f"JSON Lines has one whole value a line, and this is none ({reason}): {line!r:.60}")


def _values_across_lines(stream: TextStream) -> Iterator[object]:
    import ijson

    path = "item" if stream.head.lstrip().startswith("[") else ""  # an array's items, or whole values
    source = ijson.from_iter(block.encode() for block in stream.blocks if block)
    try:
        yield from ijson.items(source, path, multiple_values=True)
    except (ijson.JSONError, UnicodeError) as error:
        reason = " ".join(str(error).split())
        raise CorpusError(f"this is not valid JSON ({reason:.200}).") from None
