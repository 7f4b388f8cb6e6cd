"""JSON Lines and JSON arrays. Both endings are used for both layouts, so one parser reads any sequence of values."""

import json
import re
from collections.abc import Iterator

from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.corpus.decoding import MAX_TEXT_LENGTH, TextStream
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record, locate_errors
from hf_tokplug.corpus.rows import ONE_ROW_PER_VALUE, make_record

_NEXT_CHARACTER = re.compile(r"[^\s\ufeff]")  # files that were joined have a byte-order mark at each seam
_COMMA = re.compile(r"\s*,\s*(?=\S)")
_ITEM_START = re.compile(r'\s*,\s*(\{\s*"[^"]*)?"')  # up to the end of an object's first key, or a string's quote
_decode_value = json.JSONDecoder().raw_decode


def parse_json(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each outermost string or object, and for each item of an outermost array."""
    values = _Values(stream)
    with locate_errors(values.locate):
        for value in values:
            record = make_record(value, group, options)
            text = without_surrogates(record.text)  # JSON can escape half of a surrogate pair
            if text is not record.text:
                record = record._replace(text=text, words=record.words and [*map(without_surrogates, record.words)])
            yield record


def is_json_lines(head: bytes) -> bool:
    """Tell whether JSON that starts with these bytes has a whole value on its first line."""
    first_line = head.decode("utf-8-sig", "ignore").lstrip().partition("\n")[0].rstrip()
    return first_line.endswith(("}", '"')) and not first_line.startswith("[")


class _Values:
    """JSON values, parsed one at a time from a buffer, so that a large array need not fit in memory.

    ijson streams arrays too, but its C backend crashes on a huge integer and misreads lone surrogates.
    """

    def __init__(self, stream: TextStream) -> None:
        self._stream = stream
        self._buffer = ""
        self._index = 0
        self._item_number = 0  # 0 outside an array
        self._items_ahead = 0  # yielded from beyond the index
        self._is_buffer_new = False

    def locate(self) -> str:
        for _ in range(self._items_ahead):  # the index has to catch up with the item at fault
            self._find_next_item()
            self._read_value()
            self._item_number += 1
        self._items_ahead = 0
        line = self._stream.locate(self._stream.decoded_line_ends - self._buffer.count("\n", self._index) + 1)
        return f"{line}, item {self._item_number}" if self._item_number else line

    def __iter__(self) -> Iterator[object]:
        while character := self._peek():
            if character != "[":
                yield self._read_value()
                continue
            self._index += 1
            while self._find_next_item():
                self._item_number += 1
                yield self._read_value()
                if self._is_buffer_new:
                    yield from self._read_buffered_items()
            self._index += 1
            self._item_number = 0

    def _read_buffered_items(self) -> Iterator[object]:
        """Yield the array's next items from one call of the parser, which is much faster than a call for each.

        It guesses that the buffer's last item starts as the next one does. A wrong guess leaves JSON that is not
        valid, and yields nothing.
        """
        self._is_buffer_new = False
        if not (start := _ITEM_START.match(self._buffer, self._index)):
            return
        end = self._buffer.rfind(start[0], self._index, self._index + MAX_TEXT_LENGTH)
        try:
            _, *items = json.loads(f"[null{self._buffer[self._index : end]}]")
        except (ValueError, RecursionError):
            return
        for self._items_ahead, item in enumerate(items, start=1):
            yield item
        self._item_number += len(items)
        self._index, self._items_ahead = max(end, self._index), 0

    def _find_next_item(self) -> bool:
        """Move to an array's next item, or return False at its closing bracket."""
        if self._item_number and (comma := _COMMA.match(self._buffer, self._index)):  # the usual case, in one step
            self._index = comma.end()
            return True
        character = self._peek()
        if self._item_number and character != "]":
            if character != ",":
                raise CorpusError("this is not valid JSON (a comma or a closing bracket must follow the item).")
            self._index += 1
            self._peek()
        return character != "]"

    def _peek(self) -> str:
        """Move to the next character that is not white space, and return it. The end of the file gives ""."""
        while not (match := _NEXT_CHARACTER.search(self._buffer, self._index)):
            self._index = len(self._buffer)
            if not self._extend_buffer():
                return ""
        self._index = match.start()
        return match[0]

    def _read_value(self) -> object:
        while True:
            try:
                value, end = _decode_value(self._buffer, self._index)
            except json.JSONDecodeError as error:
                # The value may only be cut off by the buffer's end. No token spans lines, so not if a line ends later.
                is_too_long = len(self._buffer) - self._index > MAX_TEXT_LENGTH
                if "\n" in self._buffer[error.pos :] or not (is_too_long or self._extend_buffer()):
                    context = error.doc[max(error.pos - 30, 0) : error.pos + 30]
                    raise CorpusError(f"this is not valid JSON ({error.msg}, near {context!r}).") from None
            except (ValueError, RecursionError) as error:  # a huge integer, or nesting too deep
                raise CorpusError(f"this JSON cannot be read ({error!s:.100}).") from None
            else:
                is_too_long = end - self._index > MAX_TEXT_LENGTH
                if not is_too_long:
                    self._index = end
                    return value
            if is_too_long:
                message = f"no value ends within the limit of {MAX_TEXT_LENGTH:,} characters. {ONE_ROW_PER_VALUE}"
                raise CorpusError(message)

    def _extend_buffer(self) -> bool:
        """Drop what has been parsed, and at least double the rest, so that a long value is parsed in linear time."""
        rest = self._buffer[self._index :]
        self._buffer, self._index, self._is_buffer_new = rest, 0, True
        for block in self._stream.blocks:
            self._buffer += block
            if len(self._buffer) > 2 * len(rest):
                break
        return len(self._buffer) > len(rest)
