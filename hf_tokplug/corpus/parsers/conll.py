"""Formats with a word on each line and a blank line after each sentence: CoNLL-U, and columns as in CoNLL-2003."""

import re
from collections.abc import Iterator

from hf_tokplug.corpus.decoding import TextStream
from hf_tokplug.corpus.parsers.plain_text import split_paragraphs
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record

_CONLLU_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_DECLARED_COLUMNS = re.compile(r"\s*# *global\.columns *=(.*)")  # the first line of CoNLL-U Plus
# A word is 3, a token of several words is 3-4, and an empty node is 3.1.
_WORD_ID = re.compile(r"(?P<first>\d{1,9})(-(?P<last>\d{1,9})|(?P<empty>\.\d+))?")
# Where words are not numbered, "#" and "#id" can be words, so a comment must have a comment's usual form.
_COMMENT = re.compile(r"#( +\w[\w. ]*=|\w[\w.]* =| +(id|newdoc|newpar)\b)")
_DOCUMENT_START = "-DOCSTART-"


def parse_conllu(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each sentence, whose gold words are the syntactic ones."""
    declared = _DECLARED_COLUMNS.match(stream.head)
    columns = declared[1].split() if declared else _CONLLU_COLUMNS
    if not {"ID", "FORM"} <= set(columns):
        raise CorpusError("the declared columns must include ID and FORM.", "line 1")
    return _parse_numbered(stream, group, columns)


def parse_conll(stream: TextStream, group: str, options: ReadOptions) -> Iterator[Record]:
    """Parse CoNLL-U, other columns that number their words, or columns that start with the word."""
    lines = [line for line in stream.head.split("\n") if line.strip() and not line.startswith(("#", _DOCUMENT_START))]
    rows = [*map(_split_cells, lines[:-1] or lines)]  # the head may end inside its last line
    is_numbered = bool(rows) and rows[0][0] == "1" and all(_WORD_ID.fullmatch(cells[0]) for cells in rows)
    if _DECLARED_COLUMNS.match(stream.head) or (is_numbered and {*map(len, rows)} == {len(_CONLLU_COLUMNS)}):
        return parse_conllu(stream, group, options)
    return _parse_numbered(stream, group, ["ID", "FORM"]) if is_numbered else _parse_unnumbered(stream, group)


def _parse_numbered(stream: TextStream, group: str, columns: list[str]) -> Iterator[Record]:
    """Parse sentences of numbered words. Without a `# text` comment, a text is rebuilt from its tokens."""
    id_index, form_index = columns.index("ID"), columns.index("FORM")
    upos_index, misc_index = (columns.index(name) if name in columns else None for name in ("UPOS", "MISC"))
    for lines in split_paragraphs(stream):
        text = ""
        tokens, words, tags = [], [], []
        width = 0
        last_word = last_in_tokens = -1  # the ids of the last word read, and of the last that the tokens cover
        for line in lines:
            if line.startswith(("#", _DOCUMENT_START)):
                name, _, value = line[1:].partition("=")
                text = value.strip() if name.strip() == "text" else text
                continue
            cells = _split_cells(line)
            width = width or max(len(cells), len(columns))
            if len(cells) != width:
                raise _describe_wrong_width(cells, width)
            word_id = _WORD_ID.fullmatch(cells[id_index])
            if word_id and word_id["empty"]:
                continue
            if not word_id or (first := int(word_id["first"])) <= last_word:
                raise CorpusError(f"expected the number of the next word, or a blank line, not {line!r:.60}.")
            if first > last_in_tokens and not text:
                is_joined = misc_index is not None and "SpaceAfter=No" in cells[misc_index].split("|")
                tokens.append(cells[form_index] + ("" if is_joined else " "))
                last_in_tokens = int(word_id["last"]) if word_id["last"] else first
            if not word_id["last"]:
                last_word = first
                words.append(cells[form_index])
                if upos_index is not None:
                    tags.append(cells[upos_index])
        if text or words:
            yield Record(text or "".join(tokens).rstrip(), group, words or None, tags or None)


def _parse_unnumbered(stream: TextStream, group: str) -> Iterator[Record]:
    least_width = 0  # sentences may differ in width, but where words have labels, each has one
    for lines in split_paragraphs(stream):
        words: list[str] = []
        for line in lines:
            if line.startswith(_DOCUMENT_START) or (not words and _COMMENT.match(line)):
                continue
            cells = _split_cells(line)
            if not words:
                least_width = least_width or min(len(cells), 2)
                width = max(len(cells), least_width)
            if len(cells) != width:
                raise _describe_wrong_width(cells, width)
            words.append(cells[0])
        if words:
            yield Record(" ".join(words), group, words)


def _split_cells(line: str) -> list[str]:
    line = line.rstrip(" \t")
    return line.split("\t") if "\t" in line else list(filter(None, line.split(" ")))


def _describe_wrong_width(cells: list[str], width: int) -> CorpusError:
    advice = " For other columns than CoNLL-U's, use the format conll." if width == len(_CONLLU_COLUMNS) else ""
    return CorpusError(f"the line has {len(cells)} cells, where a word's line has {width}: {cells!r:.60}.{advice}")
