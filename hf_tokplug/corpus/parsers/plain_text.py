"""Plain text, in which a text is a line, a paragraph or the whole file."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from hf_tokplug.corpus.decoding import MAX_TEXT_LENGTH, TextStream
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record


def parse_text(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    return (Record(text, group) for text in split_texts(stream, options))


def split_texts(stream: TextStream, options: ReadOptions) -> Iterator[str]:
    """Yield each line, each paragraph or the whole file, as `options.text_unit` says."""
    if options.text_unit == "line":
        return iter(stream)
    return map(_join_lines, split_paragraphs(stream) if options.text_unit == "paragraph" else [stream])


def split_paragraphs(lines: Iterable[str]) -> Iterator[Iterator[str]]:
    """Yield the runs of lines between blank lines. Read each before taking the next."""
    return (run for is_blank, run in groupby(lines, key=lambda line: not line.strip()) if not is_blank)


def _join_lines(lines: Iterable[str]) -> str:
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
