"""The algorithms: each is a way to cut text into words, and a way to learn a model from their counts."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.engines.subword.rust.longest_match import END_OF_WORD, LongestMatchModel
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.training import own_splitters
from hf_tokplug.training.job import Job
from hf_tokplug.training.likelihood import merge_by_likelihood
from hf_tokplug.training.merging import learn_marked, merge_by_frequency
from hf_tokplug.training.options import TrainingOptions
from hf_tokplug.training.own_splitters import OwnSplitter
from hf_tokplug.training.sentencepiece_training import train_sentencepiece
from hf_tokplug.training.unigram import train_unigram
from hf_tokplug.training.word_counts import MAX_WORD_LENGTH, commonest, count_characters


class Algorithm(NamedTuple):
    splitter: OwnSplitter
    learn: Callable[[Job, OwnSplitter], SubwordModel]
    model_type: str  # the `algorithm` of the model that it learns


def choose_algorithm(options: TrainingOptions, has_pre_tokenizer: bool) -> Algorithm:
    words = own_splitters.without_spaces(has_pre_tokenizer)
    marked_words = own_splitters.with_space_marks(options.byte_fallback)
    sentencepiece = partial(_learn_sentencepiece, split_scripts=not has_pre_tokenizer)
    algorithms = {
        "bpe": Algorithm(words, _learn_bpe, "longest-match BPE" if options.longest_match else "BPE"),
        "byte-bpe": Algorithm(own_splitters.in_bytes(has_pre_tokenizer), _learn_byte_bpe, "BPE"),
        "wordpiece": Algorithm(own_splitters.short_words(has_pre_tokenizer), _learn_wordpiece, "WordPiece"),
        "unigram": Algorithm(marked_words, _learn_unigram, "Unigram"),
        "sentencepiece-bpe": Algorithm(marked_words, partial(sentencepiece, model_type="bpe"), "BPE"),
        "sentencepiece-unigram": Algorithm(marked_words, partial(sentencepiece, model_type="unigram"), "Unigram"),
        "word": Algorithm(words, _learn_word, "WordLevel"),
        "char": Algorithm(own_splitters.with_spaces(), _learn_char, "BPE"),
    }
    return algorithms[options.algorithm]


def _learn_bpe(job: Job, splitter: OwnSplitter) -> SubwordModel:
    learned = learn_marked(job, merge_by_frequency, suffix=END_OF_WORD)
    model = models.BPE(learned.vocabulary, learned.merges, unk_token=job.unknown, end_of_word_suffix=END_OF_WORD)
    tokenizer = _build_tokenizer(splitter, model, decoders.BPEDecoder(END_OF_WORD))
    return LongestMatchModel(tokenizer) if job.options.longest_match else RustModel(tokenizer)


def _learn_byte_bpe(job: Job, splitter: OwnSplitter) -> SubwordModel:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = merge_by_frequency(job.words, alphabet, job.count_free_ids(len(alphabet)), job)
    model = models.BPE(job.assign_ids(alphabet + [left + right for left, right in merges]), merges)
    return RustModel(_build_tokenizer(splitter, model, decoders.ByteLevel()))


def _learn_wordpiece(job: Job, splitter: OwnSplitter) -> SubwordModel:
    learner = merge_by_likelihood if job.options.wordpiece_score == "likelihood" else merge_by_frequency
    learned = learn_marked(job, learner, prefix="##")
    model = models.WordPiece(learned.vocabulary, unk_token=job.unknown, max_input_chars_per_word=MAX_WORD_LENGTH)
    return RustModel(_build_tokenizer(splitter, model, decoders.WordPiece(cleanup=False)))


def _learn_unigram(job: Job, splitter: OwnSplitter) -> SubwordModel:
    decoder = decoders.Metaspace(prepend_scheme="never")
    if job.options.byte_fallback:
        decoder = decoders.Sequence([decoders.ByteFallback(), decoder])
    return RustModel(_build_tokenizer(splitter, train_unigram(job), decoder))


def _learn_sentencepiece(job: Job, splitter: OwnSplitter, model_type: str, split_scripts: bool) -> SubwordModel:
    return SentencePieceModel(train_sentencepiece(job, model_type, split_scripts))


def _learn_word(job: Job, splitter: OwnSplitter) -> SubwordModel:
    size = 1 + job.count_free_ids(alphabet_size=1)  # a vocabulary needs at least one word
    model = models.WordLevel(job.assign_ids(commonest(job.words)[:size]), unk_token=job.unknown)
    return RustModel(_build_tokenizer(splitter, model, decoder=None))


def _learn_char(job: Job, splitter: OwnSplitter) -> SubwordModel:
    characters = commonest(count_characters(job.words))
    job.count_free_ids(len(characters))  # it refuses an alphabet that does not fit
    model = models.BPE(job.assign_ids(characters), merges=[], unk_token=job.unknown)
    return RustModel(_build_tokenizer(splitter, model, decoders.Fuse()))


def _build_tokenizer(splitter: OwnSplitter, model: models.Model, decoder: decoders.Decoder | None) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = splitter.in_rust
    if decoder is not None:
        tokenizer.decoder = decoder
    return tokenizer
