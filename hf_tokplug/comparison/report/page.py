"""Filling the report's template."""

import base64
import hashlib
import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from hf_tokplug.comparison.metrics import definitions
from hf_tokplug.comparison.metrics.advice import Advice
from hf_tokplug.comparison.metrics.definitions import TOLERATED_LOSS, Row, is_marked, looks_too_cheap, rows_by_group
from hf_tokplug.comparison.metrics.languages import find_language_names
from hf_tokplug.comparison.quoting import QuotedGroup, quote_collisions
from hf_tokplug.comparison.summary import Details
from hf_tokplug.core.display import count_of, short_names, visible
from hf_tokplug.showing.columns import describe_counts
from hf_tokplug.showing.markup import draw_paragraphs

_DARKEST_AT = 8  # times the baseline
_COLLISIONS_SHOWN = 10


class Shade(NamedTuple):
    """The colour of a cell: a class of the style sheet, and a strength from 0 to 1."""

    kind: str
    strength: float = 0


class LogScale(NamedTuple):
    """The axis of the chart of lengths, which runs from one power of ten to another."""

    lowest_power: int
    highest_power: int

    @property
    def ticks(self) -> list[int]:
        """The lengths that get a label."""
        return [10**power for power in range(self.lowest_power, self.highest_power + 1)]

    def locate(self, length: int) -> float:
        """Find how far along the axis a length lies, in percent."""
        share = (math.log10(max(length, 1)) - self.lowest_power) / (self.highest_power - self.lowest_power)
        return round(100 * share, 1)


def render_report(
    rows: list[Row], totals: list[Row], advice: Advice, details: Sequence[Details], settings: Mapping[str, object]
) -> str:
    """Render the whole page. `details` is in the order of the totals, and `settings` holds those of `compare`."""
    loader = ChoiceLoader([PackageLoader(__package__, ""), PackageLoader("hf_tokplug.showing", "")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    by_group = rows_by_group(rows)
    names = short_names([total["tokenizer"] for total in totals])
    foreign_names = [name for name in [*by_group, *names] if not name.isascii()]
    script, _, _ = loader.get_source(environment, "page.js")
    return environment.get_template("page.html").render(
        settings,
        rows=rows,
        totals=totals,
        advice=advice,
        details=details,
        names=names,
        by_group=by_group,
        languages=find_language_names(by_group),
        scale=_fit_scale(totals),
        definitions=definitions,
        choose_shade=choose_shade,
        list_collisions=_list_collisions,
        split_at_names=lambda sentence: _split_at_names(sentence, foreign_names),
        count_of=count_of,
        describe_counts=describe_counts,
        draw_paragraphs=draw_paragraphs,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def choose_shade(row: Row, key: str, rivals: Sequence[Row] = ()) -> Shade | None:
    """Colour a figure against its rivals in its group. A marked cost is never good, and is never the baseline."""
    value = row[key]
    if is_marked(row, key):
        return Shade("marked", math.sqrt(row["lost_characters"] or 0))
    if key in ("lost_characters", "collision_rate"):
        return Shade("marked", math.sqrt(value)) if (value or 0) > TOLERATED_LOSS else None
    if value is None or not rivals:
        return None
    if key == "round_trip":
        return Shade("worse", 1 - value)
    baseline = 1 if key == "premium" else min(rival[key] for rival in rivals if not looks_too_cheap(rival))
    if not value or not baseline:
        return None
    strength = min(abs(math.log(value / baseline, _DARKEST_AT)), 1)
    return Shade("worse" if value > baseline else "better", strength)


def _fit_scale(totals: Sequence[Row]) -> LogScale:
    shortest = max(min(total["length_p50"] for total in totals), 1)
    longest = max(max(total["length_max"] for total in totals), 1)
    return LogScale(math.floor(math.log10(shortest)), math.floor(math.log10(longest)) + 1)


def _list_collisions(details: Details) -> list[QuotedGroup]:
    if details.collisions is None or details.examples is None:
        return []
    return list(islice(quote_collisions(details.collisions.groups, details.collisions.counts), _COLLISIONS_SHOWN))


def _split_at_names(text: str, names: Collection[str]) -> list[str]:
    """Split a text so that every second part is a name. The page isolates each, since it may run right to left.

    >>> _split_at_names("In שלום, less", ["שלום"])
    ['In ', 'שלום', ', less']
    """
    longest_first = sorted(names, key=len, reverse=True)
    return re.split(f"({'|'.join(map(re.escape, longest_first))})", text) if names else [text]
