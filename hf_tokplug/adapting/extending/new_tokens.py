"""Choosing the new tokens: first the characters that a vocabulary lacks, then pairs of tokens."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from hf_tokplug.core.rare_strings import CorpusCounts
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import NewToken, Vocabulary
from hf_tokplug.training.merge_loop import SegmentedWords, merge_commonest

# A word counts less than in proportion to its uses: what many words share is likelier to occur in unseen ones.
_DAMPING = 0.9
_WEIGHT_OF_ONE_USE = 16  # whole numbers keep sums exact
_CANDIDATES_PER_TOKEN = 2
_RARE = 1e-5  # of all characters; rarer ones are left to byte fallback, where there is that


def learn_tokens(
    old: Vocabulary, counts: CorpusCounts, wanted: int, is_allowed: Callable[[str], bool]
) -> list[NewToken]:
    """Choose up to `wanted` tokens that shorten the counted words most, in the order of their ids."""
    weights = {word: round(_WEIGHT_OF_ONE_USE * count**_DAMPING) for word, count in sorted(counts.occurrences.items())}
    characters = [token for token in _find_missing_characters(old, weights, counts) if is_allowed(token.text)][:wanted]
    with_characters = old.extend(characters) if characters else old
    merged = _merge_tokens(with_characters, characters, weights, counts, is_allowed)
    room = wanted - len(characters)
    if old.algorithm == "BPE":
        return characters + list(islice(merged, room))
    # These algorithms find a long token without those that led to it, so we can choose among many.
    candidates = list(islice(merged, _CANDIDATES_PER_TOKEN * room))
    used = _select_used(with_characters, candidates, weights, room)
    # If those do not fill the room, the steps that led to them do, since unseen words may need those.
    used_texts = {token.text for token in used}
    unused = [token for token in candidates if token.text not in used_texts]
    return characters + (used + unused)[:room]


def _find_missing_characters(
    vocabulary: Vocabulary, weights: Mapping[str, int], counts: CorpusCounts
) -> list[NewToken]:
    """List them commonest first. Each has the marks of the position where it stands in a word."""
    words_by_symbol: defaultdict[str, list[str]] = defaultdict(list)
    for word in weights:
        symbols = [word[0], *(vocabulary.prefix + character for character in word[1:])]
        symbols[-1] += vocabulary.suffix
        for symbol in symbols:
            if symbol not in vocabulary.ids:
                words_by_symbol[symbol].append(word)
    total = sum(len(word) * weight for word, weight in weights.items())
    least = _RARE if vocabulary.model.get("byte_fallback") else 0
    shares = {symbol: sum(map(weights.__getitem__, words)) / total for symbol, words in words_by_symbol.items()}
    return [
        NewToken(symbol, (), _find_stand_ins(symbol, vocabulary), max(math.log(share), vocabulary.lowest_score))
        for symbol, share in sorted(shares.items(), key=lambda item: -item[1])
        if share > least and counts.are_common_together(words_by_symbol[symbol])
    ]


def _find_stand_ins(symbol: str, vocabulary: Vocabulary) -> tuple[int, ...]:
    """Find a missing character's bytes, its form elsewhere in a word, or the unknown token. Failing those, any id."""
    tokens = vocabulary.tokenizer.model.tokenize(vocabulary.strip_marks(symbol))
    return tuple(token.id for token in tokens) or (0,)


def _merge_tokens(
    vocabulary: Vocabulary,
    characters: list[NewToken],
    weights: Mapping[str, int],
    counts: CorpusCounts,
    is_allowed: Callable[[str], bool],
) -> Iterator[NewToken]:
    model = vocabulary.tokenizer.model
    words = list(weights)
    segmentations = [[token.value for token in model.tokenize(word)] for word in words]
    total = sum(len(tokens) * weight for tokens, weight in zip(segmentations, weights.values(), strict=True))
    segmented = SegmentedWords(segmentations, weights.values())
    old_ids: dict[str, tuple[int, ...]] = {token: (index,) for token, index in vocabulary.ids.items()}
    old_ids |= {character.text: character.old_ids for character in characters}
    scores = dict(vocabulary.scores)

    def join(left: str, right: str) -> str | None:
        token = vocabulary.join(left, right)
        are_text = all(part in old_ids and part not in vocabulary.placeholders for part in (left, right))
        keeps_its_position = token.startswith(vocabulary.prefix) == left.startswith(vocabulary.prefix)
        if not (are_text and keeps_its_position and token not in old_ids and is_allowed(token)):
            return None
        holders = (words[index] for index in segmented.find_words_with((left, right)))
        return token if counts.are_common_together(holders) else None

    for (left, right), token, weight in merge_commonest(segmented, join):
        old_ids[token] = old_ids[left] + old_ids[right]
        if scores:  # a token has to be likelier than its parts, or Unigram would never choose it
            scores[token] = max(math.log(weight / total), scores[left] + scores[right] + 1, vocabulary.lowest_score)
        yield NewToken(token, (left, right), old_ids[token], scores.get(token, 0.0))


def _select_used(
    vocabulary: Vocabulary, candidates: list[NewToken], weights: Mapping[str, int], room: int
) -> list[NewToken]:
    """Select the earliest candidates that the words use. Dropping some changes the use of others, so this repeats."""
    while True:
        chosen = candidates[:room]
        model = vocabulary.extend(chosen).tokenizer.model
        used = {token.value for word in weights for token in model.tokenize(word)}
        needed = [token for token in chosen if token.text in used]
        if len(needed) == len(chosen):
            return chosen
        candidates = needed + candidates[room:]
