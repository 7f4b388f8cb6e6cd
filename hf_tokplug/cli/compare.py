"""`tokplug compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_tokplug.cli.options import Encoding, Format, GroupColumn, Specs, TextColumn
from hf_tokplug.cli.terminal import console, plain, print_table
from hf_tokplug.files import check_writable
from hf_tokplug.text.display import short_names

if TYPE_CHECKING:
    from hf_tokplug import Comparison

_USUAL_COLUMNS = ["texts", "characters", "bytes", "words", "ids", "positions", "premium"]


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
    context_limit: Annotated[int, typer.Option(help="The most positions that your model takes.")] = 512,
    width: Annotated[int, typer.Option(help="The width of your model's embeddings.")] = 768,
    text_column: TextColumn = "text",
    group_column: GroupColumn = None,
    encoding: Encoding = "utf-8",
    format: Format = None,
    workers: Annotated[int, typer.Option(help="Count in this many processes.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Count on this Dask cluster.")] = None,
) -> None:
    """Measure tokenizers on a corpus, or with no corpus on a small sample."""
    import hf_tokplug
    from hf_tokplug.comparison.metrics import METRICS
    from hf_tokplug.corpus.reader import SAMPLE
    from hf_tokplug.hf.specs import BUILT_IN
    from hf_tokplug.validation import one_of

    if as_json + as_csv + as_markdown + bool(metric) > 1:
        raise ValueError("Choose one of --json, --csv, --markdown and --metric.")
    keys = [one_of("--metric", key, METRICS) for key in metric or []]
    if html is not None:
        check_writable(html)
        if html.is_file() and html.suffix.lower() not in (".html", ".htm"):  # `--html data/*.txt`, say
            raise FileExistsError(f"--html would overwrite {html}, which is not an HTML file.")
    if not corpus:
        corpus, parallel, reference = [SAMPLE], True, reference or "eng"
        console(stderr=True).print("No corpus given, so this is a small model-written sample in ten languages.")

    texts = hf_tokplug.read_corpus(
        corpus, text_column=text_column, group_column=group_column, encoding=encoding, format=format
    )
    result = hf_tokplug.compare(
        specs or list(BUILT_IN),
        texts,
        parallel,
        reference,
        workers=workers,
        scheduler=scheduler,
        context_limit=context_limit,
        width=width,
    )
    if html is not None:
        result.to_html(html)
    if as_json or as_csv or as_markdown:
        print(result.to_json() if as_json else result.to_csv() if as_csv else result.to_markdown(), end="")
    elif keys:
        _print_by_group(result, keys)
    else:
        _print_overview(result)


def _print_overview(result: "Comparison") -> None:
    from hf_tokplug.comparison.metrics import METRICS

    columns = [key for key in _USUAL_COLUMNS if key != "premium" or result.reference is not None]
    rows = ([row["tokenizer"], row["group"], *(METRICS[key].show(row[key]) for key in columns)] for row in result.rows)
    print_table(["tokenizer", "group", *columns], rows, text_columns=2)
    print()
    overall = [[key, *(metric.show(total[key]) for total in result.totals)] for key, metric in METRICS.items()]
    names = short_names([total["tokenizer"] for total in result.totals])
    print_table(["all groups", *names], [row for row in overall[_USUAL_COLUMNS.index("positions") :] if any(row[1:])])
    print()
    for sentence in result.advice:
        console().print(plain(sentence))


def _print_by_group(result: "Comparison", keys: list[str]) -> None:
    from hf_tokplug.comparison.metrics import METRICS

    names = short_names([total["tokenizer"] for total in result.totals])
    for key in keys:
        by_group: dict[str, list[str]] = {}
        for row in result.rows:
            by_group.setdefault(row["group"], [row["group"]]).append(METRICS[key].show(row[key]))
        print_table([key, *names], by_group.values())
        print()
