"""From the counts of a whole corpus to each tokenizer's rows, and to what only the report shows."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from hf_tokplug.comparison.collisions.search import Collisions
from hf_tokplug.comparison.counting.counts import Tally, TextCounts, TokenCounts
from hf_tokplug.comparison.counting.robustness import perturb_words
from hf_tokplug.comparison.metrics.definitions import METRICS, Row
from hf_tokplug.comparison.metrics.formulas import gini, ratio
from hf_tokplug.comparison.metrics.measurement import Measurement, takes_phrases_for_words
from hf_tokplug.showing.pieces import Tokenization, cut_into_pieces
from hf_tokplug.showing.view import TokenizerView

GROUPS_WITH_EXAMPLES = 50


class Details(NamedTuple):
    """What only the report shows of a tokenizer."""

    collisions: Collisions | None
    examples: dict[str, list[Tokenization]] | None  # by group, or None if the corpus is not to be quoted


class Summary(NamedTuple):
    """One tokenizer's results."""

    rows: list[Row]
    total: Row
    details: Details


class Summarizer:
    """Holds what is the same for every tokenizer.

    Args:
        tally: The counts of the corpus.
        reference: The group that premiums refer to, if the corpus is parallel.
        context_limit: The most positions that the user's model takes.
        width: The width of its embeddings.
        with_examples: Whether the corpus may be quoted.
    """

    def __init__(
        self, tally: Tally, reference: str | None, context_limit: int, width: int, with_examples: bool
    ) -> None:
        self._tally = tally
        self._reference = reference
        self._context_limit = context_limit
        self._width = width
        self._all_text = TextCounts()
        for text in tally.groups.values():
            self._all_text.add(text)
        self._perturbations = {group: perturb_words(text.sample_words) for group, text in tally.groups.items()}
        self._all_perturbations = perturb_words(self._all_text.sample_words)
        self._example_texts = _choose_examples(tally) if with_examples else None

    def summarize(self, name: str, view: TokenizerView) -> Summary:
        """Compute the results of the tokenizer that was counted under this name."""
        by_group = {group: self._tally.tokens[name, group] for group in self._tally.groups}
        engine = view.hashed_engine
        all_tokens = TokenCounts()
        all_items: Counter[str] = Counter()
        items = {}
        for group, tokens in by_group.items():
            all_tokens.add(tokens)
            items[group] = Counter() if engine is None else tokens.items.counts(engine)
            all_items.update(items[group])
        collisions = None if engine is None else Collisions(engine.hashes, all_items)
        colliding = set() if collisions is None else {item for group in collisions.groups for item in group}

        reference_positions = 0 if self._reference is None else by_group[self._reference].positions
        premium_gini = gini([tokens.positions for tokens in by_group.values()]) if reference_positions else None
        measurement = partial(
            Measurement, view=view, context_limit=self._context_limit, width=self._width, premium_gini=premium_gini
        )
        rows: list[Row] = []
        for group, text in self._tally.groups.items():
            tokens = by_group[group]
            of_group = measurement(
                text=text,
                tokens=tokens,
                perturbations=self._perturbations[group],
                collision_rate=_share_of(colliding, items[group]),
                phrase_groups=None if engine is None else int(takes_phrases_for_words(text, tokens)),
                premium=ratio(tokens.positions, reference_positions),
            )
            rows.append({"tokenizer": name, "group": group} | _compute_metrics(of_group))
        of_all = measurement(
            text=self._all_text,
            tokens=all_tokens,
            perturbations=self._all_perturbations,
            collision_rate=_share_of(colliding, all_items),
            phrase_groups=None if engine is None else sum(row["phrase_groups"] for row in rows),
            premium=None,
        )
        total = {"tokenizer": name} | _compute_metrics(of_all)
        return Summary(rows, total, Details(collisions, self._cut_examples(view)))

    def _cut_examples(self, view: TokenizerView) -> dict[str, list[Tokenization]] | None:
        if self._example_texts is None:
            return None
        return {group: [cut_into_pieces(view, text) for text in texts] for group, texts in self._example_texts.items()}


def _compute_metrics(measurement: Measurement) -> Row:
    return {key: metric.compute(measurement) for key, metric in METRICS.items()}


def _choose_examples(tally: Tally) -> dict[str, list[str]]:
    """Take each group's first passages, and one in which the tokenizer that loses most there loses something."""
    chosen = {}
    with_examples = (group for group, text in tally.groups.items() if text.passages)
    for group in islice(with_examples, GROUPS_WITH_EXAMPLES):
        in_group = [tokens for (_, own_group), tokens in tally.tokens.items() if own_group == group]
        worst = max(in_group, key=attrgetter("lost_characters"))
        first = tally.groups[group].passages
        chosen[group] = first + [passage for passage in worst.lossy_passages if passage not in first]
    return chosen


def _share_of(items: set[str], counts: Mapping[str, int]) -> float | None:
    return ratio(sum(counts[item] for item in counts.keys() & items), sum(counts.values()))
