"""Training a Unigram model with the `tokenizers` library, from word counts."""

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_tokplug.engines.subword.tokenizer_json.parts import describe
from hf_tokplug.training.job import Job
from hf_tokplug.training.word_counts import alphabet_of, repeated

_SCORE_DIGITS = 6  # short numbers are ones that any reader of an export gets exactly


def train_unigram(job: Job) -> models.Unigram:
    """Train a model. Its ids go to the special tokens, then to any bytes, and then to what was learned."""
    room = job.count_free_ids(len(alphabet_of(job.words)) + len(job.byte_pieces))
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
    trainer = trainers.UnigramTrainer(
        vocab_size=job.options.vocab_size - len(job.byte_pieces),
        special_tokens=job.special_tokens,
        unk_token=job.unknown,
        show_progress=False,
    )
    tokenizer.train_from_iterator(repeated(job.words.items()), trainer)
    trained = describe(tokenizer.model)
    pieces = [(piece, round(score, _SCORE_DIGITS)) for piece, score in trained["vocab"]]
    special = pieces[: len(job.special_tokens)]
    learned = pieces[len(job.special_tokens) :]

    # At the smallest sizes the trainer overshoots.
    longer_pieces = [piece for piece, _ in learned if len(piece) > 1]
    surplus = set(longer_pieces[room:])
    learned = [(piece, score) for piece, score in learned if piece not in surplus]

    in_bytes = [(piece, 0.0) for piece in job.byte_pieces]
    return models.Unigram([*special, *in_bytes, *learned], trained["unk_id"], job.options.byte_fallback)
