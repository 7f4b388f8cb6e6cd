"""Which should I use? The answer that the figures support, in plain sentences."""

from collections.abc import Mapping, Sequence

from hf_tokplug.comparison.counting.counts import TextCounts
from hf_tokplug.comparison.metrics.definitions import METRICS, TOLERATED_LOSS, Row, Total, figure, loses_text
from hf_tokplug.comparison.metrics.languages import language_names
from hf_tokplug.comparison.subject import Subject
from hf_tokplug.engines.subword.engine import SubwordEngine

_NEARLY_AS_SHORT = 1.1
_LONGER_THAN_A_WORD = 12  # characters; Thai and Khmer put no spaces between words
_TOLERATED_PHRASES = 0.1  # of the corpus
_TOLERATED_UNSPACED = 0.1  # of a group
_SPLITTERS_THAT_NEED_SPACES = ("unicode", "whitespace", "punctuation")
_GROUPS_NAMED = 6
_SMALLEST_PRETRAINED = 10_000  # entries; a smaller vocabulary is quicker trained anew than changed
_DEAR_BYTES_PER_POSITION = 2.5  # a vocabulary gives about four in its own language
_LITTLE_USED = 0.25
_FRAGILE = 0.5
_MOSTLY_ASCII = 1.01  # bytes a character
_MERITS = {
    "positions": "takes the fewest positions",
    "table_values": "has the smallest table",
    "premium_gini": "treats the groups most evenly, on a scale where 0 is even",
}


class _Candidate:
    """A tokenizer, and what speaks against it."""

    def __init__(self, total: Total, all_rows: Sequence[Row], subject: Subject) -> None:
        self.total = total
        self.name = total["tokenizer"]
        self.rows = [row for row in all_rows if row["tokenizer"] == self.name]
        self.worst = max(self.rows, key=_loss)
        self.loss = _loss(self.worst)
        self.is_hashed = subject.hashed_engine is not None
        pre_tokenizer = getattr(subject.tokenizer, "pre_tokenizer", None)
        self.splitter: str = getattr(pre_tokenizer, "name", "")
        self.is_pretrained = isinstance(subject.engine, SubwordEngine) and subject.table_rows >= _SMALLEST_PRETRAINED
        self.table_rows = subject.table_rows
        self.mends_typos: bool = getattr(subject.tokenizer, "mend_typos", False)
        self.phrases = [row for row in self.rows if self.is_hashed and _holds_phrases(row)]
        in_phrases = sum(row["characters"] for row in self.phrases)
        self.finds_words = in_phrases <= _TOLERATED_PHRASES * total["characters"]

    def warnings(self, labels: Mapping[str, str]) -> list[str]:
        sentences = []
        if self.loss:
            sentences.append(self._describe_loss(labels[self.worst["group"]]))
        if self.phrases:
            groups = _listed([labels[row["group"]] for row in self.phrases])
            sentences.append(
                f"In {groups}, a position of {self.name} holds a phrase rather than a word, which makes it look cheap."
            )
        if _value(self.total, "round_trip") < 1:
            sentences.append(f"{self.name} gives back {_show(self.total, 'round_trip')} of the texts unchanged.")
        return sentences

    def _describe_loss(self, group: str) -> str:
        if self.is_hashed:
            share = _show(self.worst, "collision_rate")
            return f"With {self.name}, {share} of the positions in {group} look like another character or word."
        sentence = f"{self.name} loses {_show(self.worst, 'lost_characters')} of the characters in {group}"
        others = sum(loses_text(row) for row in self.rows if row is not self.worst)
        if others:
            sentence += f", and more than {TOLERATED_LOSS:.1%} in {others} other {'group' if others == 1 else 'groups'}"
        return f"{sentence}. A model never sees them."


def advise(
    rows: Sequence[Row], totals: Sequence[Total], subjects: Mapping[str, Subject], groups: Mapping[str, TextCounts]
) -> list[str]:
    """A recommendation if there is a choice, then what speaks for its rivals, what each loses, and the remedies."""
    candidates = [_Candidate(total, rows, subjects[total["tokenizer"]]) for total in totals]
    languages = language_names(groups)
    labels = {group: f"{group} ({languages[group]})" if group in languages else group for group in groups}
    unspaced = [labels[group] for group, text in groups.items() if _lacks_spaces(text)]
    sentences = _choose(candidates) if len(candidates) > 1 else []
    sentences += _suggest_icu(candidates, unspaced)
    for candidate in candidates:
        sentences += candidate.warnings(labels)
    return sentences + _remedies([one for one in candidates if one.is_pretrained], labels)


def _choose(candidates: list[_Candidate]) -> list[str]:
    """The smallest table among those that lose next to nothing in any group and are about as short as the shortest."""
    least_loss = min(one.loss for one in candidates)
    faithful = [one for one in candidates if one.loss <= max(least_loss, TOLERATED_LOSS)]
    rivals = [one for one in faithful if one.finds_words] or faithful
    if not all(one.phrases for one in _nearly_shortest(rivals)):  # then even a few phrases are not worth it
        rivals = [one for one in rivals if not one.phrases]
    short = _nearly_shortest(rivals)
    chosen = min(short, key=lambda one: (one.total["table_values"], one.total["positions"]))

    if least_loss > TOLERATED_LOSS:
        reason = "all of them lose or confuse some of this text, and it does so least."
    elif not chosen.finds_words:
        reason = "it keeps your text, but first give it a pre-tokenizer that finds the words."
    else:
        field = "of those that keep your text"
        if len(rivals) < len(faithful):
            field += " and do not lump phrases together"
        if chosen.total["positions"] == min(one.total["positions"] for one in short):
            merit = "the shortest sequences"
        else:
            merit = "sequences within 10% of the shortest, with a smaller table"
        reason = f"{field}, it gives {merit}."
    recommendation = f"For a model that you train yourself, start with {chosen.name}: {reason}"
    if _value(chosen.total, "round_trip") < 1:
        recommendation += " But it changes texts, so check that you can spare what it drops: case, accents or spacing."

    sentences = [recommendation]
    equally_short = [one for one in short if one.total["positions"] == chosen.total["positions"]]
    if chosen.is_hashed and len(equally_short) > 1:
        sentences.append("A small hashed table can tell everything apart and still be too small to learn well from.")
    return sentences + _merits_of_rivals(chosen.total, [one.total for one in rivals])


def _nearly_shortest(candidates: list[_Candidate]) -> list[_Candidate]:
    fewest = min(one.total["positions"] for one in candidates)
    return [one for one in candidates if one.total["positions"] <= _NEARLY_AS_SHORT * fewest]


def _merits_of_rivals(chosen: Total, rivals: list[Total]) -> list[str]:
    sentences = []
    for key, merit in _MERITS.items():
        leader = min(rivals, key=lambda total: _value(total, key))
        if _value(leader, key) != _value(chosen, key):
            sentences.append(f"{leader['tokenizer']} {merit}: {_show(leader, key)} against {_show(chosen, key)}.")
    return sentences


def _suggest_icu(candidates: list[_Candidate], unspaced: list[str]) -> list[str]:
    """When a script has no spaces, a tokenizer looks for words by them, and none in the comparison uses ICU yet."""
    is_needed = any(one.splitter in _SPLITTERS_THAT_NEED_SPACES or one.phrases for one in candidates)
    is_in_use = any(one.splitter.startswith("icu") for one in candidates)
    if not unspaced or not is_needed or is_in_use:
        return []
    return [
        f"Text in {_listed(unspaced)} has no spaces between its words. "
        'Find them with pre_tokenizer="icu", as in the spec trigram:pre_tokenizer=icu.'
    ]


def _remedies(pretrained: list[_Candidate], labels: Mapping[str, str]) -> list[str]:
    """For those who have a model already, and so cannot simply choose another tokenizer."""
    sentences = []
    for one in pretrained:
        if groups := [labels[row["group"]] for row in one.rows if _is_ill_served(row)]:
            sentences.append(f"{one.name} lacks entries for {_listed(groups)}. tokplug extend adds them to its model.")
        # A small corpus leaves most of any vocabulary unused.
        if one.total["positions"] >= one.table_rows and _value(one.total, "vocabulary_used") < _LITTLE_USED:
            share = _show(one.total, "vocabulary_used")
            sentences.append(f"This text uses {share} of {one.name}'s entries. tokplug trim drops the others.")
    if fragile := [one.name for one in pretrained if not one.mends_typos and any(map(_breaks_on_typos, one.rows))]:
        sentences.append(
            f"A typo changes most of a word's tokens in {_listed(fragile)}. "
            "If your English has typos, tokplug wrap --mend-typos corrects them first."
        )
    return sentences


def _is_ill_served(row: Row) -> bool:
    """What a normalizer drops, no entry would bring back."""
    has_unknown = loses_text(row) and _value(row, "unknown_rate") > 0
    return has_unknown or 0 < _value(row, "bytes_per_position") < _DEAR_BYTES_PER_POSITION


def _breaks_on_typos(row: Row) -> bool:
    overlap = figure(row, "typo_overlap")
    may_be_english = row["bytes"] <= _MOSTLY_ASCII * row["characters"]
    return may_be_english and overlap is not None and overlap < _FRAGILE


def _lacks_spaces(text: TextCounts) -> bool:
    return text.unspaced_characters > _TOLERATED_UNSPACED * text.visible_characters


def _holds_phrases(row: Row) -> bool:
    return _value(row, "characters_per_position") > _LONGER_THAN_A_WORD


def _loss(row: Row) -> float:
    """A hashed tokenizer loses no character, but it may confuse some."""
    return _value(row, "lost_characters") + _value(row, "collision_rate")


def _value(row: Total, key: str) -> float:
    return figure(row, key) or 0


def _show(row: Total, key: str) -> str:
    return METRICS[key].show(figure(row, key))


def _listed(groups: list[str]) -> str:
    if len(groups) > _GROUPS_NAMED + 1:
        groups = [*groups[:_GROUPS_NAMED], f"{len(groups) - _GROUPS_NAMED} other groups"]
    *others, last = groups
    return " and ".join(filter(None, [", ".join(others), last]))
