"""The choice of algorithm with its options, and which algorithm reads which."""

from dataclasses import dataclass, fields

from hf_tokplug.core.validation import one_of, whole_number

ALGORITHMS = ("bpe", "byte-bpe", "wordpiece", "unigram", "sentencepiece-bpe", "sentencepiece-unigram", "word", "char")
MAX_VOCAB_SIZE = 1_000_000

_READERS_OF_OPTION = {
    "min_frequency": ["bpe", "byte-bpe", "wordpiece"],
    "max_alphabet": [name for name in ALGORITHMS if name not in ("byte-bpe", "word")],
    "wordpiece_score": ["wordpiece"],
    "longest_match": ["bpe"],
    "byte_fallback": ["byte-bpe", "unigram", "sentencepiece-bpe", "sentencepiece-unigram"],  # the first always has it
}


@dataclass
class TrainingOptions:
    """The arguments of `train_tokenizer` that say how to learn. One that the algorithm would ignore is refused."""

    algorithm: str
    vocab_size: int
    min_frequency: int = 2
    max_alphabet: int | None = None
    wordpiece_score: str = "frequency"
    longest_match: bool = False
    byte_fallback: bool = False

    def __post_init__(self) -> None:
        one_of("algorithm", self.algorithm, ALGORITHMS)
        one_of("wordpiece_score", self.wordpiece_score, ("frequency", "likelihood"))
        self.vocab_size = whole_number("vocab_size", self.vocab_size, 1, MAX_VOCAB_SIZE)
        self.min_frequency = whole_number("min_frequency", self.min_frequency, 1)
        if self.max_alphabet is not None:
            self.max_alphabet = whole_number("max_alphabet", self.max_alphabet, 1)
        self.longest_match = bool(self.longest_match)
        self.byte_fallback = bool(self.byte_fallback)

        defaults = {field.name: field.default for field in fields(self)}
        for option, readers in _READERS_OF_OPTION.items():
            if getattr(self, option) != defaults[option] and self.algorithm not in readers:
                raise ValueError(f"{option} does not apply to {self.algorithm}, only to {', '.join(readers)}.")
