"""Rows of results: means over seeds, a Markdown table, JSON and a plot."""

import json
import statistics
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from harness.command_line import OUTPUTS, plot_path

Row = dict[str, Any]


class Column(NamedTuple):
    key: str
    title: str
    format: str = ""
    shows_spread: bool = True


def summarize(runs: Sequence[Mapping[str, float | None]]) -> Row:
    """Each figure's mean over the runs, its sample standard deviation as NAME_std (0 for one run), and the runs."""
    row: Row = {}
    for name in runs[0]:
        values = [value for run in runs if (value := run[name]) is not None]
        row[name] = statistics.fmean(values) if values else None
        row[f"{name}_std"] = statistics.stdev(values) if len(values) > 1 else 0.0
    return row | {"runs": list(runs)}


def markdown_table(rows: Sequence[Row], columns: Sequence[Column]) -> str:
    def cell(row: Row, column: Column) -> str:
        if (value := row.get(column.key)) is None:
            return "-"
        spread = row.get(f"{column.key}_std") if column.shows_spread else None
        return format(value, column.format).replace("|", r"\|") + (f" ± {spread:{column.format}}" if spread else "")

    lines = [[column.title for column in columns], *([cell(row, column) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def report(options: Namespace, rows: Sequence[Row], columns: Sequence[Column], draw: Callable[[], Figure]) -> None:
    print(markdown_table(rows, columns))
    if options.json:
        settings = {name: value for name, value in vars(options).items() if name not in OUTPUTS}
        document = json.dumps({"settings": settings, "rows": rows}, indent=2, default=str)
        options.json.write_text(document + "\n", encoding="utf-8")
    if plot := plot_path(options):
        draw().savefig(plot, dpi=150)
