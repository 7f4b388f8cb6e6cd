"""From the counts of a whole corpus to each tokenizer's rows, and to what only the report shows."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from hf_tokplug.comparison.collisions.search import Collisions
from hf_tokplug.comparison.counting.counts import Tally, TextCounts, TokenCounts
from hf_tokplug.comparison.counting.examples import Example, examples_of
from hf_tokplug.comparison.counting.robustness import change_each
from hf_tokplug.comparison.metrics.definitions import Row, Total
from hf_tokplug.comparison.metrics.figures import ModelShape, figures, gini, ratio
from hf_tokplug.comparison.subject import Subject

GROUPS_WITH_EXAMPLES = 50


class Details(NamedTuple):
    """What only the report shows of a tokenizer."""

    lengths: Counter[int]
    collisions: Collisions | None
    examples: dict[str, list[Example]]  # by group


class Summary(NamedTuple):
    """One tokenizer's results."""

    rows: list[Row]
    total: Total
    details: Details


class Summariser:
    """Holds what is the same for every tokenizer.

    Args:
        tally: The counts of the corpus.
        reference: The group that premiums refer to, if the corpus is parallel.
        model: The model that the user has in mind.
    """

    def __init__(self, tally: Tally, reference: str | None, model: ModelShape) -> None:
        self._tally = tally
        self._reference = reference
        self._model = model
        self._all_text = TextCounts()
        for text in tally.groups.values():
            self._all_text.add(text)
        self._changes = {group: change_each(text.probes) for group, text in tally.groups.items()}
        self._all_changes = change_each(self._all_text.probes)
        self._example_texts = _choose_examples(tally)

    def summarise(self, name: str, subject: Subject) -> Summary:
        """The results of the tokenizer that was counted under this name."""
        by_group = {group: self._tally.tokens[name, group] for group in self._tally.groups}
        engine = subject.hashed_engine
        samples = {
            group: Counter() if engine is None else tokens.items.counts(engine) for group, tokens in by_group.items()
        }
        all_tokens = TokenCounts()
        all_samples: Counter[str] = Counter()
        for group, tokens in by_group.items():
            all_tokens.add(tokens)
            all_samples.update(samples[group])
        found = None if engine is None else Collisions(engine.hashes, all_samples)
        colliding = set() if found is None else {item for group in found.groups for item in group}

        rows = []
        for group, text in self._tally.groups.items():
            share = _share_of(colliding, samples[group])
            values = figures(subject, text, by_group[group], self._changes[group], share, self._model)
            rows.append(Row(tokenizer=name, group=group, **values))
        share = _share_of(colliding, all_samples)
        values = figures(subject, self._all_text, all_tokens, self._all_changes, share, self._model)
        total = Total(tokenizer=name, **values)
        if self._reference is not None:
            _add_premiums(rows, total, by_group[self._reference].positions)
        return Summary(rows, total, Details(all_tokens.lengths, found, self._examples(subject)))

    def _examples(self, subject: Subject) -> dict[str, list[Example]]:
        by_group = self._example_texts
        examples = iter(examples_of(subject, [text for texts in by_group.values() for text in texts]))
        return {group: list(islice(examples, len(texts))) for group, texts in by_group.items()}


def _choose_examples(tally: Tally) -> dict[str, list[str]]:
    """Each group's first texts, and a passage of the tokenizer that loses most there, unless they hold it."""
    with_texts = (group for group, text in tally.groups.items() if text.texts)
    chosen = {}
    for group in islice(with_texts, GROUPS_WITH_EXAMPLES):
        first_texts = tally.groups[group].examples
        in_group = [tokens for (_, own_group), tokens in tally.tokens.items() if own_group == group]
        worst = max(in_group, key=attrgetter("lost_characters"))
        chosen[group] = first_texts + [passage for passage in worst.lossy_passages if passage not in first_texts]
    return chosen


def _share_of(items: set[str], counts: Mapping[str, int]) -> float | None:
    return ratio(sum(counts[item] for item in counts.keys() & items), sum(counts.values()))


def _add_premiums(rows: list[Row], total: Total, reference_positions: int) -> None:
    if not reference_positions:
        return
    total["premium_gini"] = gini([row["positions"] for row in rows])
    for row in rows:
        row["premium"] = row["positions"] / reference_positions
        row["premium_gini"] = total["premium_gini"]
