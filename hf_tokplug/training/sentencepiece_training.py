"""Training by sentencepiece, from word counts.

It cuts sentences at spaces before it learns, so counts lose nothing, and it need not hold or sample the corpus.
"""

import io
import re

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from hf_tokplug.training.job import Job
from hf_tokplug.training.own_splitters import SPACE_MARK
from hf_tokplug.training.word_counts import alphabet_of, keep_characters

# The trainer uses these for its own ends, and would drop a word that holds one.
_RESERVED = {"\t", "\x00", "\u2585"}
_ROLES = ("pad", "unk", "bos", "eos")  # of the first special tokens
_SOURCE_LINE = re.compile(r"^.*\]\s*")  # of the C++ code, with which its messages start


def train_sentencepiece(job: Job, model_type: str, split_scripts: bool) -> SentencePieceProcessor:
    words = job.words
    if job.options.byte_fallback:  # encoded in bytes, a space would decode to the mark itself
        words = {SPACE_MARK: 1} | words
    characters = alphabet_of(words)
    alphabet = characters - _RESERVED
    if not alphabet:
        raise ValueError("The corpus holds no character that sentencepiece can learn from.")
    if alphabet != characters:
        words = keep_characters(words, alphabet)
    own_pieces = ["\t"] if "\t" in characters else []
    job.count_free_ids(len(alphabet) + len(own_pieces) + len(job.byte_pieces))  # it refuses too large an alphabet

    roles: dict[str, int | str] = {}
    for index, role in enumerate(_ROLES):
        roles[f"{role}_id"] = index
        roles[f"{role}_piece"] = job.special_tokens[index]

    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in sorted(words.items())),
            input_format="tsv",
            model_writer=model,
            model_type=model_type,
            vocab_size=job.options.vocab_size,
            hard_vocab_limit=False,
            # No normalization and no added space, like the other algorithms.
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            split_by_unicode_script=split_scripts,
            split_by_number=split_scripts,
            **roles,
            control_symbols=job.special_tokens[len(_ROLES) :],
            user_defined_symbols=own_pieces,
            byte_fallback=job.options.byte_fallback,
            num_threads=4,  # fixed, because the result depends on it
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        cause = _SOURCE_LINE.sub("", str(error)) or "the corpus is too small"
        raise ValueError(f"sentencepiece could not train: {cause}") from error
    return SentencePieceProcessor(model_proto=model.getvalue())
