"""Which entries a trimmed vocabulary keeps."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hf_tokplug.adapting.stock.vocabulary import Vocabulary
from hf_tokplug.core.ragged import Ints
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES


class Selection:
    """A growing set of ids. With an entry of BPE come all those that a merge passes through on the way to it."""

    def __init__(self, vocabulary: Vocabulary, named_ids: Iterable[int]) -> None:
        """Start with what no corpus can do without. `named_ids` are those that the model itself refers to."""
        self._vocabulary = vocabulary
        self._parts: defaultdict[int, list[int]] = defaultdict(list)
        for merge in vocabulary.merges:
            merged = vocabulary.ids[vocabulary.joined(*merge)]
            self._parts[merged] += [vocabulary.ids[part] for part in merge]
        self.ids: set[int] = set()
        for index in (*_always_needed(vocabulary), *named_ids):
            if 0 <= index < vocabulary.size:
                self.ids |= self._missing_for(index)

    def add_used(self, uses: Ints, limit: int | None) -> None:
        """Add the entries that a corpus uses, commonest first. Then fill any room that is left below the limit."""
        by_use = np.argsort(-uses, kind="stable")
        commonest_first = by_use[: np.count_nonzero(uses)].tolist()
        spare = [] if limit is None else self._in_own_order()
        for index in commonest_first + spare:
            missing = self._missing_for(index)
            if limit is None or len(self.ids) + len(missing) <= limit:
                self.ids |= missing

    def _in_own_order(self) -> list[int]:
        """Commonest first in the text that the tokenizer was trained on. Only Unigram's ids do not follow that."""
        ids = self._vocabulary.ids
        scores = self._vocabulary.scores
        return [ids[entry] for entry in sorted(ids, key=lambda entry: (-scores.get(entry, 0), ids[entry]))]

    def _missing_for(self, index: int) -> set[int]:
        missing = set()
        waiting = [index]
        while waiting:
            part = waiting.pop()
            if part not in self.ids and part not in missing:
                missing.add(part)
                waiting += self._parts.get(part, [])
        return missing


def _always_needed(vocabulary: Vocabulary) -> list[int]:
    """The special tokens, and whatever keeps another text from gaining an unknown one."""
    entries = [entry for entry in vocabulary.ids if _cannot_be_spelled(entry, vocabulary)]
    entries += [piece for piece in BYTE_PIECES if piece in vocabulary.ids]
    if vocabulary.scores:
        entries.append(min(vocabulary.scores, key=vocabulary.scores.__getitem__))  # see `lowest_score`
    ids = [vocabulary.ids[entry] for entry in entries]
    ids += [*vocabulary.added_ids.values(), *vocabulary.template_ids]
    if vocabulary.unknown_id is not None:
        ids.append(vocabulary.unknown_id)
    if vocabulary.description["padding"]:
        ids.append(vocabulary.description["padding"]["pad_id"])
    return ids


def _cannot_be_spelled(entry: str, vocabulary: Vocabulary) -> bool:
    """Whether an entry is a single character, or holds one that has no entry of its own."""
    text = vocabulary.text_of(entry)
    if len(text) == 1:
        return True
    if vocabulary.algorithm == "BPE":  # it starts from characters, so its longer entries hold no others
        return False
    mark_length = len(entry) - len(text)
    first = entry[: mark_length + 1]
    others = (vocabulary.prefix + character for character in text[1:])
    return first not in vocabulary.ids or any(other not in vocabulary.ids for other in others)
