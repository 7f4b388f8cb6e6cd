"""`train_tokenizer`: check the settings, count the words of a corpus, and learn a vocabulary from the counts."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

from hf_tokplug.batching.added_tokens import TokenFinder
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.progress import progress_bars
from hf_tokplug.corpus.corpus import spool
from hf_tokplug.corpus.execution import Execution
from hf_tokplug.corpus.files import FileShard
from hf_tokplug.corpus.reader import Corpus, CorpusSource, read_corpus
from hf_tokplug.engines.subword.interruptible import run_interruptibly
from hf_tokplug.engines.subword.sampling import check_sampling_setting
from hf_tokplug.hf.byte import ByteTokenizer
from hf_tokplug.hf.own_tokens import DEFAULT_OPTIONS, DEFAULT_TOKENS
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.normalizers.repair import Repairer
from hf_tokplug.pretokenizers.character_classes import WhitespaceSplitter
from hf_tokplug.pretokenizers.registry import PreTokenizerSpec, get_pre_tokenizer
from hf_tokplug.training import algorithms
from hf_tokplug.training.chunks import ChunkCounter
from hf_tokplug.training.job import Job
from hf_tokplug.training.options import TrainingOptions
from hf_tokplug.training.own_splitters import OwnSplitter
from hf_tokplug.training.special_tokens import number_special_tokens
from hf_tokplug.training.word_counts import commonest, count_characters, cut_long_words, keep_characters


def train_tokenizer(
    algorithm: str,
    texts: CorpusSource,
    vocab_size: int,
    pre_tokenizer: PreTokenizerSpec | None = None,
    *,
    exact_size: bool = True,
    min_frequency: int = 2,
    max_alphabet: int | None = None,
    wordpiece_score: str = "frequency",
    longest_match: bool = False,
    repair_text: bool | JsonObject = False,
    extra_special_tokens: Sequence[str] = (),
    progress: bool = True,
    byte_fallback: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    **options: Any,
) -> SubwordTokenizer:
    """Learn a vocabulary from a corpus.

    Args:
        algorithm: "bpe", "byte-bpe", "wordpiece", "unigram", "sentencepiece-bpe", "sentencepiece-unigram", "word"
            or "char".
        texts: Texts, paths, or anything else that `read_corpus` takes or returns. It is read once.
        vocab_size: The number of tokens, special tokens included.
        pre_tokenizer: Anything that `get_pre_tokenizer` takes. No token then crosses the edge of its words.
        exact_size: Refuse a corpus that cannot fill the vocabulary. If False, only warn, as "char" always does.
        min_frequency: How often a pair must occur to be merged, in "bpe", "byte-bpe" and "wordpiece".
        max_alphabet: Keep this many of the commonest characters, and make the rest unknown.
        wordpiece_score: Merge by "frequency", or by "likelihood", which is P(AB) / (P(A) P(B)).
        longest_match: For "bpe", encode by the longest token rather than by replaying the merges.
        repair_text: Pass text through ftfy, in training and in encoding. A dict gives ftfy's settings.
        extra_special_tokens: More special tokens, after the five usual ones.
        progress: Show progress bars, in a terminal or a notebook.
        byte_fallback: For "unigram" and both SentencePiece algorithms, spend 256 tokens on bytes, which then encode
            any character that the vocabulary lacks. "byte-bpe" always can.
        workers: Count the words in this many local processes.
        scheduler: Count them on the Dask cluster at this address.
        **options: Those of any tokenizer, such as `pad_token`, `special_tokens_pattern` or `model_max_length`.

    Returns:
        The trained tokenizer.

    Raises:
        FileNotFoundError: If a path names nothing.
        ImportError: If the pre-tokenizer, `repair_text` or `scheduler` needs a package that is not installed.
        TypeError: If an option is unknown, or `texts` is not a corpus.
        ValueError: If a setting is wrong or does not apply to the algorithm, or if the corpus is empty or does not
            suit `vocab_size`.

    Examples:
        >>> train_tokenizer("bpe", ["low lower low"], vocab_size=17).tokenize("low lore")
        ['low</w>', 'lo', 'r', 'e</w>']
    """
    # Every setting is checked before the corpus is touched, since it may not be readable twice.
    training = TrainingOptions(
        algorithm, vocab_size, min_frequency, max_alphabet, wordpiece_score, longest_match, byte_fallback
    )
    execution = Execution(workers, scheduler)
    repairer = Repairer.from_option(repair_text)
    pre_tokenizer = None if pre_tokenizer is None else get_pre_tokenizer(pre_tokenizer)
    own_splitter, learn, model_type = algorithms.choose_algorithm(training, has_pre_tokenizer=pre_tokenizer is not None)

    options = {**DEFAULT_TOKENS, **DEFAULT_OPTIONS, "space_before_words": own_splitter.keeps_spaces, **options}
    extra_special_tokens = options.pop("additional_special_tokens", extra_special_tokens)
    named_tokens = {role: options[role] for role in DEFAULT_TOKENS}
    mask_takes_space = own_splitter.keeps_spaces and algorithm != "char"  # a space is then a part of the masked word
    special_tokens = number_special_tokens(named_tokens, extra_special_tokens, training, mask_takes_space)
    if not isinstance(options.get("mend_typos", False), bool):  # the check reads its texts, and the tokenizer again
        options["mend_typos"] = spool(read_corpus(options["mend_typos"]))
    _check_tokenizer_options(options, model_type)

    corpus = read_corpus(texts)
    counter = ChunkCounter(pre_tokenizer or WhitespaceSplitter(), TokenFinder(special_tokens), repairer)
    with progress_bars(progress) as bars:
        reading = bars.add_task("Reading texts", total=None)
        chunks = counter.count(corpus, execution, partial(bars.advance, reading))
        words = _count_words(chunks, own_splitter, training, corpus)
        del chunks  # the trainer needs the memory

        learning = bars.add_task("Learning tokens", total=None)  # the libraries do not tell how far they are

        def report(size: int) -> None:
            bars.update(learning, completed=size, total=training.vocab_size)

        job = Job(words, training, [token.content for token in special_tokens.values()], report)
        model = run_interruptibly(partial(learn, job, own_splitter)).with_added_tokens(special_tokens)

    _check_size(model.size, training, exact_size)
    options["extra_special_tokens"] = list(extra_special_tokens)
    return SubwordTokenizer(model=model, pre_tokenizer=pre_tokenizer, repair_text=repair_text, **options)


def _check_tokenizer_options(options: JsonObject, model_type: str) -> None:
    """Refuse the options that the trained tokenizer would refuse.

    A `ByteTokenizer` needs no corpus, and takes the same ones. Only sampling depends on the type of the model.
    """
    others = dict(options)
    for name in ("dropout", "sampling_alpha"):
        check_sampling_setting(model_type, name, others.pop(name, None))
    ByteTokenizer(**others)


def _count_words(
    chunks: dict[str, int], splitter: OwnSplitter, options: TrainingOptions, corpus: Corpus
) -> dict[str, int]:
    words = splitter.count_words(chunks)
    if not words:
        raise ValueError("The corpus is empty: it holds no text to learn from.")
    if any(isinstance(part, FileShard) for part in corpus.parts):  # reading took the line ends away
        for line_end in splitter.count_words({"\n": 1}):
            words[line_end] = words.get(line_end, 0) + 1
    if options.algorithm not in ("word", "char"):
        words = cut_long_words(words)
    if options.max_alphabet is not None:
        characters = commonest(count_characters(words))
        words = keep_characters(words, characters[: options.max_alphabet])
    return words


def _check_size(size: int, options: TrainingOptions, exact_size: bool) -> None:
    if size == options.vocab_size:
        return
    shortfall = f"This corpus supports {size:,} tokens with {options.algorithm}, not vocab_size={options.vocab_size:,}."
    if exact_size and options.algorithm != "char":
        raise ValueError(f"{shortfall} Lower the size, add text, or pass exact_size=False (--no-exact-size).")
    warnings.warn(shortfall, stacklevel=3)
