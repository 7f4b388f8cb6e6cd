"""The file formats: the parser and the endings of each, and how a file in the wrong format is told."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import IO

from hf_tokplug.corpus import compression
from hf_tokplug.corpus.decoding import TextStream
from hf_tokplug.corpus.parsers.columnar import parse_arrow, parse_parquet
from hf_tokplug.corpus.parsers.conll import parse_conll, parse_conllu
from hf_tokplug.corpus.parsers.delimited import parse_delimited
from hf_tokplug.corpus.parsers.excel import parse_xlsx
from hf_tokplug.corpus.parsers.json_values import parse_json
from hf_tokplug.corpus.parsers.plain_text import parse_text
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record

# A parser takes the content, the name of the group and the options.
TEXT_PARSERS: dict[str, Callable[[TextStream, str, ReadOptions], Iterator[Record]]] = {
    "text": parse_text,
    "jsonl": parse_json,
    "json": parse_json,
    "csv": partial(parse_delimited, usual_delimiter=",", has_quotes=True),
    "tsv": partial(parse_delimited, usual_delimiter="\t", has_quotes=True),
    "plain-tsv": partial(parse_delimited, usual_delimiter="\t", has_quotes=False),
    "conllu": parse_conllu,
    "conll": parse_conll,
}
BINARY_PARSERS: dict[str, Callable[[IO[bytes], str, ReadOptions], Iterator[Record]]] = {
    "parquet": parse_parquet,
    "arrow": parse_arrow,
    "xlsx": parse_xlsx,
}
FORMATS = (*TEXT_PARSERS, *BINARY_PARSERS)
WITHOUT_COLUMNS = ("text", "conllu", "conll")
FORMAT_BY_ENDING = {
    **{f".{name}": name for name in FORMATS if name not in ("text", "plain-tsv")},
    **{".txt": "text", ".ndjson": "jsonl", ".conllup": "conllu", ".feather": "arrow", ".xlsm": "xlsx"},
}

# How files start that a parser would misread or would blame on their encoding: what each is, and its format if any.
_SIGNATURES = {
    rb"version https://git-lfs\S*\s+oid ": ("a Git LFS pointer. Fetch its data with `git lfs pull`", None),
    rb"(?s).{257}ustar( ? ?\0)|7z\xbc\xaf|Rar!\x1a": ("a tar, 7z or rar archive. Unpack it first", None),
    rb"\x04\x22\x4d\x18|\x5d\0\0|LZIP\x01|\x1f\x9d": ("an .lz4, .lzma, .lz or .Z file. Decompress it first", None),
    b"|".join(compression.SIGNATURES.values()): ("compressed twice. Decompress it once first", None),
    rb"%PDF-\d": ("a PDF. Convert it to text first", None),
    rb"\xd0\xcf\x11\xe0": ("an old Office file, or has a password. Save it as .xlsx, .csv or .txt", None),
    rb"PK\x03\x04": ("an Office file or a zip archive. Pass --format xlsx, or convert or unpack it", "xlsx"),
    rb"PAR1\x15": ("a Parquet file. Pass --format parquet", "parquet"),
    rb"ARROW1\0|\xff\xff\xff\xff": ("an Arrow file. Pass --format arrow", "arrow"),
}


def strip_compression(name: str) -> PurePath:
    """Remove an ending such as `.gz` from a file's name."""
    path = PurePath(name)
    return path.with_suffix("") if path.suffix.lower() in compression.COMPRESSED_ENDINGS else path


def find_format(name: str) -> str | None:
    """Look up the format that a file's name tells, if it tells one."""
    return FORMAT_BY_ENDING.get(strip_compression(name).suffix.lower())


def check_signature(start: bytes, format: str) -> None:
    """Refuse a file whose first bytes show that it is not in this format."""
    for signature, (description, own_format) in _SIGNATURES.items():
        if own_format != format and re.match(signature, start):
            raise CorpusError(f"this is {description}.")


def check_is_text(head: str) -> None:
    """Refuse text that is full of NULs, which are valid UTF-8. Those with which exports pad a cell do not count."""
    if len(re.findall(r'\0[^\0\n\t,;|"]', head)) > max(2, len(head) // 100):
        raise CorpusError(
            "the text is full of NULs, so this is a binary file, UTF-16 with no byte-order mark, or UTF-32. "
            "Name its encoding, such as utf-16-le or utf-16-be, or convert it to UTF-8."
        )


def check_is_plain_text(head: str, text_column: str) -> None:
    """Refuse text that starts like JSON, CoNLL-U or a table, whose syntax would be counted as words."""
    column = rf'"?{re.escape(text_column)}"?'
    starts = {
        "jsonl": r'\{\s*"[^"\n]*"\s*:',
        "json": r'\[\s*\{\s*"[^"\n]*"\s*:',
        "conllu": r"# global\.columns =|(#.*\n)*1(\t[^\t\n]+){9}$",
        "csv": rf"(?!.*[,;] )({column}[,;]|.*[,;]{column}([,;]|$))",  # a space after a comma marks prose
        "tsv": rf"{column}\t|.*\t{column}(\t|$)",
    }
    for format, start in starts.items():
        if re.match(start, head.lstrip(), re.IGNORECASE | re.MULTILINE):
            raise CorpusError(f"it starts like {format}. Pass --format {format}, or --format text if it is plain text.")
