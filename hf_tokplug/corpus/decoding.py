"""From a file's bytes to its text and its lines."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import webencodings

from hf_tokplug.corpus.records import CorpusError, ReadOptions

MAX_TEXT_LENGTH = 2**24


class TextStream:
    """The text of a file, to be read once, as lines or as `blocks`. Every line end in it is a line feed.

    Attributes:
        head: The first block, for a parser that must look ahead.
        line_number: The number of lines read so far.
        decoded_line_ends: The number of line ends in the blocks read so far.
    """

    def __init__(
        self, data: Iterable[bytes], options: ReadOptions, count_lines_above: Callable[[], int] = lambda: 0
    ) -> None:
        """A shard from the middle of a file passes `count_lines_above`, which is called only to locate an error."""
        self._count_lines_above = count_lines_above
        self.line_number = self.decoded_line_ends = 0
        blocks = filter(None, self._decode(data, options))
        self.head = next(blocks, "")
        self.blocks = chain([self.head], blocks)

    def locate(self, line_number: int | None = None) -> str:
        """Name a line for an error, by default the one that was read last."""
        return f"line {self._count_lines_above() + (line_number or self.line_number)}"

    def __iter__(self) -> Iterator[str]:
        pieces: list[str] = []  # of a line that spans blocks
        for block in self.blocks:
            lines = block.split("\n")
            pieces.append(lines[0])
            if sum(map(len, pieces)) > MAX_TEXT_LENGTH:
                message = f"the line is longer than the limit of {MAX_TEXT_LENGTH:,} characters."
                raise CorpusError(message, self.locate(self.line_number + 1))
            if len(lines) > 1:
                lines[0], pieces = "".join(pieces), [lines.pop()]
                for line in lines:
                    self.line_number += 1
                    yield line.removeprefix("\ufeff")  # files that were joined have a byte-order mark at each seam
        if any(pieces):
            self.line_number += 1
            yield "".join(pieces).removeprefix("\ufeff")

    def _decode(self, data: Iterable[bytes], options: ReadOptions) -> Iterator[str]:
        # webencodings decodes as browsers do: a byte-order mark overrules the encoding that was named.
        encoding = webencodings.Encoding(options.encoding, codecs.lookup(options.encoding))
        decoder = io.IncrementalNewlineDecoder(webencodings.IncrementalDecoder(encoding, options.encoding_errors), True)
        try:
            for block in chain(filter(None, data), [b""]):
                text = decoder.decode(block, final=not block)
                self.decoded_line_ends += text.count("\n")
                yield text
        except UnicodeDecodeError as error:
            good_part = error.object[: error.start].decode(error.encoding, "replace")
            raise CorpusError(
                f"the byte 0x{error.object[error.start]:02x} is not in the encoding "
                f"{options.encoding if error.encoding == 'charmap' else error.encoding}. "
                "To replace stray bytes with U+FFFD, pass encoding_errors='replace' (--encoding-errors replace). "
                "Name its encoding, such as cp1252 or utf-16-le, only if the whole file is in another.",
                self.locate(self.decoded_line_ends + good_part.count("\n") + 1),
            ) from None
        except UnicodeError as error:
            raise CorpusError(f"{error}. Name its byte order too, as in {options.encoding}-le.") from None
