"""`tokplug compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from hf_tokplug.cli.options import CorpusFlags, Scheduler, Specs, Workers, takes_corpus_flags
from hf_tokplug.cli.specs import Revision, open_specs
from hf_tokplug.cli.terminal import console, plain, print_table
from hf_tokplug.comparison.metrics.definitions import (
    CORPUS_KEYS,
    METRICS,
    Row,
    explain_mark,
    format_cell,
    is_marked,
    list_keys_that_apply,
    rows_by_group,
)
from hf_tokplug.core.display import short_names
from hf_tokplug.core.files import check_writable
from hf_tokplug.core.validation import one_of

if TYPE_CHECKING:
    from hf_tokplug import Comparison

_OVERVIEW_KEYS = ("table_values", "lost_characters", "round_trip")


@takes_corpus_flags
def compare(
    corpus: Annotated[list[Path] | None, typer.Argument(help="Files or folders; - is standard input.")] = None,
    specs: Specs = None,
    parallel: Annotated[bool, typer.Option("--parallel", help="Text n says the same in every group.")] = False,
    reference: Annotated[str | None, typer.Option(metavar="GROUP", help="The group that premiums refer to.")] = None,
    metric: Annotated[
        list[str] | None, typer.Option("--metric", "-m", metavar="KEY", help="Show just this, by group. Repeatable.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report.")] = None,
    examples: Annotated[bool, typer.Option(help="Whether the report quotes the corpus.")] = True,
    context_limit: Annotated[int, typer.Option(help="The most positions that your model takes.")] = 512,
    width: Annotated[int, typer.Option(help="The width of your model's embeddings.")] = 768,
    *,
    corpus_flags: CorpusFlags,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    show_all: Annotated[bool, typer.Option("--all", help="Print each group's counts, and every metric.")] = False,
    revision: Revision = None,
) -> None:
    """Measure tokenizers on a corpus, or with no corpus on a small sample."""
    import hf_tokplug
    from hf_tokplug.comparison.compare import list_sources
    from hf_tokplug.corpus.reader import SAMPLE

    if as_json + as_csv + as_markdown + bool(metric) + show_all > 1:
        raise ValueError("Choose one of --json, --csv, --markdown, --metric and --all.")
    keys = [one_of("--metric", key, METRICS) for key in metric or []]
    if not corpus:
        console(stderr=True).print("No corpus given, so this is a small model-written sample in ten languages.")
        corpus = [SAMPLE]
        parallel = True
        reference = reference or "eng"

    texts = corpus_flags.read(corpus)
    if html is not None:
        _check_report_path(html, list_sources(texts, specs or []))
    result = hf_tokplug.compare(
        open_specs(specs, revision),
        texts,
        parallel,
        reference,
        workers=workers,
        scheduler=scheduler,
        context_limit=context_limit,
        width=width,
        examples=examples,
    )
    if html is not None:
        result.to_html(html)
    if as_json:
        print(result.to_json(), end="")
    elif as_csv:
        print(result.to_csv(), end="")
    elif as_markdown:
        print(result.to_markdown(), end="")
    elif keys:
        _print_by_group(result, keys)
    elif show_all:
        _print_everything(result)
    else:
        _print_overview(result)
        hint = ", and for a report --html FILE." if html is None else f". The report is in {html}."
        console().print(plain(f"For every figure add --all{hint}", "dim"))


def _check_report_path(path: Path, sources: list[Path]) -> None:
    check_writable(path, sources)
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):  # `--html data/*.txt`, say
        raise FileExistsError(f"--html would overwrite {path}, which is not an HTML file.")


def _print_overview(result: "Comparison") -> None:
    """Print a line for each group, the few totals that decide most choices, and the advice."""
    by_group = rows_by_group(result.rows)
    lines: list[list[str | Text]] = [[group, *map(_style_positions, rows)] for group, rows in by_group.items()]
    if len(by_group) > 1:
        lines.append(["all groups", *(_style_cell(total, "positions") for total in result.totals)])
    keys = list(_OVERVIEW_KEYS)
    if any(total["collision_rate"] for total in result.totals):
        keys.append("collision_rate")
    for key in keys:
        lines.append([plain(METRICS[key].title.lower(), "bold"), *(_style_cell(total, key) for total in result.totals)])
    title = "positions" if result.reference is None else f"positions (times {result.reference})"
    print_table([title, *_list_names(result)], lines)
    _print_explanation(result)
    _print_advice(result)


def _print_everything(result: "Comparison") -> None:
    columns = [*CORPUS_KEYS, "ids", "positions"]
    if result.reference is not None:
        columns.append("premium")
    lines = ([row["tokenizer"], row["group"], *(_style_cell(row, key) for key in columns)] for row in result.rows)
    print_table(["tokenizer", "group", *columns], lines, text_columns=2)
    print()
    keys = list_keys_that_apply(result.totals)
    print_table(
        ["all groups", *_list_names(result)], ([key, *(_style_cell(one, key) for one in result.totals)] for key in keys)
    )
    _print_explanation(result)
    _print_advice(result)


def _print_by_group(result: "Comparison", keys: list[str]) -> None:
    by_group = rows_by_group(result.rows)
    for key in keys:
        lines = ([group, *(_style_cell(row, key) for row in rows)] for group, rows in by_group.items())
        print_table([key, *_list_names(result)], lines)
        if METRICS[key].is_cost:
            _print_explanation(result)
        print()


def _list_names(result: "Comparison") -> list[str]:
    return short_names([total["tokenizer"] for total in result.totals])


def _style_cell(row: Row, key: str) -> Text:
    return plain(format_cell(row, key), "bold red" if is_marked(row, key) else "")


def _style_positions(row: Row) -> Text:
    text = _style_cell(row, "positions")
    if row["premium"] is not None:
        text.append(f" ({METRICS['premium'].show(row['premium'])})")
    return text


def _print_explanation(result: "Comparison") -> None:
    if explanation := explain_mark(result.rows):
        console().print(plain(explanation, "red"))


def _print_advice(result: "Comparison") -> None:
    print()
    for sentence in result.advice:
        console().print(plain(sentence))
