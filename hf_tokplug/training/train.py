"""`train_tokenizer`."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from transformers.tokenization_utils_base import AddedToken

from hf_tokplug.corpus.files import FileShard
from hf_tokplug.corpus.reader import read_corpus
from hf_tokplug.hf.byte import ByteTokenizer
from hf_tokplug.hf.own_tokens import DEFAULT_TOKENS
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.progress import progress_bars
from hf_tokplug.splitting.character_classes import WhitespaceSplitter
from hf_tokplug.splitting.registry import get_pre_tokenizer
from hf_tokplug.text.batch import TextBatch, batches_of
from hf_tokplug.text.repair import Repairer
from hf_tokplug.training import algorithms, counting
from hf_tokplug.training.job import Job
from hf_tokplug.validation import one_of, whole_number

ALGORITHMS = ("bpe", "byte-bpe", "wordpiece", "unigram", "sentencepiece-bpe", "sentencepiece-unigram", "word", "char")
MAX_VOCAB_SIZE = 1_000_000


def train_tokenizer(
    algorithm: str,
    texts: Any,
    vocab_size: int,
    pre_tokenizer: Any = None,
    *,
    exact_size: bool = True,
    min_frequency: int = 2,
    max_alphabet: int | None = None,
    wordpiece_score: str = "frequency",
    longest_match: bool = False,
    repair_text: bool | Mapping[str, Any] = False,
    extra_special_tokens: Sequence[str] = (),
    progress: bool = True,
    **options: Any,
) -> SubwordTokenizer:
    """Learn a vocabulary of `vocab_size` entries, special tokens included, from texts or files, which are read once.

    exact_size: refuse a corpus that cannot fill the vocabulary; if False, only warn. "char" always only warns.
    min_frequency: how often a pair must occur to be merged, in "bpe", "byte-bpe" and "wordpiece".
    max_alphabet: keep this many of the commonest characters, and make the rest unknown.
    wordpiece_score: merge by "frequency", or by "likelihood", P(AB) / (P(A) P(B)).
    longest_match: for "bpe", encode by the longest entry rather than by replaying the merges.
    repair_text: pass text through ftfy, in training and in encoding.
    options: those of any tokenizer, such as `special_tokens_pattern` or `model_max_length`.

    >>> train_tokenizer("bpe", ["low lower low"], vocab_size=17).tokenize("low lore")
    ['low</w>', 'lo', 'r', 'e</w>']
    """
    # Every setting is checked before the corpus is touched, since it may not be readable twice.
    one_of("algorithm", algorithm, ALGORITHMS)
    vocab_size = whole_number("vocab_size", vocab_size, 1, MAX_VOCAB_SIZE)
    min_frequency = whole_number("min_frequency", min_frequency, 1)
    _check_options_apply(algorithm, min_frequency, max_alphabet, wordpiece_score, longest_match)
    pre_tokenizer = None if pre_tokenizer is None else get_pre_tokenizer(pre_tokenizer)
    chosen = algorithms.choose(algorithm, pre_tokenizer is not None, wordpiece_score, longest_match)
    repairer = Repairer.from_option(repair_text)
    extra_special_tokens = options.pop("additional_special_tokens", extra_special_tokens)
    names = {name: options.pop(name, token) for name, token in DEFAULT_TOKENS.items()}
    special = _special_tokens(names, extra_special_tokens, mask_takes_space=chosen.keeps_spaces and algorithm != "char")
    options = {**names, "special_tokens_pattern": "cls_sep", "space_before_words": chosen.keeps_spaces} | options
    ByteTokenizer(**options)
    if algorithm == "byte-bpe" and (short := [token.content for token in special.values() if len(token.content) == 1]):
        raise ValueError(f"In byte-bpe a special token needs two characters or more, and {short[0]!r} has one.")
    corpus = read_corpus(texts)

    with progress_bars(progress) as bars:
        reading = bars.add_task("Reading texts", total=None)
        batches = _prepared(corpus.texts(), repairer, lambda count: bars.advance(reading, count))
        chunks = counting.count_chunks(batches, pre_tokenizer or WhitespaceSplitter(), special)
        words = counting.count_words(chunks, chosen.splitter)
        if not words:
            raise ValueError("The corpus is empty: it holds no text to learn from.")
        if chosen.keeps_spaces and any(isinstance(part, FileShard) for part in corpus.parts):
            words.update(counting.count_words({"\n": 1}, chosen.splitter))  # reading took the line ends away
        if algorithm not in ("word", "char"):
            words = counting.cut_long_words(words)
        if max_alphabet is not None:
            words = counting.keep_characters(words, counting.commonest(counting.count_characters(words))[:max_alphabet])

        learning = bars.add_task("Learning entries", total=None)  # the libraries do not tell how far they are

        def report(entries: int) -> None:
            bars.update(learning, completed=entries, total=vocab_size)

        job = Job(words, vocab_size, [token.content for token in special.values()], min_frequency, report)
        model = chosen.learn(job, chosen.splitter).with_added_tokens(special)

    if model.size != vocab_size:
        shortfall = f"This corpus supports {model.size:,} entries with {algorithm}, not vocab_size={vocab_size:,}."
        if exact_size and algorithm != "char":
            raise ValueError(f"{shortfall} Lower the size, add text, or pass exact_size=False (--no-exact-size).")
        warnings.warn(shortfall, stacklevel=2)
    options["extra_special_tokens"] = list(extra_special_tokens)
    return SubwordTokenizer(model=model, pre_tokenizer=pre_tokenizer, repair_text=repair_text, **options)


def _check_options_apply(
    algorithm: str, min_frequency: int, max_alphabet: Any, score: str, longest_match: bool
) -> None:
    one_of("wordpiece_score", score, algorithms.WORDPIECE_SCORES)
    if max_alphabet is not None:
        whole_number("max_alphabet", max_alphabet, 1)
    for name, is_given, readers in (
        ("min_frequency", min_frequency != 2, ["bpe", "byte-bpe", "wordpiece"]),
        ("max_alphabet", max_alphabet is not None, [name for name in ALGORITHMS if name not in ("byte-bpe", "word")]),
        ("wordpiece_score", score != "frequency", ["wordpiece"]),
        ("longest_match", longest_match, ["bpe"]),
    ):
        if is_given and algorithm not in readers:
            raise ValueError(f"{name} does not apply to {algorithm}, only to {', '.join(readers)}.")


def _special_tokens(names: Mapping[str, Any], extra: Sequence[str], mask_takes_space: bool) -> dict[int, Any]:
    contents = [*names.values(), *extra]
    if isinstance(extra, str) or not all(isinstance(content, str) and content for content in contents):
        raise ValueError("Each special token must be a string that is not empty, and extra_special_tokens a list.")
    if len(set(contents[:5])) < 5:
        raise ValueError("The padding, unknown, cls, sep and mask tokens must all differ.")
    mask = names["mask_token"] if mask_takes_space else None
    tokens = [AddedToken(text, special=True, normalized=False, lstrip=text == mask) for text in dict.fromkeys(contents)]
    return dict(enumerate(tokens))


def _prepared(texts: Iterable[str], repairer: Repairer | None, advance: Callable[[int], None]) -> Iterator[TextBatch]:
    for batch in batches_of(texts):
        yield batch if repairer is None else repairer.repair(batch)
        advance(len(batch))
