"""The algorithms: how each cuts text into words, and how it learns a model from their counts."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, trainers
from tokenizers import pre_tokenizers as splitters

from hf_tokplug.engines.subwords.longest_match import END_OF_WORD, LongestMatchModel
from hf_tokplug.engines.subwords.model import SubwordModel
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.engines.subwords.sentencepiece_model import SentencePieceModel
from hf_tokplug.training.counting import MAX_WORD_LENGTH, commonest, count_characters, repeated
from hf_tokplug.training.job import Job
from hf_tokplug.training.likelihood import merge_by_likelihood
from hf_tokplug.training.merging import learn_marked, learn_plain, merge_by_frequency
from hf_tokplug.training.sentencepiece_training import train_sentencepiece

WORDPIECE_SCORES = {"frequency": merge_by_frequency, "likelihood": merge_by_likelihood}


@dataclass(frozen=True)
class Algorithm:
    splitter: Any  # of the `tokenizers` library; it runs inside the boundaries of ours
    learn: Callable[[Job, Any], SubwordModel]  # takes the splitter too
    keeps_spaces: bool


def choose(name: str, has_pre_tokenizer: bool, wordpiece_score: str, longest_match: bool) -> Algorithm:
    """Behind a pre-tokenizer an algorithm cuts only at white space, so that "n't" and "U.K." can become entries."""
    words = splitters.WhitespaceSplit() if has_pre_tokenizer else splitters.Whitespace()
    # A word keeps one space before it, and the rest of the white space stands apart.
    spaced = splitters.Split(Regex(r" ?\S+|\s+(?!\S)|\s+"), "isolated")
    marked = splitters.Sequence([spaced, splitters.Metaspace(prepend_scheme="never", split=False)])
    in_bytes = splitters.ByteLevel(add_prefix_space=False, use_regex=not has_pre_tokenizer)
    # WordPiece makes a longer word unknown as a whole.
    short_words = splitters.Sequence([words, splitters.FixedLength(MAX_WORD_LENGTH)])
    sentencepiece = partial(_sentencepiece, split_scripts=not has_pre_tokenizer)
    return {
        "bpe": Algorithm(words, partial(_bpe, kind=LongestMatchModel if longest_match else RustModel), False),
        "byte-bpe": Algorithm(
            splitters.Sequence([spaced, in_bytes]) if has_pre_tokenizer else in_bytes, _byte_bpe, True
        ),
        "wordpiece": Algorithm(short_words, partial(_wordpiece, score=wordpiece_score), False),
        "unigram": Algorithm(marked, _unigram, True),
        "sentencepiece-bpe": Algorithm(marked, partial(sentencepiece, model_type="bpe"), True),
        "sentencepiece-unigram": Algorithm(marked, partial(sentencepiece, model_type="unigram"), True),
        "word": Algorithm(words, _word, False),
        "char": Algorithm(spaced, _char, True),
    }[name]


def _bpe(job: Job, splitter: Any, kind: type[RustModel]) -> SubwordModel:
    learned = learn_marked(job, merge_by_frequency, suffix=END_OF_WORD)
    model = models.BPE(*learned, unk_token=job.unknown, end_of_word_suffix=END_OF_WORD)
    return kind(_assemble(model, splitter, decoders.BPEDecoder(END_OF_WORD)))


def _byte_bpe(job: Job, splitter: Any) -> SubwordModel:
    model = models.BPE(*learn_plain(job, sorted(splitters.ByteLevel.alphabet())))
    return RustModel(_assemble(model, splitter, decoders.ByteLevel()))


def _wordpiece(job: Job, splitter: Any, score: str) -> SubwordModel:
    vocabulary = learn_marked(job, WORDPIECE_SCORES[score], prefix="##").vocabulary
    model = models.WordPiece(vocabulary, unk_token=job.unknown, max_input_chars_per_word=MAX_WORD_LENGTH)
    return RustModel(_assemble(model, splitter, decoders.WordPiece(cleanup=False)))


def _unigram(job: Job, splitter: Any) -> SubwordModel:
    room = job.room(len(set("".join(job.words))))
    learner = Tokenizer(models.Unigram())
    learner.pre_tokenizer = splitters.CharDelimiterSplit(" ")
    trainer = trainers.UnigramTrainer(
        vocab_size=job.vocab_size, special_tokens=job.special_tokens, unk_token=job.unknown, show_progress=False
    )
    learner.train_from_iterator(repeated(job.words), trainer)
    # Short numbers are ones that any reader of an export gets exactly.
    learned = json.loads(learner.model.__getstate__())
    pieces = [(piece, round(score, 6)) for piece, score in learned["vocab"]]
    # At the smallest sizes the trainer overshoots.
    longer = [entry for entry in pieces[len(job.special_tokens) :] if len(entry[0]) > 1]
    extra = set(longer[room:])
    model = models.Unigram([entry for entry in pieces if entry not in extra], learned["unk_id"])
    return RustModel(_assemble(model, splitter, decoders.Metaspace(prepend_scheme="never")))


def _sentencepiece(job: Job, splitter: Any, model_type: str, split_scripts: bool) -> SubwordModel:
    return SentencePieceModel(train_sentencepiece(job, model_type, split_scripts))


def _word(job: Job, splitter: Any) -> SubwordModel:
    vocabulary = job.numbered(commonest(job.words)[: 1 + job.room(1)])
    return RustModel(_assemble(models.WordLevel(vocabulary, unk_token=job.unknown), splitter, None))


def _char(job: Job, splitter: Any) -> SubwordModel:
    characters = commonest(count_characters(job.words))
    job.room(len(characters))
    return RustModel(
        _assemble(models.BPE(job.numbered(characters), [], unk_token=job.unknown), splitter, decoders.Fuse())
    )


def _assemble(model: Any, splitter: Any, decoder: Any) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = splitter
    if decoder is not None:
        tokenizer.decoder = decoder
    return tokenizer
