"""Vocabularies that grow by merging pairs: BPE and WordPiece."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_tokplug.training.job import Job
from hf_tokplug.training.words import alphabet_of, repeated

Merge: TypeAlias = tuple[str, str]
# Takes words, their alphabet, and how many new symbols to make of them.
Learner: TypeAlias = Callable[[Mapping[str, int], list[str], int, Job], list[Merge]]
_FIRST_CJK = "\u2e80"
_SURROGATES = range(0xD800, 0xE000)


class Learned(NamedTuple):
    vocabulary: dict[str, int]
    merges: list[Merge]


def merge_by_frequency(words: Mapping[str, int], alphabet: list[str], count: int, job: Job) -> list[Merge]:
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
    words = {stand_ins.disguise(word): uses for word, uses in job.words.items()}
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
        self._for_edge = dict(zip(at_edge, self.alphabet[: len(at_edge)], strict=True))
        self._for_inside = str.maketrans(dict(zip(inside, self.alphabet[len(at_edge) :], strict=True)))
        self._entries = [character + suffix for character in at_edge] + [prefix + character for character in inside]

    def disguise(self, word: str) -> str:
        if self._prefix:
            return self._for_edge[word[0]] + word[1:].translate(self._for_inside)
        return word[:-1].translate(self._for_inside) + self._for_edge[word[-1]]

    def spell(self, merges: list[Merge]) -> dict[str, str]:
        """The vocabulary's entry for each stand-in, and then for each run of them that the merges make."""
        entries = dict(zip(self.alphabet, self._entries, strict=True))
        for left, right in merges:
            entries[left + right] = entries[left] + entries[right].removeprefix(self._prefix)
        return entries


def _stand_in(index: int) -> str:
    """In order, and neither a space nor a surrogate."""
    code = ord("!") + index
    return chr(code if code < _SURROGATES.start else code + len(_SURROGATES))
