"""The keys of a comparison's rows: what each means and how it is shown. docs/metrics.md has the fine print."""

from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple, TypedDict, get_type_hints

TOLERATED_LOSS = 0.001
LOSS_MARK = "!"
LOSS_MARK_MEANS = f"loses more than {TOLERATED_LOSS:.1%} of the characters, which can make it look cheap"
_TOO_LONG_TO_READ = 10**12


class Metric(NamedTuple):
    """A key's title, its number format, and its definition in one sentence.

    A metric that `rewards_loss` looks better when a tokenizer throws text away.
    """

    title: str
    format: str
    definition: str
    rewards_loss: bool = False

    def show(self, value: float | None) -> str:
        """The value as text, which is empty if the metric does not apply."""
        if value is None:
            return ""
        shown = format(value, ".2e" if value >= _TOO_LONG_TO_READ else self.format)
        # Rounding must not make a small loss look like none.
        if self.format == ".1%" and shown in ("0.0%", "100.0%") and value not in (0, 1):
            return "<0.1%" if value < 0.5 else ">99.9%"
        return shown


def _cost(title: str, format: str, definition: str) -> Metric:
    return Metric(title, format, definition, rewards_loss=True)


class Figures(TypedDict):
    """Every metric, in the order of a row's keys. One that does not apply is None."""

    texts: Annotated[int, Metric("Texts", ",", "The texts that are not blank.")]
    characters: Annotated[int, Metric("Characters", ",", "Their Unicode code points.")]
    bytes: Annotated[int, Metric("Bytes", ",", "Their size in UTF-8.")]
    words: Annotated[int, Metric("Words", ",", "The corpus's gold words, or else what lies between white space.")]
    ids: Annotated[int, _cost("Ids", ",", "The numbers in input_ids. A word of trigrams may take several.")]
    positions: Annotated[
        int, _cost("Positions", ",", "The tokens that a model's layers process. Fewer take less time and memory.")
    ]
    premium: Annotated[
        float | None,
        _cost("Premium", ".2f", "How many times as many positions the same content takes as in the reference group."),
    ]
    premium_gini: Annotated[
        float | None,
        _cost("Spread of the premium (Gini)", ".3f", "How unevenly the groups are treated. 0 is even."),
    ]
    bytes_per_position: Annotated[
        float | None, _cost("Bytes a position", ".2f", "How much text one position holds, in bytes.")
    ]
    characters_per_position: Annotated[
        float | None, _cost("Characters a position", ".2f", "How much text one position holds, in characters.")
    ]
    fertility: Annotated[float | None, _cost("Fertility", ".2f", "The positions that a word takes on average.")]
    words_split: Annotated[float | None, _cost("Words split", ".1%", "The words that take more than one position.")]
    length_p50: Annotated[
        int | None,
        _cost("Median length", ",", "Half of the texts fit in this many positions, special tokens included."),
    ]
    length_p90: Annotated[int | None, _cost("Length, 90th percentile", ",", "Nine in ten texts fit in this many.")]
    length_p99: Annotated[int | None, _cost("Length, 99th percentile", ",", "99 in 100 texts fit in this many.")]
    length_max: Annotated[int | None, _cost("Longest text", ",", "Every text fits in this many.")]
    over_limit: Annotated[
        float | None, _cost("Texts over the context limit", ".1%", "The texts that the model would have to cut short.")
    ]
    unknown_rate: Annotated[
        float | None,
        Metric("Unknown tokens", ".1%", "The ids that are the unknown token. One of them can swallow a whole phrase."),
    ]
    collision_rate: Annotated[
        float | None,
        Metric(
            "Positions that collide",
            ".1%",
            "The positions whose character or word a hashed tokenizer cannot tell from another in the corpus.",
        ),
    ]
    round_trip: Annotated[
        float | None,
        Metric(
            "Exact round trips", ".1%", "The texts that decode to exactly themselves, with case, accents and spaces."
        ),
    ]
    vocabulary_used: Annotated[
        float | None, Metric("Vocabulary used", ".1%", "The share of the vocabulary that occurs in the corpus.")
    ]
    renyi_efficiency: Annotated[
        float | None, Metric("Rényi efficiency", ".3f", "How evenly the vocabulary is used. 1 is even.")
    ]
    boundary_f1: Annotated[
        float | None,
        Metric("Word-boundary F1", ".3f", "How well the cuts agree with those between gold words. 1 is exactly."),
    ]
    span_f1: Annotated[
        float | None, Metric("Word-span F1", ".3f", "How well the positions agree with whole gold words. 1 is exactly.")
    ]
    typo_overlap: Annotated[
        float | None,
        Metric("Kept after a typo", ".1%", "The table rows that a word reads both before and after one random edit."),
    ]
    case_overlap: Annotated[
        float | None,
        Metric("Kept after a change of case", ".1%", "The rows that it reads with its first letter in either case."),
    ]
    table_values: Annotated[int, Metric("Table values", ",", "The weights in the model's embedding table.")]
    lookups_per_position: Annotated[
        float | None, Metric("Lookups a position", ".1f", "The table rows that the model reads for one position.")
    ]
    bytes_per_second: Annotated[
        float | None, Metric("Bytes a second", ",.0f", "How fast one worker encodes. It changes from run to run.")
    ]
    lost_characters: Annotated[
        float | None,
        Metric(
            "Lost characters",
            ".1%",
            "The characters, white space aside, that fall in unknown tokens or are dropped. A model never sees them.",
        ),
    ]


class Total(Figures):
    """One tokenizer's figures over all groups."""

    tokenizer: str


class Row(Total):
    """One tokenizer's figures in one group."""

    group: str


METRICS: dict[str, Metric] = {
    key: hint.__metadata__[0] for key, hint in get_type_hints(Figures, include_extras=True).items()
}
CORPUS_KEYS = ("texts", "characters", "bytes", "words")  # the same under every tokenizer


def figure(row: Mapping[str, object], key: str) -> float | None:
    """A row's value for a key that is only known at run time."""
    value = row[key]
    return value if isinstance(value, int | float) else None


def loses_text(row: Figures) -> bool:
    """Whether so many characters are lost that the row's costs cannot be taken at face value."""
    return (row["lost_characters"] or 0) > TOLERATED_LOSS


def is_marked(row: Figures, key: str) -> bool:
    """Whether this figure gets the `LOSS_MARK` wherever it is shown."""
    return METRICS[key].rewards_loss and figure(row, key) is not None and loses_text(row)


def cell(row: Figures, key: str) -> str:
    """A figure as plain text, with the `LOSS_MARK` before it where it needs one."""
    shown = METRICS[key].show(figure(row, key))
    return LOSS_MARK + shown if is_marked(row, key) else shown


def keys_that_apply(totals: Iterable[Total]) -> list[str]:
    """The metrics that tell these tokenizers apart, in the order in which people read them."""
    present = {key for total in totals for key in METRICS if figure(total, key) is not None}
    keys = [key for key in METRICS if key != "lost_characters"]
    keys.insert(keys.index("unknown_rate"), "lost_characters")
    return [key for key in keys if key in present and key not in CORPUS_KEYS]


def rows_by_group(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Each group's rows, in the order of the tokenizers."""
    by_group: dict[str, list[Row]] = {}
    for row in rows:
        by_group.setdefault(row["group"], []).append(row)
    return by_group
