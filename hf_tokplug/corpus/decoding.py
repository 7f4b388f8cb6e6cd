"""From a file's bytes to its text and its lines."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import webencodings

from hf_tokplug.corpus.records import CorpusError, ReadOptions

BLOCK_BYTES = 2**16
MAX_TEXT_LENGTH = 2**24
_BYTE_ORDER_MARK = "\ufeff"
_NUL_INSIDE_TEXT = re.compile(r'\0[^\0\r\n\t,;|"]')  # unlike those with which exports pad a line or a cell
_MOST_STRAY_NULS = 2


class TextStream:
    """The text of a file, to be read once, either as lines or as blocks.

    Args:
        byte_blocks: The file's bytes, in blocks of `BLOCK_BYTES`.
        options: They give the encoding, which a byte-order mark overrules.
        lines_before: For a stretch from the middle of a file: counts the lines above it. Only an error needs that.

    Attributes:
        head: The first block, which tells what kind of file this is.
        line_number: The number of lines read so far.
    """

    def __init__(
        self, byte_blocks: Iterable[bytes], options: ReadOptions, lines_before: Callable[[], int] | None = None
    ) -> None:
        self.starts_file = lines_before is None
        self.line_number = 0
        self._lines_before = lines_before

        blocks = self._decoded(byte_blocks, options)
        self.head = next(blocks, "")
        self.blocks: Iterator[str] = chain([self.head], blocks)
        if self.starts_file:
            _refuse_nuls(self.head)
            if "\r" in self.head and "\n" not in self.head:  # as Excel for Mac saved them
                self.blocks = _with_line_feeds(self.blocks)

    def place(self, line_number: int | None = None) -> str:
        """How an error names a line of this stream, by default the one last read."""
        above = self._lines_before() if self._lines_before else 0
        return f"line {above + (line_number or self.line_number)}"

    def __iter__(self) -> Iterator[str]:
        """The lines, without their line ends."""
        for whole_lines in self._cut_at_line_ends():
            # Files that were joined have a byte-order mark at each seam.
            unmarked = whole_lines.removeprefix(_BYTE_ORDER_MARK).replace(f"\n{_BYTE_ORDER_MARK}", "\n")
            lines = unmarked.replace("\r\n", "\n").removesuffix("\r").split("\n")
            self._check_length(len(lines[0]))  # no other line spans blocks
            for line in lines:
                self.line_number += 1
                yield line

    def _cut_at_line_ends(self) -> Iterator[str]:
        """Runs of whole lines, each without its last line feed."""
        unfinished: list[str] = []
        for block in self.blocks:
            finished, line_feed, rest = block.rpartition("\n")
            if line_feed:
                yield "".join([*unfinished, finished])
                unfinished.clear()
            unfinished.append(rest)
            self._check_length(sum(map(len, unfinished)) - len("\r"))
        if any(unfinished):
            yield "".join(unfinished)

    def _check_length(self, length: int) -> None:
        if length > MAX_TEXT_LENGTH:
            message = f"the line is longer than the limit of {MAX_TEXT_LENGTH:,} characters."
            raise CorpusError(message, self.place(self.line_number + 1))

    def _decoded(self, byte_blocks: Iterable[bytes], options: ReadOptions) -> Iterator[str]:
        codec = codecs.lookup(options.encoding)
        decoder = codec.incrementaldecoder(options.encoding_errors)
        if self.starts_file and not codec.name.startswith("utf-32"):  # whose mark starts as that of UTF-16 does
            without_mark = webencodings.Encoding(codec.name, codec)
            decoder = webencodings.IncrementalDecoder(without_mark, options.encoding_errors)

        lines_done = 0
        try:
            for block in chain(byte_blocks, [b""]):
                text = decoder.decode(block, final=not block)
                lines_done += _count_line_ends(text)
                yield text
        except UnicodeDecodeError as error:
            good_part = error.object[: error.start].decode(error.encoding, "replace")
            place = self.place(lines_done + _count_line_ends(good_part) + 1)
            raise CorpusError(_describe_bad_byte(error, options.encoding), place) from None
        except UnicodeError as error:
            raise CorpusError(f"{error}. Name its byte order too, as in {options.encoding}-le.") from None


def can_cut_at_line_feeds(head: bytes, options: ReadOptions) -> bool:
    """Whether a file that starts with these bytes is UTF-8 with line feeds, so that its stretches decode alone."""
    if not codecs.lookup(options.encoding).name.startswith("utf-8"):
        return False
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:  # also the mark of UTF-16, and the start of a compressed file
        return False
    return "\n" in text


def _count_line_ends(text: str) -> int:
    return text.count("\n") or text.removesuffix("\r").count("\r")


def _describe_bad_byte(error: UnicodeDecodeError, encoding: str) -> str:
    used = encoding if error.encoding == "charmap" else error.encoding  # a byte-order mark may have chosen another
    return (
        f"the byte 0x{error.object[error.start]:02x} is not in the encoding {used}. "
        "To replace stray bytes with U+FFFD, pass encoding_errors='replace' (--encoding-errors replace). "
        "Name its encoding, such as cp1252 or utf-16-le, only if the whole file is in another."
    )


def _refuse_nuls(head: str) -> None:
    if len(_NUL_INSIDE_TEXT.findall(head)) > max(_MOST_STRAY_NULS, len(head) // 100):
        raise CorpusError(
            "the text is full of NULs, so this is a binary file, UTF-16 with no byte-order mark, or UTF-32. "
            "Name its format, or its encoding, such as utf-16-le or utf-16-be."
        )


def _with_line_feeds(blocks: Iterable[str]) -> Iterator[str]:
    translator = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(translator.decode, blocks)
    yield translator.decode("", final=True)
