"""Vocabularies that grow by merging pairs: BPE and WordPiece."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_tokplug.core.ragged import Ints, unflatten
from hf_tokplug.core.text_batch import TextBatch, from_codes, to_codes
from hf_tokplug.engines.subword.tokenizer_json.parts import describe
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
    """Run the BPE trainer of `tokenizers`, which is also its WordPiece trainer. Ties go to the earlier symbols."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + count,
        min_frequency=job.options.min_frequency,
        initial_alphabet=alphabet,
        show_progress=False,
    )
    # Words of one symbol, such as ",", are among the commonest, and hold no pair.
    words_with_pairs = ((word, occurrences) for word, occurrences in words.items() if len(word) > 1)
    tokenizer.train_from_iterator(repeated(words_with_pairs), trainer)
    trained = describe(tokenizer.model)
    return [(left, right) for left, right in trained["merges"]]


def learn_marked(job: Job, learner: Learner, prefix: str = "", suffix: str = "") -> Learned:
    """Learn merges where each character but a word's first has `prefix`, or else where its last has `suffix`."""
    stand_ins = _StandIns(job.words, prefix, suffix)
    words = dict(zip(stand_ins.encode(job.words), job.words.values(), strict=True))
    wanted = job.count_free_ids(len(stand_ins.alphabet))
    while True:
        merges = learner(words, stand_ins.alphabet, wanted, job)
        tokens = stand_ins.decode(merges)
        vocabulary = job.assign_ids(list(tokens.values()))
        missing = job.options.vocab_size - len(vocabulary)
        has_run_out_of_pairs = len(tokens) < len(stand_ins.alphabet) + wanted
        if missing == 0 or has_run_out_of_pairs:
            return Learned(vocabulary, [(tokens[left], tokens[right]) for left, right in merges])
        # The word "##a" is the same string as the continuation "##a", so two symbols made one token. Go further.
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

        self.alphabet = [_choose_stand_in(index) for index in range(len(at_edge) + len(inside))]
        self._for_edge = _build_lookup(at_edge, self.alphabet[: len(at_edge)])
        self._for_inside = _build_lookup(inside, self.alphabet[len(at_edge) :])
        self._tokens = [character + suffix for character in at_edge] + [prefix + character for character in inside]

    def encode(self, words: Collection[str]) -> list[str]:
        """Replace each character of each word with its stand-in."""
        batch = TextBatch.of(words)
        edges = batch.bounds[:-1] if self._prefix else batch.bounds[1:] - 1
        codes = self._for_inside.take(batch.codes, mode="clip")  # only a character at an edge may be missing there
        codes[edges] = self._for_edge[batch.codes[edges]]
        return unflatten(from_codes(codes), batch.bounds)

    def decode(self, merges: list[Pair]) -> dict[str, str]:
        """Map each stand-in, and then each run of them that the merges make, to its token."""
        tokens = dict(zip(self.alphabet, self._tokens, strict=True))
        for left, right in merges:
            tokens[left + right] = tokens[left] + tokens[right].removeprefix(self._prefix)
        return tokens


def _build_lookup(characters: list[str], stand_ins: list[str]) -> Ints:
    """Make an array that maps the code point of each character to that of its stand-in."""
    codes = to_codes("".join(characters))
    lookup = np.zeros(codes.max(initial=0) + 1, np.int32)
    lookup[codes] = to_codes("".join(stand_ins))
    return lookup


def _choose_stand_in(index: int) -> str:
    """Choose characters in rising order, and neither a space nor a surrogate."""
    code = ord("!") + index
    return chr(code if code < _SURROGATES.start else code + len(_SURROGATES))
