"""Options that several commands take."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from hf_tokplug.corpus.reader import Corpus

Specs = Annotated[
    list[str] | None,
    typer.Option(
        "--tokenizer",
        "-t",
        metavar="SPEC",
        help="A built-in name (trigram, or trigram:num_buckets=4096), a Hub name, a folder or a file. Repeatable.",
    ),
]
PreTokenizerSpec = Annotated[
    str | None,
    typer.Option(
        "--pre-tokenizer",
        "-p",
        metavar="SPEC",
        help="unicode, icu, icu:LOCALE, whitespace, punctuation, spacy:LANG, nltk, nltk:LANG, moses:LANG, "
        "or a plug-in.",
    ),
]
Device = Annotated[str, typer.Option(metavar="NAME", help="A torch device, such as cuda.")]
HeldOut = Annotated[list[Path] | None, typer.Option("--eval", metavar="FILE", help="Text for the report. Repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
Workers = Annotated[int, typer.Option(help="Count in this many processes.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Count on this Dask cluster.")]

_FORMATS = "text, jsonl, json, csv, tsv, plain-tsv, conllu, conll, parquet, arrow or xlsx."


def _option(help: str, metavar: str = "NAME") -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=help)


@dataclass(frozen=True)
class CorpusFlags:
    """The flags that say how to read a corpus. Each field is a flag, and the keyword of `read_corpus` of that name."""

    text_column: Annotated[str, _option("The column or JSON key that holds the text, such as translation.de.")] = "text"
    group_column: Annotated[str | None, _option("The column that names each text's group.")] = None
    encoding: Annotated[str, _option("The encoding of files that have no byte-order mark.")] = "utf-8"
    format: Annotated[str | None, _option(f"{_FORMATS} By default the file's name tells.")] = None
    encoding_errors: Annotated[
        str, _option("strict refuses a byte that is not in the encoding; replace reads U+FFFD.")
    ] = "strict"
    text_unit: Annotated[str, _option("One text of a plain text file: line, paragraph or file.")] = "line"
    group_by: Annotated[str, _option("What makes a group: file or folder.")] = "file"
    sample: Annotated[int | None, _option("Take N texts at random from each group.", metavar="N")] = None
    sample_seed: Annotated[int, _option("Decides which texts the sample holds.", metavar="N")] = 0

    def read(self, paths: Sequence[Path]) -> "Corpus":
        """Open the corpus in these files and folders, as the flags say."""
        from hf_tokplug.corpus.reader import read_corpus

        return read_corpus(paths, **asdict(self))


def takes_corpus_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every flag of `CorpusFlags`, which it receives as its keyword `corpus_flags`.

        @takes_corpus_flags
        def count(corpus: list[Path], *, corpus_flags: CorpusFlags, verbose: bool = False) -> None:
            print(sum(1 for _ in corpus_flags.read(corpus)))

    In the help, the flags stand where `corpus_flags` stands among the parameters.
    """
    flags = inspect.signature(CorpusFlags).parameters
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if parameter.name == "corpus_flags":
            parameters += [flag.replace(kind=flag.KEYWORD_ONLY) for flag in flags.values()]
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def with_flags(*arguments: object, **options: object) -> None:
        given = {name: options.pop(name) for name in flags if name in options}
        command(*arguments, corpus_flags=CorpusFlags(**given), **options)  # type: ignore[arg-type]

    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]  # what typer reads
    return with_flags
