"""Which tokens a trimmed vocabulary keeps."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hf_tokplug.core.ragged import Ints
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary


class Selection:
    """A growing set of ids. With a token of BPE come all those that a merge passes through on the way to it."""

    def __init__(self, vocabulary: Vocabulary, named_ids: Iterable[int]) -> None:
        """Start with what no corpus can do without. `named_ids` are those that the model itself refers to."""
        self._vocabulary = vocabulary
        self._parts: defaultdict[int, list[int]] = defaultdict(list)
        for merge in vocabulary.merges:
            merged = vocabulary.ids[vocabulary.join(*merge)]
            self._parts[merged] += [vocabulary.ids[part] for part in merge]
        self.ids: set[int] = set()
        for index in (*_list_always_needed(vocabulary), *named_ids):
            if 0 <= index < vocabulary.size:
                self.ids |= self._find_missing(index)

    def add_used(self, uses: Ints, limit: int | None) -> None:
        """Add the tokens that a corpus uses, commonest first. Then fill any room that is left below the limit."""
        by_use = np.argsort(-uses, kind="stable")
        commonest_first = by_use[: np.count_nonzero(uses)].tolist()
        spare = [] if limit is None else self._rank_tokens()
        for index in commonest_first + spare:
            missing = self._find_missing(index)
            if limit is None or len(self.ids) + len(missing) <= limit:
                self.ids |= missing

    def _rank_tokens(self) -> list[int]:
        """List ids by their use in the tokenizer's own training text. Only Unigram's ids do not follow that."""
        ids = self._vocabulary.ids
        scores = self._vocabulary.scores
        return [ids[token] for token in sorted(ids, key=lambda token: (-scores.get(token, 0), ids[token]))]

    def _find_missing(self, index: int) -> set[int]:
        missing = set()
        waiting = [index]
        while waiting:
            part = waiting.pop()
            if part not in self.ids and part not in missing:
                missing.add(part)
                waiting += self._parts.get(part, [])
        return missing


def _list_always_needed(vocabulary: Vocabulary) -> list[int]:
    """List the special tokens, and whatever keeps another text from gaining an unknown one."""
    tokens = [token for token in vocabulary.ids if _is_indivisible(token, vocabulary)]
    tokens += [piece for piece in BYTE_PIECES if piece in vocabulary.ids]
    if vocabulary.scores:
        tokens.append(min(vocabulary.scores, key=vocabulary.scores.__getitem__))  # see `lowest_score`
    ids = [vocabulary.ids[token] for token in tokens]
    ids += [*vocabulary.added_ids.values(), *vocabulary.template_ids]
    if vocabulary.unknown_id is not None:
        ids.append(vocabulary.unknown_id)
    return ids


def _is_indivisible(token: str, vocabulary: Vocabulary) -> bool:
    """Tell whether a token is a single character, or holds one that has no token of its own."""
    text = vocabulary.strip_marks(token)
    if len(text) == 1:
        return True
    if vocabulary.algorithm == "BPE":  # it starts from characters, so its longer tokens hold no others
        return False
    mark_length = len(token) - len(text)
    first = token[: mark_length + 1]
    others = (vocabulary.prefix + character for character in text[1:])
    return first not in vocabulary.ids or any(other not in vocabulary.ids for other in others)
