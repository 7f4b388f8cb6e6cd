"""Every metric: its key, title, number format, definition and formula.

To add one, add an entry to `METRICS`. The terminal, JSON, CSV, Markdown and the report all take it from there. If it
needs a count that `TokenCounts` lacks, add that in counting/counts.py.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from hf_tokplug.comparison.metrics.formulas import percentile, ratio, renyi_efficiency, share_above

if TYPE_CHECKING:  # the command line reads this file for its help, and must not wait for transformers
    from hf_tokplug.comparison.metrics.measurement import Measurement

Row: TypeAlias = dict[str, Any]  # "tokenizer", "group" unless it is a total, and the keys of METRICS

MARK = "!"
TOLERATED_LOSS = 0.001
_TOO_LONG_TO_READ = 10**12


class Metric(NamedTuple):
    """One figure of a row. `compute` gives None where the metric does not apply.

    A metric that `is_cost` looks better when a tokenizer throws text away, so it is marked where that happens.
    """

    title: str
    format: str
    definition: str
    compute: Callable[["Measurement"], float | None]
    is_cost: bool = False

    def show(self, value: float | None) -> str:
        """Format a value. None gives an empty string."""
        if value is None:
            return ""
        shown = format(value, ".2e" if value >= _TOO_LONG_TO_READ else self.format)
        # Rounding must not make a small loss look like none.
        if self.format == ".1%" and shown in ("0.0%", "100.0%") and value not in (0, 1):
            return "<0.1%" if value < 0.5 else ">99.9%"
        return shown


def _length_at(percent: int, title: str, definition: str) -> Metric:
    return Metric(title, ",", definition, lambda m: percentile(m.tokens.lengths, percent), is_cost=True)


CORPUS_KEYS = ("texts", "characters", "bytes", "words")  # the same under every tokenizer
METRICS = {
    "texts": Metric("Texts", ",", "The texts that are not blank.", lambda m: m.text.texts),
    "characters": Metric("Characters", ",", "Their Unicode code points.", lambda m: m.text.characters),
    "bytes": Metric("Bytes", ",", "Their size in UTF-8.", lambda m: m.text.bytes),
    "words": Metric("Words", ",", "The gold words, or else what lies between white space.", lambda m: m.text.words),
    "ids": Metric(
        "Ids", ",", "The length of input_ids. A hashed word may take several.", lambda m: m.tokens.ids, is_cost=True
    ),
    "positions": Metric(
        "Positions",
        ",",
        "The tokens that a model's layers process, where a hashed word is one. Fewer take less time and memory.",
        lambda m: m.tokens.positions,
        is_cost=True,
    ),
    "premium": Metric(
        "Premium",
        ".2f",
        "How many times as many positions the same content takes as in the reference group.",
        lambda m: m.premium,
        is_cost=True,
    ),
    "premium_gini": Metric(
        "Gini index of the premiums",
        ".3f",
        "How unevenly the groups are treated. 0 is even.",
        lambda m: m.premium_gini,
        is_cost=True,
    ),
    "bytes_per_position": Metric(
        "Bytes per position",
        ".2f",
        "How much text one position holds, in bytes.",
        lambda m: ratio(m.text.bytes, m.tokens.positions),
        is_cost=True,
    ),
    "characters_per_position": Metric(
        "Characters per position",
        ".2f",
        "How much text one position holds, in characters.",
        lambda m: ratio(m.text.characters, m.tokens.positions),
        is_cost=True,
    ),
    "fertility": Metric(
        "Fertility",
        ".2f",
        "The positions that a word takes on average.",
        lambda m: ratio(m.tokens.positions, m.text.words),
        is_cost=True,
    ),
    "words_split": Metric(
        "Words split",
        ".1%",
        "The words that take more than one position.",
        lambda m: ratio(m.tokens.split_words, m.text.located_words) if m.view.has_offsets else None,
        is_cost=True,
    ),
    "length_p50": _length_at(50, "Median length", "Half of the texts fit in this many positions, with special tokens."),
    "length_p90": _length_at(90, "Length, 90th percentile", "Nine in ten texts fit in this many."),
    "length_p99": _length_at(99, "Length, 99th percentile", "99 in 100 texts fit in this many."),
    "length_max": _length_at(100, "Longest text", "Every text fits in this many."),
    "over_limit": Metric(
        "Texts over the context limit",
        ".1%",
        "The texts that the model would have to truncate.",
        lambda m: share_above(m.tokens.lengths, m.context_limit),
        is_cost=True,
    ),
    "lost_characters": Metric(
        "Lost characters",
        ".1%",
        "The characters, white space aside, that fall in unknown tokens or are dropped. A model never sees them.",
        lambda m: ratio(m.tokens.lost_characters, m.text.visible_characters),
    ),
    "unknown_rate": Metric(
        "Unknown tokens",
        ".1%",
        "The ids that are the unknown token. One of them can swallow a whole phrase.",
        lambda m: None if m.view.unknown_id is None else ratio(m.tokens.id_counts[m.view.unknown_id], m.tokens.ids),
    ),
    "collision_rate": Metric(
        "Positions that collide",
        ".1%",
        "The positions whose character or word a hashed tokenizer cannot tell from another in the corpus.",
        lambda m: m.collision_rate,
    ),
    "phrase_groups": Metric(
        "Groups read as phrases",
        ",",
        "The groups in which a hashed tokenizer takes whole phrases for words.",
        lambda m: m.phrase_groups,
    ),
    "round_trip": Metric(
        "Exact round trips",
        ".1%",
        "The texts that decode to exactly themselves, with case, accents and spaces.",
        lambda m: ratio(m.tokens.exact_texts, m.text.texts),
    ),
    "vocabulary_used": Metric(
        "Vocabulary used",
        ".1%",
        "The share of the vocabulary that occurs in the corpus.",
        lambda m: len(m.tokens.id_counts) / m.view.embedding_rows if m.tokens.id_counts else None,
    ),
    "renyi_efficiency": Metric(
        "Rényi efficiency",
        ".3f",
        "How evenly the vocabulary is used. 1 is even.",
        lambda m: renyi_efficiency(m.tokens.id_counts.values(), m.view.embedding_rows),
    ),
    "boundary_f1": Metric(
        "Word-boundary F1",
        ".3f",
        "How well the boundaries agree with those between gold words. 1 is exactly.",
        lambda m: ratio(m.tokens.boundaries.hits, m.tokens.boundaries.total),
    ),
    "span_f1": Metric(
        "Word-span F1",
        ".3f",
        "How well the positions agree with whole gold words. 1 is exactly.",
        lambda m: ratio(m.tokens.spans.hits, m.tokens.spans.total),
    ),
    "typo_overlap": Metric(
        "Kept after a typo",
        ".1%",
        "The share of a word's tokens or buckets that one random edit leaves the same.",
        lambda m: m.measure_typo_overlap(),
    ),
    "case_overlap": Metric(
        "Kept after a change of case",
        ".1%",
        "The share that stays the same when its first letter changes case.",
        lambda m: m.measure_case_overlap(),
    ),
    "table_values": Metric(
        "Embedding parameters",
        ",",
        "The size of the model's embedding matrix.",
        lambda m: m.view.embedding_rows * m.width,
    ),
    "lookups_per_position": Metric(
        "Lookups per position",
        ".1f",
        "The rows of the embedding matrix that the model reads for one position.",
        lambda m: ratio(m.tokens.lookups, m.tokens.positions),
    ),
    "bytes_per_second": Metric(
        "Bytes per second",
        ",.0f",
        "How fast one worker encodes. It changes from run to run.",
        lambda m: ratio(m.text.bytes, m.tokens.seconds),
    ),
}


def loses_text(row: Row) -> bool:
    """Whether more characters are lost than is tolerated."""
    return (row["lost_characters"] or 0) > TOLERATED_LOSS


def looks_too_cheap(row: Row) -> bool:
    """Whether the row's costs cannot be taken at face value."""
    return loses_text(row) or bool(row["phrase_groups"])


def is_marked(row: Row, key: str) -> bool:
    """Whether this figure gets the `MARK` wherever it is shown."""
    return METRICS[key].is_cost and row[key] is not None and looks_too_cheap(row)


def format_cell(row: Row, key: str) -> str:
    """Format a figure, with the `MARK` before it where it needs one."""
    shown = METRICS[key].show(row[key])
    return MARK + shown if is_marked(row, key) else shown


def explain_mark(rows: list[Row]) -> str:
    """Say what the `MARK` means in these rows. If none has it, the result is empty."""
    causes = []
    if any(map(loses_text, rows)):
        causes.append(f"loses more than {TOLERATED_LOSS:.1%} of the characters")
    if any(row["phrase_groups"] for row in rows):
        causes.append("takes whole phrases for words")
    return f"{MARK} {' or '.join(causes)}, which can make it look cheap." if causes else ""


def list_keys_that_apply(totals: list[Row]) -> list[str]:
    """List the metrics that depend on the tokenizer, and that have a value for at least one of these."""
    return [key for key in METRICS if key not in CORPUS_KEYS and any(total[key] is not None for total in totals)]


def rows_by_group(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Each group's rows, in the order of the tokenizers."""
    by_group: dict[str, list[Row]] = {}
    for row in rows:
        by_group.setdefault(row["group"], []).append(row)
    return by_group
