"""Plain text, in which a text is a line, a paragraph or the whole file."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from hf_tokplug.corpus.decoding import MAX_TEXT_LENGTH, TextStream
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record

_JSON_START = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:')
_CONLLU_WORD = re.compile(r"^1(\t[^\t\n]+){9}$", re.MULTILINE)
_FORMAT_BY_DELIMITER = {",": "csv", ";": "csv", "\t": "tsv"}


def read_text(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    """A record for each text."""
    return (Record(text, group) for text in texts_in(stream, options))


def texts_in(stream: TextStream, options: ReadOptions) -> Iterator[str]:
    """Each line, each paragraph or the whole file, as `options.text_unit` says. Line ends in a text are line feeds."""
    if options.text_unit == "line":
        return iter(stream)
    return map(_joined, paragraphs(stream) if options.text_unit == "paragraph" else [stream])


def paragraphs(lines: Iterable[str]) -> Iterator[Iterator[str]]:
    """The runs of lines between blank lines. Read each before taking the next."""
    return (run for is_blank, run in groupby(lines, key=lambda line: not line.strip()) if not is_blank)


def _joined(lines: Iterable[str]) -> str:
    kept = []
    length = -1  # the last line has no line feed
    for line in lines:
        kept.append(line)
        length += len(line) + 1
        if length > MAX_TEXT_LENGTH:
            raise CorpusError(
                f"the text is longer than the limit of {MAX_TEXT_LENGTH:,} characters. Choose a smaller text unit."
            )
    return "\n".join(kept)


def refuse_other_formats(head: str, options: ReadOptions) -> None:
    """Guard a file that is taken for plain text only because its name tells nothing.

    Raises:
        CorpusError: If it starts as JSON, a table or CoNLL-U does, whose syntax would be counted as text.
    """
    if (likely := _likely_format(head.lstrip(), options.text_column)) is not None:
        raise CorpusError(
            f"no name tells the format, and the start looks like {likely}. "
            f"Pass --format {likely}, or --format text if it is plain text."
        )


def _likely_format(head: str, text_column: str) -> str | None:
    if _JSON_START.match(head):
        return "json" if head.startswith("[") else "jsonl"
    if head.startswith(("#", "1")) and _CONLLU_WORD.search(head):
        return "conllu"
    first_line = head.partition("\n")[0].rstrip("\r").casefold()
    for delimiter, name in _FORMAT_BY_DELIMITER.items():
        cells = [cell.strip('"') for cell in first_line.split(delimiter)]
        is_prose = f"{delimiter} " in first_line
        if len(cells) > 1 and text_column.casefold() in cells and not is_prose:
            return name
    return None
