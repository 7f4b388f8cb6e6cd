"""The plots of the recipes. They need no display."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.results import Column, Row

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")  # Okabe and Ito's, which the colour-blind can tell apart


def bar_chart(rows: Sequence[Row], columns: Sequence[Column], title: str) -> Figure:
    """A group of bars for each tokenizer and a bar for each column, with the spread over seeds."""
    columns = [column for column in columns if any(row.get(column.key) is not None for row in rows)]
    figure = Figure(figsize=(8, 1.3 + 0.24 * len(rows) * (len(columns) + 0.5)), layout="constrained")
    axes = _plain(figure.subplots())
    height = 0.85 / len(columns)
    for index, (column, colour) in enumerate(zip(columns, COLOURS, strict=False)):
        shown = {position: row for position, row in enumerate(rows) if row.get(column.key) is not None}
        values = [row[column.key] for row in shown.values()]
        spreads = [row.get(f"{column.key}_std", 0) for row in shown.values()]
        positions = [position + (index - (len(columns) - 1) / 2) * height for position in shown]
        bars = axes.barh(positions, values, height, xerr=spreads, color=colour, label=column.title)
        axes.bar_label(bars, [format(value, column.format) for value in values], padding=4, fontsize="small")
    axes.set_yticks(range(len(rows)), [row["tokenizer"] for row in rows], parse_math=False)
    axes.set(title=title, xticks=[], xmargin=0.1)
    axes.spines["bottom"].set_visible(False)
    axes.invert_yaxis()
    if len(columns) > 1:
        figure.legend(loc="outside lower center", ncols=len(columns), frameon=False)
    return figure


def loss_by_buckets(rows: Sequence[Row]) -> Figure:
    """A panel for each toy model, with a line for each hash scheme and the loss without collisions."""
    models = list(dict.fromkeys(row["model"] for row in rows))
    figure = Figure(figsize=(max(3 * len(models), 6), 3.4), layout="constrained")
    panels = figure.subplots(1, len(models), sharey=True, squeeze=False)[0]
    for model, axes in zip(models, map(_plain, panels), strict=True):
        own = sorted((row for row in rows if row["model"] == model), key=lambda row: row["num_buckets"])
        for scheme, colour, marker in zip(("independent", "canine"), COLOURS, "os", strict=False):
            if points := [(row["num_buckets"], row["loss"], row["loss_std"]) for row in own if row["scheme"] == scheme]:
                buckets, losses, spreads = zip(*points, strict=True)
                axes.errorbar(buckets, losses, spreads, color=colour, marker=marker, label=scheme)
        for row in own:
            if row["scheme"] == "exact":
                axes.axhline(row["loss"], color="grey", linestyle="--", label="a row for each character")
        axes.set(title=model, xlabel="Buckets", xscale="log")
        ticks = sorted({row["num_buckets"] for row in own if row["scheme"] != "exact"})
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    panels[0].set_ylabel("Held-out nats per character")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _plain(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    return axes
