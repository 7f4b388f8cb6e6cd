"""A text of a corpus, the options that say how to find it, and the error for a fault in the data."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from hf_tokplug.core.validation import one_of

DEFAULT_TEXT_COLUMN = "text"


class Record(NamedTuple):
    """One text of a corpus.

    Attributes:
        text: The text itself.
        group: The name under which its figures are reported, such as its language.
        words: The gold words, where the corpus has them.
        tags: Their universal parts of speech.
    """

    text: str
    group: str
    words: Sequence[str] | None = None
    tags: Sequence[str] | None = None


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_corpus` that say how each source is read."""

    text_column: str = DEFAULT_TEXT_COLUMN
    group_column: str | None = None
    encoding: str = "utf-8"
    format: str | None = None
    encoding_errors: str = "strict"
    text_unit: str = "line"
    group_by: str = "file"

    def __post_init__(self) -> None:
        one_of("encoding_errors", self.encoding_errors, ("strict", "replace"))
        one_of("text_unit", self.text_unit, ("line", "paragraph", "file"))
        one_of("group_by", self.group_by, ("file", "folder"))
        if self.group_column is not None and self.group_by != "file":
            raise ValueError("Name the groups either by a column or by folder, not both.")
        try:
            b"a".decode(self.encoding, "ignore")
        except LookupError:
            raise ValueError(f"Unknown encoding {self.encoding!r}. Use a name such as utf-16 or cp1252.") from None
        if codecs.lookup(self.encoding).name.startswith("utf-32"):  # its byte-order mark starts like UTF-16's
            raise ValueError("UTF-32 cannot be read. Convert the file first: iconv -f UTF-32 -t UTF-8")


class CorpusError(ValueError):
    """A fault in the data. The parser adds its location, such as "line 7", and then the file adds its name."""

    def __init__(self, message: str, location: str | None = None) -> None:
        super().__init__(message)
        self.location = location


@contextmanager
def locate_errors(get_location: Callable[[], str]) -> Iterator[None]:
    """Give the current location to a `CorpusError` that has none yet."""
    try:
        yield
    except CorpusError as error:
        error.location = error.location or get_location()
        raise
