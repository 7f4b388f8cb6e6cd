"""Corpus files, and byte ranges of them that a worker can read on its own."""

import codecs
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Self

from hf_tokplug.corpus import formats
from hf_tokplug.corpus.compression import BLOCK_BYTES, find_compression, read_blocks
from hf_tokplug.corpus.decoding import MAX_TEXT_LENGTH, TextStream
from hf_tokplug.corpus.parsers.json_values import is_json_lines
from hf_tokplug.corpus.parsers.plain_text import split_texts
from hf_tokplug.corpus.records import DEFAULT_TEXT_COLUMN, CorpusError, ReadOptions, Record, locate_errors

STANDARD_INPUT = Path("-")
_USUAL_COMPRESSION_RATIO = 8


@dataclass(frozen=True)
class FileShard:
    """A file, or its whole lines from the byte `start` up to `stop`.

    For a file in a zip archive, `path` only names it, and `member` opens it.
    """

    path: Path
    group: str
    options: ReadOptions
    start: int = 0
    stop: int | None = None
    member: zipfile.Path | None = None

    @property
    def name(self) -> str:
        return "Standard input" if self.path == STANDARD_INPUT else str(self.path)

    @property
    def format(self) -> str:
        return self.options.format or formats.find_format(self.path.name) or "text"

    @property
    def can_reread(self) -> bool:
        """False for standard input and pipes."""
        return self.member is not None or self._is_on_disk

    @property
    def has_only_texts(self) -> bool:
        """Whether it is plain text, with no groups or gold words of its own."""
        return self.format == "text"

    @property
    def _is_on_disk(self) -> bool:
        return self.path != STANDARD_INPUT and self.member is None and self.path.is_file()

    @property
    def _may_not_be_plain_text(self) -> bool:
        """Whether it is read as plain text although its name does not say so, or the user has named a column."""
        is_doubtful = not formats.find_format(self.path.name) or self.options.text_column != DEFAULT_TEXT_COLUMN
        return self.has_only_texts and self.options.format is None and is_doubtful

    def __iter__(self) -> Iterator[Record]:
        if self.format in formats.BINARY_PARSERS:
            with self._open_seekable() as file:
                yield from formats.BINARY_PARSERS[self.format](file, self.group, self.options)
        else:
            with self._open_text() as stream:
                yield from formats.TEXT_PARSERS[self.format](stream, self.group, self.options)

    def texts(self) -> Iterator[str]:
        """Yield the text of each record. For plain text, this makes no records."""
        if self.has_only_texts:
            with self._open_text() as stream:
                yield from split_texts(stream, self.options)
        else:
            yield from (record.text for record in self)

    def split(self, size: int) -> list[tuple[Self, int]] | None:
        """Cut the file into shards of about `size` bytes of text, and give each with its estimated size.

        The result is None for a file that is larger than that and can only be read from its start.
        """
        if not self._is_on_disk:
            return None
        whole = replace(self, path=self.path.absolute())  # a worker may run in another folder
        file_size = self.path.stat().st_size
        with self._open() as file:
            is_compressed = self.format in formats.BINARY_PARSERS or find_compression(file) is not None
            text_size = file_size * (_USUAL_COMPRESSION_RATIO if is_compressed else 1)
            if text_size <= size:
                return [(whole, text_size)]
            if is_compressed or not self._has_one_utf8_text_per_line(file.read(BLOCK_BYTES)):
                return None
            # A shard starts at a line feed and not after it, so no bytes in it are taken for a byte-order mark.
            cuts = [0]
            while cuts[-1] < file_size:
                file.seek(cuts[-1] + size)
                if file.readline(MAX_TEXT_LENGTH).endswith(b"\n"):
                    cuts.append(file.tell() - 1 if file.tell() < file_size else file_size)
                elif file.tell() >= file_size:
                    cuts.append(file_size)
                else:
                    return None
        return [(replace(whole, start=start, stop=stop), stop - start) for start, stop in pairwise(cuts)]

    def _has_one_utf8_text_per_line(self, head: bytes) -> bool:
        is_utf8 = codecs.lookup(self.options.encoding).name.startswith("utf-8")
        if not is_utf8 or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return False
        if self.format in ("jsonl", "json"):
            return is_json_lines(head)
        return self.format == "text" and self.options.text_unit == "line"

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        """Open the file as it is stored, and add its name to any fault that is found while it is open."""
        file: IO[bytes]
        if self.member is not None:
            try:
                file = self.member.open("rb")
            except (RuntimeError, OSError, ValueError, zipfile.BadZipFile) as error:  # a password, say, or damage
                raise ValueError(f"{self.name} cannot be unpacked ({error}).") from None
        elif self.path == STANDARD_INPUT:
            file = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
        else:
            file = self.path.open("rb")
        try:
            with file:
                yield file
        except CorpusError as error:
            where = self.name if error.location is None else f"{self.name}, {error.location}"
            raise ValueError(f"{where}: {error}") from None

    def _read_content(self, file: IO[bytes]) -> Iterator[bytes]:
        blocks = read_blocks(file) if self.stop is None else _read_range(file, self.start, self.stop)
        first = next(filter(None, blocks), b"")
        formats.check_signature(first, self.format)
        return chain([first], blocks)

    @contextmanager
    def _open_text(self) -> Iterator[TextStream]:
        with self._open() as file:
            stream = TextStream(self._read_content(file), self.options, self._count_lines_above)
            if self.start == 0:
                formats.check_is_text(stream.head)
                if self._may_not_be_plain_text:
                    formats.check_is_plain_text(stream.head, self.options.text_column)
            with locate_errors(stream.locate):
                yield stream

    @contextmanager
    def _open_seekable(self) -> Iterator[IO[bytes]]:
        """Binary formats keep their index at the end, so content that cannot seek is copied to a file that can."""
        with self._open() as file:
            is_seekable = self._is_on_disk and find_compression(file) is None
            blocks = self._read_content(file)
            if is_seekable:
                file.seek(0)
                yield file
            else:
                with tempfile.TemporaryFile() as copy:
                    copy.writelines(blocks)
                    copy.seek(0)
                    yield copy

    def _count_lines_above(self) -> int:
        if self.start == 0:
            return 0
        with self._open() as file:
            return sum(block.count(b"\n") for block in _read_range(file, 0, self.start))


def _read_range(file: IO[bytes], start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    return (file.read(min(BLOCK_BYTES, stop - offset)) for offset in range(start, stop, BLOCK_BYTES))
