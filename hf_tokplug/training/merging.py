"""Vocabularies that grow by merging pairs: BPE and WordPiece."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_tokplug.core.ragged import Ints, unflatten
from hf_tokplug.core.text_batch import TextBatch, from_codes, to_codes
from hf_tokplug.training.job import Job
from hf_tokplug.training.merge_loop import Pair
from hf_tokplug.training.word_counts import alphabet_of, repeated

# Takes words, their alphabet, and how many new symbols to make of them.
Learner: TypeAlias = Callable[[Mapping[str, int], list[str], int, Job], list[Pair]]
_FIRST_CJK = "\u2e80"
_SURROGATES = range(0xD800, 0xE000)


class Learned(NamedTuple):
    vocabulary: dict[str, int]
    merges: list[Pair]


def merge_by_frequency(words: Mapping[str, int], alphabet: list[str], count: int, job: Job) -> list[Pair]:
    """The BPE trainer of `tokenizers`, which is also its WordPiece trainer. Ties go to the earlier symbols."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + count,
        min_frequency=job.options.min_frequency,
        initial_alphabet=alphabet,
        show_progress=False,
    )
    # Words of one symbol, such as ",", are among the commonest, and hold no pair.
    words_with_pairs = ((word, uses) for word, uses in words.items() if len(word) > 1)
    tokenizer.train_from_iterator(repeated(words_with_pairs), trainer)
    trained = json.loads(tokenizer.model.__getstate__())
    return [(left, right) for left, right in trained["merges"]]


def learn_plain(job: Job, alphabet: list[str]) -> Learned:
    """Learn merges of symbols that are the same anywhere in a word."""
    merges = merge_by_frequency(job.words, alphabet, job.room(len(alphabet)), job)
    merged = [left + right for left, right in merges]
    return Learned(job.numbered(alphabet + merged), merges)


def learn_marked(job: Job, learner: Learner, prefix: str = "", suffix: str = "") -> Learned:
    """Learn merges where each character but a word's first has `prefix`, or else where its last has `suffix`."""
    stand_ins = _StandIns(job.words, prefix, suffix)
    words = dict(zip(stand_ins.disguise(job.words), job.words.values(), strict=True))
    wanted = job.room(len(stand_ins.alphabet))
    while True:
        merges = learner(words, stand_ins.alphabet, wanted, job)
        spellings = stand_ins.spell(merges)
        vocabulary = job.numbered(list(spellings.values()))
        missing = job.options.vocab_size - len(vocabulary)
        has_run_out_of_pairs = len(spellings) < len(stand_ins.alphabet) + wanted
        if missing == 0 or has_run_out_of_pairs:
            return Learned(vocabulary, [(spellings[left], spellings[right]) for left, right in merges])
        # The word "##a" is spelled like the continuation "##a", so two symbols made one entry. Go further.
        wanted += missing


class _StandIns:
    """A symbol such as "##a" or "a</w>" is trained as one stand-in character.

    Given its own prefix or suffix option, the library's trainer numbers such symbols in hash order, so that it breaks
    ties differently in each run. A word's edge is its first character under a prefix, and its last under a suffix.
    """

    def __init__(self, words: Collection[str], prefix: str, suffix: str) -> None:
        self._prefix = prefix
        at_edge = sorted(alphabet_of(words))
        # A character gets both its forms, except that Han and the like, which are many, need not if they stand alone.
        in_longer_words = alphabet_of(word for word in words if len(word) > 1)
        inside = [character for character in at_edge if character in in_longer_words or character < _FIRST_CJK]

        self.alphabet = [_stand_in(index) for index in range(len(at_edge) + len(inside))]
        self._for_edge = _table(at_edge, self.alphabet[: len(at_edge)])
        self._for_inside = _table(inside, self.alphabet[len(at_edge) :])
        self._entries = [character + suffix for character in at_edge] + [prefix + character for character in inside]

    def disguise(self, words: Collection[str]) -> list[str]:
        """Each word with a stand-in for each of its characters."""
        batch = TextBatch.of(words)
        edges = batch.bounds[:-1] if self._prefix else batch.bounds[1:] - 1
        codes = self._for_inside.take(batch.codes, mode="clip")  # only a character at an edge may be missing there
        codes[edges] = self._for_edge[batch.codes[edges]]
        return unflatten(from_codes(codes), batch.bounds)

    def spell(self, merges: list[Pair]) -> dict[str, str]:
        """The vocabulary's entry for each stand-in, and then for each run of them that the merges make."""
        entries = dict(zip(self.alphabet, self._entries, strict=True))
        for left, right in merges:
            entries[left + right] = entries[left] + entries[right].removeprefix(self._prefix)
        return entries


def _table(characters: list[str], stand_ins: list[str]) -> Ints:
    """An array that maps the code point of each character to that of its stand-in."""
    codes = to_codes("".join(characters))
    table = np.zeros(codes.max(initial=0) + 1, np.int32)
    table[codes] = to_codes("".join(stand_ins))
    return table


def _stand_in(index: int) -> str:
    """In order, and neither a space nor a surrogate."""
    code = ord("!") + index
    return chr(code if code < _SURROGATES.start else code + len(_SURROGATES))
