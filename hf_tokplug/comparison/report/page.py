"""Filling the report's template."""

import base64
import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hf_tokplug.comparison.metrics import definitions as figures
from hf_tokplug.comparison.metrics.definitions import Row, Total
from hf_tokplug.comparison.metrics.languages import language_names
from hf_tokplug.comparison.report import charts
from hf_tokplug.comparison.report.pieces import direction_of, pieces_of_example, set_apart
from hf_tokplug.comparison.summary import Details
from hf_tokplug.core.display import short_names, visible

_FOLDER = Path(__file__).parent
_DARKEST_AT = 8  # times the baseline


class Findings(Protocol):
    """What the report reads of a `Comparison`."""

    @property
    def rows(self) -> list[Row]: ...
    @property
    def totals(self) -> list[Total]: ...
    @property
    def advice(self) -> list[str]: ...
    @property
    def corpus_name(self) -> str | None: ...
    @property
    def reference(self) -> str | None: ...
    @property
    def context_limit(self) -> int: ...
    @property
    def width(self) -> int: ...


class Shade(NamedTuple):
    """The colour of a cell: a class of the style sheet, and a strength from 0 to 1."""

    kind: str
    strength: float = 0


def render(findings: Findings, details: Mapping[str, Details]) -> str:
    """The whole page. `details` has an entry for each tokenizer, in the order of the totals."""
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    by_group = figures.rows_by_group(findings.rows)
    languages = language_names(by_group)
    histograms = [one.lengths for one in details.values()]
    foreign_names = [name for name in [*by_group, *details] if not name.isascii()]
    script = (_FOLDER / "tables.js").read_text("utf-8")
    return environment.get_template("page.html").render(
        findings=findings,
        details=list(details.values()),
        names=short_names(list(details)),
        by_group=by_group,
        languages=languages,
        advice=[set_apart(sentence, foreign_names) for sentence in findings.advice],
        figures=figures,
        colours=[charts.colour_of(index) for index in range(len(details))],
        length_chart=charts.length_chart(findings.totals, histograms, findings.context_limit),
        size_chart=charts.size_chart(findings.totals),
        shade_of=shade_of,
        pieces_of=pieces_of_example,
        direction_of=direction_of,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def shade_of(row: Row, key: str, rivals: Sequence[Row]) -> Shade:
    """The colour of one figure, beside the other tokenizers' in its group. A cost that hides a loss is never good."""
    value = figures.figure(row, key)
    if figures.is_marked(row, key):
        return Shade("lossy", math.sqrt(row["lost_characters"] or 0))
    if value is None:
        return Shade("plain")
    if key in ("lost_characters", "collision_rate"):
        return Shade("lossy", math.sqrt(value)) if value > figures.TOLERATED_LOSS else Shade("plain")
    if key == "round_trip":
        return Shade("worse", 1 - value)
    faithful = [rival["positions"] for rival in rivals if not figures.loses_text(rival)]
    baseline = 1 if key == "premium" else min(faithful)
    if not value or not baseline:
        return Shade("plain")
    strength = min(abs(math.log(value / baseline, _DARKEST_AT)), 1)
    return Shade("worse" if value > baseline else "better", strength)
