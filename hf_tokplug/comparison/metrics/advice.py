"""Which should I use? The answer that the figures support, in plain sentences. docs/metrics.md gives the rules."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hf_tokplug.comparison.counting.counts import TextCounts
from hf_tokplug.comparison.metrics.definitions import METRICS, TOLERATED_LOSS, Row, loses_text
from hf_tokplug.comparison.metrics.languages import find_language_names
from hf_tokplug.core.display import count_of, short_names
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.showing.view import TokenizerView

_NEARLY_AS_SHORT = 1.1
_TOLERATED_PHRASES = 0.1  # of the corpus
_TOLERATED_UNSPACED = 0.1  # of a group
_PRE_TOKENIZERS_THAT_NEED_SPACES = ("unicode", "whitespace", "punctuation")
_GROUPS_NAMED = 4
_SMALLEST_PRETRAINED = 10_000  # tokens; a smaller vocabulary is quicker trained anew than changed
_FEW_BYTES_PER_POSITION = 2.5  # a vocabulary gives about four in its own language
_LOW_VOCABULARY_USE = 0.25
_LOW_TYPO_OVERLAP = 0.5
_MOSTLY_ASCII = 1.01  # bytes per character
_MERITS = {
    "positions": "takes the fewest positions",
    "table_values": "has the fewest embedding parameters",
    "premium_gini": "treats the groups most evenly (0 is even)",
}


class Advice(NamedTuple):
    """What to do, and then what to know about each tokenizer."""

    headlines: list[str]
    # Each tokenizer's name and its notes, in the order of the totals. A note lacks its subject, as in "loses 2% of the
    # characters", so that the report need not repeat a long name under a heading that gives it.
    notes: list[tuple[str, list[str]]]

    @property
    def sentences(self) -> list[str]:
        """All of it, the headlines first."""
        return self.headlines + [f"{name} {note}" for name, notes in self.notes for note in notes]


class _Candidate:
    """A tokenizer, with the figures that the choice rests on."""

    def __init__(self, name: str, total: Row, all_rows: Sequence[Row], view: TokenizerView) -> None:
        self.name = name
        self.total = total
        self.view = view
        self.rows = [row for row in all_rows if row["tokenizer"] == total["tokenizer"]]
        self.worst = max(self.rows, key=_loss)
        self.loss = _loss(self.worst)
        self.pre_tokenizer: str = getattr(getattr(view.tokenizer, "pre_tokenizer", None), "name", "")
        self.phrase_rows = [row for row in self.rows if row["phrase_groups"]]
        in_phrases = sum(row["characters"] for row in self.phrase_rows)
        self.finds_words = in_phrases <= _TOLERATED_PHRASES * total["characters"]
        self.notes: list[str] = []


def advise(
    rows: Sequence[Row], totals: Sequence[Row], views: Mapping[str, TokenizerView], groups: Mapping[str, TextCounts]
) -> Advice:
    """Recommend a tokenizer if there is a choice, and say what each one loses and what would help it."""
    names = short_names(list(views))
    candidates = [
        _Candidate(name, total, rows, views[total["tokenizer"]]) for name, total in zip(names, totals, strict=True)
    ]
    languages = find_language_names(groups)
    labels = {group: f"{group} ({languages[group]})" if group in languages else group for group in groups}
    unspaced = [labels[group] for group, text in groups.items() if _lacks_spaces(text)]
    headlines = _recommend(candidates) if len(candidates) > 1 else []
    headlines += _suggest_icu(candidates, unspaced)
    for one in candidates:
        one.notes += _list_faults(one, labels)
        if isinstance(one.view.engine, SubwordEngine) and one.view.embedding_rows >= _SMALLEST_PRETRAINED:
            one.notes += _list_remedies(one, labels, languages)
    return Advice(headlines, [(one.name, one.notes) for one in candidates])


def _recommend(candidates: list[_Candidate]) -> list[str]:
    """Choose the smallest embedding matrix among those that lose next to nothing and are about the shortest.

    A rival that beats the choice in some respect gets a note that says so.
    """
    least_loss = min(one.loss for one in candidates)
    faithful = [one for one in candidates if one.loss <= max(least_loss, TOLERATED_LOSS)]
    rivals = [one for one in faithful if one.finds_words] or faithful
    # If one of the shortest finds the words in every group, we pass over those that fail to in even a small group.
    if not all(one.phrase_rows for one in _select_nearly_shortest(rivals)):
        rivals = [one for one in rivals if not one.phrase_rows]
    short = _select_nearly_shortest(rivals)
    chosen = min(short, key=lambda one: (one.total["table_values"], one.total["positions"]))

    if least_loss > TOLERATED_LOSS:
        reason = "all of them lose or confuse some of this text, and it does so least."
    elif not chosen.finds_words:
        reason = "it keeps your text, but first give it a pre-tokenizer that finds the words."
    else:
        field = "of those that keep your text"
        if len(rivals) < len(faithful):
            field += " and find its words"
        if chosen.total["positions"] == min(one.total["positions"] for one in short):
            merit = "the shortest sequences"
        else:
            merit = "sequences within 10% of the shortest, with fewer embedding parameters"
        reason = f"{field}, it gives {merit}."
    recommendation = f"For a model that you train yourself, start with {chosen.name}: {reason}"
    if chosen.total["round_trip"] < 1:
        recommendation += " But it changes texts, so check that you can spare what it drops: case, accents or spacing."

    equally_short = [one for one in short if one.total["positions"] == chosen.total["positions"]]
    if chosen.view.hashed_engine is not None and len(equally_short) > 1:
        chosen.notes.append("may tell everything apart and still have too few buckets to learn well from.")
    for key, merit in _MERITS.items():
        leader = min(rivals, key=lambda one: _value(one.total, key))
        if _value(leader.total, key) != _value(chosen.total, key):
            leader.notes.append(f"{merit}: {_show(leader.total, key)} against {_show(chosen.total, key)}.")
    return [recommendation]


def _select_nearly_shortest(candidates: list[_Candidate]) -> list[_Candidate]:
    fewest = min(one.total["positions"] for one in candidates)
    return [one for one in candidates if one.total["positions"] <= _NEARLY_AS_SHORT * fewest]


def _suggest_icu(candidates: list[_Candidate], unspaced: list[str]) -> list[str]:
    """Suggest ICU if a script has no spaces, a tokenizer looks for words by them, and none uses ICU yet."""
    is_needed = any(one.pre_tokenizer in _PRE_TOKENIZERS_THAT_NEED_SPACES or one.phrase_rows for one in candidates)
    is_in_use = any(one.pre_tokenizer.startswith("icu") for one in candidates)
    if not unspaced or not is_needed or is_in_use:
        return []
    return [
        f"Text in {_join_groups(unspaced)} has no spaces between its words. "
        'Find them with pre_tokenizer="icu", as in the spec trigram:pre_tokenizer=icu.'
    ]


def _list_faults(one: _Candidate, labels: Mapping[str, str]) -> list[str]:
    notes = []
    worst_group = labels[one.worst["group"]]
    if one.loss and one.view.hashed_engine is not None:
        share = _show(one.worst, "collision_rate")
        notes.append(f"confuses {share} of the positions in {worst_group} with another character or word.")
    elif one.loss:
        note = f"loses {_show(one.worst, 'lost_characters')} of the characters in {worst_group}"
        if others := sum(loses_text(row) for row in one.rows if row is not one.worst):
            note += f", and more than {TOLERATED_LOSS:.1%} in {count_of(others, 'other group')}"
        notes.append(f"{note}. A model never sees them.")
    if one.phrase_rows:
        groups = _join_groups([labels[row["group"]] for row in one.phrase_rows])
        notes.append(f"takes phrases for words in {groups}, which makes it look cheap.")
    if one.total["round_trip"] < 1:
        notes.append(f"gives back {_show(one.total, 'round_trip')} of the texts unchanged.")
    return notes


def _list_remedies(one: _Candidate, labels: Mapping[str, str], languages: Mapping[str, str]) -> list[str]:
    """Name the commands that help those who have a model already, and so cannot simply choose another tokenizer."""
    notes = []
    if groups := [labels[row["group"]] for row in one.rows if _lacks_tokens(row)]:
        notes.append(f"lacks tokens for {_join_groups(groups)}. tokplug extend adds them to its model.")
    is_large_corpus = one.total["positions"] >= one.view.embedding_rows  # a small one leaves any vocabulary unused
    if is_large_corpus and _value(one.total, "vocabulary_used") < _LOW_VOCABULARY_USE:
        share = _show(one.total, "vocabulary_used")
        notes.append(f"uses {share} of its vocabulary on this text. tokplug trim drops the rest.")

    english = [row for row in one.rows if _may_be_english(row, languages) and row["typo_overlap"] is not None]
    fragile = min(english, key=lambda row: row["typo_overlap"], default=None)
    if fragile and fragile["typo_overlap"] < _LOW_TYPO_OVERLAP and not getattr(one.view.tokenizer, "mend_typos", False):
        notes.append(
            f"keeps {_show(fragile, 'typo_overlap')} of a word's tokens after a typo in {labels[fragile['group']]}. "
            "tokplug wrap --mend-typos corrects English first."
        )
    return notes


def _lacks_tokens(row: Row) -> bool:
    """Whether new tokens would help. They would not bring back what a normalizer drops."""
    has_unknown = loses_text(row) and _value(row, "unknown_rate") > 0
    return has_unknown or 0 < _value(row, "bytes_per_position") < _FEW_BYTES_PER_POSITION


def _may_be_english(row: Row, languages: Mapping[str, str]) -> bool:
    is_other_language = not languages.get(row["group"], "English").startswith("English")
    return not is_other_language and row["bytes"] <= _MOSTLY_ASCII * row["characters"]


def _lacks_spaces(text: TextCounts) -> bool:
    return text.unspaced_characters > _TOLERATED_UNSPACED * text.visible_characters


def _loss(row: Row) -> float:
    """Give the share of the text that a tokenizer drops or, if it hashes, confuses with other text."""
    return _value(row, "lost_characters") + _value(row, "collision_rate")


def _value(row: Row, key: str) -> float:
    return row[key] or 0


def _show(row: Row, key: str) -> str:
    return METRICS[key].show(row[key])


def _join_groups(groups: list[str]) -> str:
    if len(groups) > _GROUPS_NAMED + 1:
        groups = [*groups[:_GROUPS_NAMED], f"{len(groups) - _GROUPS_NAMED} other groups"]
    *others, last = groups
    return f"{', '.join(others)} and {last}" if others else last
