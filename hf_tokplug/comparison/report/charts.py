"""The report's charts, as data URLs. They name tokenizers by number, so they hold none of the user's text."""

import base64
import io
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from hf_tokplug.comparison.metrics.definitions import LOSS_MARK, METRICS, Total, loses_text


class Colour(NamedTuple):
    """One colour in each theme."""

    light: str
    dark: str


# Okabe and Ito's hues, which stay distinct under colour blindness, in shades that can carry text.
SERIES = (
    Colour("#0072b2", "#6cb8ee"),
    Colour("#b34d00", "#ffa060"),
    Colour("#007a59", "#4fd0a8"),
    Colour("#a1467b", "#eea0cc"),
    Colour("#846200", "#e8c55a"),
    Colour("#5b4bc4", "#b3a9ff"),
    Colour("#555555", "#bbbbbb"),
)
_INK = Colour("#1c2430", "#e4e8ee")
_PAPER = Colour("#ffffff", "#14181f")
_GRID = Colour("#e3e6eb", "#323a46")
_LOSS = Colour("#a3170d", "#ff9d94")
_DARK_OF_LIGHT = dict([*SERIES, _INK, _PAPER, _GRID, _LOSS])
_LINE_STYLES = ("-", "--", ":")
_CROWDED = 0.05  # of a chart's width and height
_BADGE_PITCH = 22  # points


def colour_of(index: int) -> Colour:
    """The colour of the tokenizer with this index."""
    return SERIES[index % len(SERIES)]


class Chart(NamedTuple):
    """A data URL for each theme."""

    light: str
    dark: str


def length_chart(totals: Sequence[Total], histograms: Sequence[Counter[int]], context_limit: int) -> Chart:
    """The share of the texts that fit in each length."""
    axes = _axes("Positions in a text", "Texts that fit")
    for index, (total, histogram) in enumerate(zip(totals, histograms, strict=True)):
        lengths = sorted(histogram)
        shares = np.cumsum([0, *(histogram[length] for length in lengths)]) / histogram.total()
        steps = np.maximum([lengths[0], *lengths], 1)  # the scale has no zero
        style = _LINE_STYLES[index // len(SERIES) % len(_LINE_STYLES)]
        label = f"{index + 1} {_loss_label(total)}"
        axes.step(steps, shares, style, where="post", color=colour_of(index).light, label=label)
    if context_limit <= 2 * max(map(max, histograms)):
        axes.axvline(context_limit, color=_INK.light, linestyle=":", label="limit")
    _use_log_scale(axes)
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    legend = axes.legend(loc="best", labelcolor=_INK.light, facecolor=_PAPER.light, edgecolor=_GRID.light)
    for entry, total in zip(legend.get_texts(), totals, strict=False):
        entry.set_color(_LOSS.light if loses_text(total) else _INK.light)
    return _to_chart(axes)


def size_chart(totals: Sequence[Total]) -> Chart:
    """Each tokenizer's table against the length of its texts."""
    axes = _axes("Values in the embedding table", "Positions a text")
    # As floats, since a table's size may not fit in an int64.
    points = [(float(total["table_values"]), total["positions"] / total["texts"]) for total in totals]
    sizes, lengths = zip(*points, strict=True)
    axes.scatter(sizes, lengths, s=8, color=_INK.light)
    _use_log_scale(axes)
    axes.margins(0.14)
    axes.set_ylim(0, 1.12 * axes.dataLim.ymax or 1)

    places = (axes.transScale + axes.transLimits).transform(points)
    for index, (total, point) in enumerate(zip(totals, points, strict=True)):
        distances_to_earlier = np.abs(places[:index] - places[index]).max(axis=1)
        neighbours = np.count_nonzero(distances_to_earlier < _CROWDED)
        pitch = _BADGE_PITCH if places[index, 1] < 0.5 else -_BADGE_PITCH  # towards the side that has room
        _draw_badge(axes, index, point, rise=pitch * int(neighbours), is_lossy=loses_text(total))
    return _to_chart(axes)


def _draw_badge(axes: Axes, index: int, point: tuple[float, float], rise: int, is_lossy: bool) -> None:
    """A tokenizer's number, which stands off its point on a stem where it would hide another's."""
    centred = partial(axes.annotate, xy=point, textcoords="offset points", ha="center", va="center")
    label = partial(centred, weight="bold", in_layout=False)
    number = str(index + 1)
    disc = {"boxstyle": "circle,pad=0.25", "color": colour_of(index).light}
    stem = {"arrowstyle": "-", "color": _INK.light} if rise else None
    layer = 3 + 1 / (1 + abs(rise))  # a long stem passes behind the nearer numbers
    label(number, xytext=(0, rise), color=_PAPER.light, bbox=disc, arrowprops=stem, zorder=layer)
    if is_lossy:
        ring = {"boxstyle": "circle,pad=0.55", "fill": False, "color": _LOSS.light, "linestyle": "--"}
        label(number, xytext=(0, rise), color="none", bbox=ring)
        label(LOSS_MARK, xytext=(-17, rise), color=_LOSS.light)


def _loss_label(total: Total) -> str:
    share = METRICS["lost_characters"].show(total["lost_characters"])
    return f"{LOSS_MARK} {share} lost" if loses_text(total) else ""


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.8, 3.3), layout="constrained").subplots()
    axes.set_xlabel(x_label, color=_INK.light)
    axes.set_ylabel(y_label, color=_INK.light)
    axes.tick_params(which="both", colors=_INK.light)
    axes.spines[:].set_color(_INK.light)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color=_GRID.light)
    return axes


def _use_log_scale(axes: Axes) -> None:
    axes.set_xscale("log")
    axis: Axis = axes.xaxis
    low, high = axis.get_data_interval()
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axis.set_major_formatter(ticker.EngFormatter(sep=""))
    axis.set_minor_formatter(ticker.NullFormatter())


def _to_chart(axes: Axes) -> Chart:
    picture = io.StringIO()
    figure = axes.get_figure()
    assert isinstance(figure, Figure)
    figure.savefig(picture, format="svg", transparent=True, metadata={"Date": None})
    light = picture.getvalue()
    dark = re.sub("|".join(_DARK_OF_LIGHT), lambda match: _DARK_OF_LIGHT[match[0]], light)
    return Chart(_to_url(light), _to_url(dark))


def _to_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
