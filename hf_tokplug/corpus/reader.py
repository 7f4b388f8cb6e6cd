"""A corpus from whatever the user has."""

import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from hf_tokplug.core.files import StrPath
from hf_tokplug.core.validation import one_of, whole_number
from hf_tokplug.corpus.corpus import UNNAMED_GROUP, Corpus, Part
from hf_tokplug.corpus.finding import are_paths, find_files
from hf_tokplug.corpus.formats import FORMATS
from hf_tokplug.corpus.in_memory import InMemory, are_columns, are_groups
from hf_tokplug.corpus.records import DEFAULT_TEXT_COLUMN, ReadOptions
from hf_tokplug.corpus.sampling import Sample

# Eight short texts in ten languages, where line n says the same in each file. They are model-written, translations
# included, and no native speaker has checked them. They show what `tokplug compare` prints, and decide nothing.
SAMPLE = Path(__file__).with_name("sample")

CorpusSource: TypeAlias = StrPath | Iterable[object]  # a dict and a `Corpus` are iterables too


def read_corpus(
    source: CorpusSource,
    *,
    text_column: str = DEFAULT_TEXT_COLUMN,
    group_column: str | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    encoding_errors: str = "strict",
    text_unit: str = "line",
    group_by: str = "file",
    sample: int | None = None,
    sample_seed: int = 0,
    parallel: bool = False,
) -> Corpus:
    """Read a corpus as a stream of records, each with `text`, `group`, and gold `words` and `tags` or None.

    Args:
        source: A file, folder, zip archive or pattern, or a list of them ("-" is standard input); an iterable of texts
            or rows, such as a `datasets` split; a dict of columns; or {group: texts}. To a corpus that this function
            returned, only `sample` and `parallel` apply.
        text_column: The column or JSON key that holds the text. A dot leads into a nested one, as in "translation.de".
        group_column: The column that names each text's group.
        encoding: The encoding of text files that have no byte-order mark.
        format: "text", "jsonl", "json", "csv", "tsv", "plain-tsv", "conllu", "conll", "parquet", "arrow" or "xlsx".
            By default each file's name tells.
        encoding_errors: "strict" refuses a byte that is not in the encoding, and "replace" reads it as U+FFFD.
        text_unit: What one text of a plain text file is: a "line", a "paragraph" or the whole "file".
        group_by: Whether each "file" is a group, or each "folder".
        sample: Keep only this many texts of each group, chosen at random from all of it.
        sample_seed: Decides which texts the sample holds.
        parallel: Text n says the same in every group, so a row that is blank in one is left out of all. This reads
            the corpus once now.

    Returns:
        An iterable of the records that are not blank. Its method `texts()` yields only their texts.

    Raises:
        FileNotFoundError: If a path names nothing, or a folder holds no corpus files.
        TypeError: If the source is of none of these kinds.
        ValueError: If an option is wrong, a file is given twice, or parallel groups cannot be paired. A fault in the
            data is raised when it is read, with its file and line.

    Examples:
        >>> [(record.group, record.text) for record in read_corpus({"eng": ["one", ""], "deu": ["eins"]})]
        [('eng', 'one'), ('deu', 'eins')]
    """
    if format is not None:
        one_of("format", format, FORMATS)
    options = ReadOptions(text_column, group_column, encoding, format, encoding_errors, text_unit, group_by)
    corpus = source if isinstance(source, Corpus) else Corpus(_list_parts(source, options))
    if sample is not None:
        if corpus.sample is not None:
            raise ValueError("This corpus is a sample already. Take the new sample from its source.")
        size, seed = whole_number("sample", sample, 1), whole_number("sample_seed", sample_seed, 0)
        corpus = replace(corpus, sample=Sample(size, seed))
    return corpus.align() if parallel else corpus


def _list_parts(source: CorpusSource, options: ReadOptions) -> list[Part]:
    if isinstance(source, str | os.PathLike):
        return [*find_files([source], options)]
    if isinstance(source, list | tuple) and are_paths(source):
        try:
            return [*find_files(source, options)]
        except FileNotFoundError as error:
            if any(isinstance(item, os.PathLike) for item in source):
                raise
            raise FileNotFoundError(f"{error} If these are texts and not paths, pass {{'name': texts}}.") from None
    if not isinstance(source, Mapping) or (are_columns(source) and not are_groups(source, options)):
        return _list_group_parts(UNNAMED_GROUP, source, options)
    return [part for group, items in source.items() for part in _list_group_parts(str(group), items, options)]


def _list_group_parts(group: str, items: CorpusSource, options: ReadOptions) -> list[Part]:
    """List the parts of one group. Here a string is always a text, and only a `pathlib.Path` is a path."""
    if isinstance(items, os.PathLike):
        items = [items]
    if isinstance(items, list | tuple) and items and all(isinstance(item, os.PathLike) for item in items):
        return [*find_files(items, options, group)]
    if hasattr(items, "columns"):  # a data frame, which iterates over its column names
        raise TypeError("Give a data frame as its text column, or as a list of its rows as dicts.")
    if isinstance(items, io.TextIOBase):
        lines = (line.removesuffix("\n").removesuffix("\r") for line in items)
        return [InMemory(lines, group, options)]
    if isinstance(items, Mapping) and are_columns(items):
        rows = [dict(zip(items, cells, strict=True)) for cells in zip(*items.values(), strict=True)]
        return [InMemory(rows, group, options)]
    is_iterable = isinstance(items, Iterable) or hasattr(items, "__getitem__")
    if isinstance(items, str | bytes) or not is_iterable:
        raise TypeError(f"The group {group!r} must be a list of texts or a pathlib.Path, not {items!r:.60}.")
    return [InMemory(items, group, options)]
