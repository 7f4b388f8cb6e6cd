"""The formats of corpus files. Each reader imports its library only when it is called."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from hf_tokplug.corpus.decoding import TextStream
from hf_tokplug.corpus.formats.columnar import read_arrow, read_parquet
from hf_tokplug.corpus.formats.conll import read_conll, read_conllu
from hf_tokplug.corpus.formats.delimited import read_delimited
from hf_tokplug.corpus.formats.excel import read_xlsx
from hf_tokplug.corpus.formats.json_values import read_json
from hf_tokplug.corpus.formats.plain_text import read_text
from hf_tokplug.corpus.records import ReadOptions, Record

# A reader takes the content, the name of the group and the options.
TEXT_READERS: dict[str, Callable[[TextStream, str, ReadOptions], Iterator[Record]]] = {
    "text": read_text,
    "jsonl": read_json,
    "json": read_json,
    "csv": partial(read_delimited, usual_delimiter=",", has_quotes=True),
    "tsv": partial(read_delimited, usual_delimiter="\t", has_quotes=True),
    "plain-tsv": partial(read_delimited, usual_delimiter="\t", has_quotes=False),
    "conllu": read_conllu,
    "conll": read_conll,
}
BINARY_READERS: dict[str, Callable[[IO[bytes], str, ReadOptions], Iterator[Record]]] = {
    "parquet": read_parquet,
    "arrow": read_arrow,
    "xlsx": read_xlsx,
}
FORMATS = (*TEXT_READERS, *BINARY_READERS)
WITHOUT_COLUMNS = ("text", "conllu", "conll")

FORMAT_BY_ENDING = {
    ".txt": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".conllu": "conllu",
    ".conll": "conll",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".xlsx": "xlsx",
}
