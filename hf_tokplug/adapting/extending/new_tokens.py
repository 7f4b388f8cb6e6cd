"""Choosing the new entries: first the characters that a vocabulary lacks, then pairs of tokens."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from hf_tokplug.adapting.extending.merging import PairMerger
from hf_tokplug.adapting.extending.word_counting import MAX_WORD_LENGTH
from hf_tokplug.adapting.stock.vocabulary import NewEntry, Vocabulary

# A word counts less than in proportion to its uses: what many words share is likelier to occur in unseen ones.
_DAMPING = 0.9
_WEIGHT_OF_ONE_USE = 16  # whole numbers keep sums exact
_CANDIDATES_PER_ENTRY = 2
_RARE = 1e-5  # of all characters; rarer ones are left to byte fallback, where there is that


def learn_entries(
    old: Vocabulary, counts: Mapping[str, int], wanted: int, is_harmless: Callable[[str], bool]
) -> list[NewEntry]:
    """Up to `wanted` entries that shorten these words most, in the order of their ids."""
    weights = {
        word: round(_WEIGHT_OF_ONE_USE * count**_DAMPING)
        for word, count in sorted(counts.items())
        if len(word) <= MAX_WORD_LENGTH
    }
    characters = [entry for entry in _missing_characters(old, weights) if is_harmless(entry.text)][:wanted]
    spelling = old.extended(characters) if characters else old
    merged = _merged_entries(spelling, characters, weights, is_harmless)
    room = wanted - len(characters)
    if old.algorithm == "BPE":
        return characters + list(islice(merged, room))
    # These algorithms find a long entry without those that led to it, so we can choose among many.
    candidates = list(islice(merged, _CANDIDATES_PER_ENTRY * room))
    return characters + _most_useful(spelling, candidates, weights, room)


def _missing_characters(vocabulary: Vocabulary, weights: Mapping[str, int]) -> list[NewEntry]:
    """Commonest first. Each has the marks of the place where it stands in a word."""
    totals: Counter[str] = Counter()
    for word, weight in weights.items():
        symbols = [word[0], *(vocabulary.prefix + character for character in word[1:])]
        symbols[-1] += vocabulary.suffix
        for symbol in symbols:
            totals[symbol] += weight
    total = totals.total()
    least = _RARE * total if vocabulary.model.get("byte_fallback") else 0
    missing = [symbol for symbol, weight in totals.most_common() if symbol not in vocabulary.ids and weight > least]
    scores = [max(math.log(totals[symbol] / total), vocabulary.lowest_score) for symbol in missing]
    return [
        NewEntry(symbol, (), _stand_ins_for(symbol, vocabulary), score)
        for symbol, score in zip(missing, scores, strict=True)
    ]


def _stand_ins_for(symbol: str, vocabulary: Vocabulary) -> tuple[int, ...]:
    """A missing character's bytes, its form elsewhere in a word, or the unknown token. Failing those, any id."""
    tokens = vocabulary.tokenizer.model.tokenize(vocabulary.text_of(symbol))
    return tuple(token.id for token in tokens) or (0,)


def _merged_entries(
    vocabulary: Vocabulary, characters: list[NewEntry], weights: Mapping[str, int], is_harmless: Callable[[str], bool]
) -> Iterator[NewEntry]:
    model = vocabulary.tokenizer.model
    words = [[token.value for token in model.tokenize(word)] for word in weights]
    total = sum(len(word) * weight for word, weight in zip(words, weights.values(), strict=True))
    old_ids: dict[str, tuple[int, ...]] = {entry: (index,) for entry, index in vocabulary.ids.items()}
    old_ids |= {character.text: character.old_ids for character in characters}
    scores = dict(vocabulary.scores)

    def join(left: str, right: str) -> str | None:
        entry = vocabulary.joined(left, right)
        are_spelled = all(part in old_ids and part not in vocabulary.placeholders for part in (left, right))
        keeps_its_place = entry.startswith(vocabulary.prefix) == left.startswith(vocabulary.prefix)
        is_new = entry not in old_ids
        return entry if are_spelled and keeps_its_place and is_new and is_harmless(entry) else None

    for (left, right), entry, weight in PairMerger(words, list(weights.values())).merges(join):
        old_ids[entry] = old_ids[left] + old_ids[right]
        if scores:  # an entry has to be likelier than its parts, or Unigram would never choose it
            scores[entry] = max(math.log(weight / total), scores[left] + scores[right] + 1, vocabulary.lowest_score)
        yield NewEntry(entry, (left, right), old_ids[entry], scores.get(entry, 0.0))


def _most_useful(
    vocabulary: Vocabulary, candidates: list[NewEntry], weights: Mapping[str, int], room: int
) -> list[NewEntry]:
    """The earliest candidates that the words use. Dropping some changes the use of others, so ask until none goes."""
    while True:
        chosen = candidates[:room]
        model = vocabulary.extended(chosen).tokenizer.model
        used = {token.value for word in weights for token in model.tokenize(word)}
        needed = [entry for entry in chosen if entry.text in used]
        if len(needed) == len(chosen):
            return chosen
        candidates = needed + candidates[room:]
