"""Formats with a word on each line and a blank line after each sentence: CoNLL-U, and columns as in CoNLL-2003."""

import re
from collections.abc import Iterable, Iterator

from hf_tokplug.corpus.decoding import TextStream
from hf_tokplug.corpus.formats.plain_text import paragraphs
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record

_CONLLU_CELLS = 10
_FORM = 1
_UPOS = 3
_MISC = 9
# A word is 3, a token of several words is 3-4, and an empty node is 3.1.
_CONLLU_ID = re.compile(r"(?P<first>\d+)(-(?P<last>\d+)|(?P<empty>\.\d+))?")
# In columns, "#" can also be a word, so a comment is only what has a comment's usual form.
_COMMENT = re.compile(r"#\s*(\w[\w. ]*=|(id|newdoc|newpar)\b)")
_DOCUMENT_START = "-DOCSTART-"


def read_conllu(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    """A record for each sentence, whose gold words are the syntactic ones."""
    records = (_conllu_sentence(lines, group) for lines in paragraphs(stream))
    return (record for record in records if record.words)


def read_conll(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    """As `read_conllu` if the first word's line is CoNLL-U. Otherwise a text is the words of one column."""
    lines = filter(str.strip, stream.head.splitlines())
    top = [line for line in lines if not line.startswith(("#", _DOCUMENT_START))]
    if top and _is_conllu(top[0].split("\t")):
        return read_conllu(stream, group, options)
    first_cells = [_cells_of(line)[0] for line in top[:-1] or top]  # the last line may be cut short
    is_numbered = first_cells[:1] == ["1"] and all(map(_CONLLU_ID.fullmatch, first_cells))
    return _read_columns(stream, group, word_column=1 if is_numbered else 0)


def _is_conllu(cells: list[str]) -> bool:
    return len(cells) == _CONLLU_CELLS and _CONLLU_ID.fullmatch(cells[0]) is not None


def _conllu_sentence(lines: Iterable[str], group: str) -> Record:
    """Without a `# text` comment, the text is rebuilt from the tokens."""
    text = ""
    tokens = []
    words = []
    tags = []
    last_in_tokens = 0  # the number of the last word that the tokens cover
    for line in lines:
        if line.startswith("#"):
            name, _, value = line[1:].partition("=")
            if name.strip() == "text":
                text = value.strip()
            continue
        cells = line.split("\t")
        word_id = _CONLLU_ID.fullmatch(cells[0])
        if word_id is None or len(cells) != _CONLLU_CELLS:
            raise CorpusError(
                f"a CoNLL-U line has ten cells between tabs and starts with a number: {line!r:.60}. "
                "For other columns, use the format conll."
            )
        if word_id["empty"]:
            continue
        if int(word_id["first"]) > last_in_tokens:
            space = "" if "SpaceAfter=No" in cells[_MISC].strip().split("|") else " "
            tokens.append(cells[_FORM] + space)
            last_in_tokens = int(word_id["last"] or word_id["first"])
        if not word_id["last"]:
            words.append(cells[_FORM])
            tags.append(cells[_UPOS])
    return Record(text or "".join(tokens).rstrip(), group, words, tags)


def _read_columns(stream: TextStream, group: str, word_column: int) -> Iterator[Record]:
    width = 0
    for lines in paragraphs(stream):
        words: list[str] = []
        for line in lines:
            if line.startswith(_DOCUMENT_START) or (not words and _COMMENT.match(line)):
                continue
            cells = _cells_of(line)
            width = width or max(len(cells), word_column + 1)
            if len(cells) != width:
                raise CorpusError(f"the line has {len(cells)} cells, where a word's line has {width}: {line!r:.60}")
            words.append(cells[word_column])
        if words:
            yield Record(" ".join(words), group, words)


def _cells_of(line: str) -> list[str]:
    line = line.rstrip(" \t")
    return line.split("\t") if "\t" in line else list(filter(None, line.split(" ")))
