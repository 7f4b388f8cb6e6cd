"""Tokens for which the model has no row, or no trained one."""

from collections.abc import Iterator

from hf_tokplug.audit.finding import Finding, name_some
from hf_tokplug.audit.subject import Subject
from hf_tokplug.serialization.model_match import MODEL_TYPE


def check_ids_have_rows(subject: Subject) -> Iterator[Finding]:
    rows = subject.text_config.get("vocab_size")
    if not rows or subject.config.get("model_type") == MODEL_TYPE:  # a hashed model has no row for each id
        return
    ids = subject.token_ids
    if beyond := sorted((token for token in ids if ids[token] >= rows), key=ids.__getitem__):
        text = subject.vocabulary.texts.get(beyond[0], beyond[0]) if subject.vocabulary else beyond[0]
        yield Finding(
            "ids-beyond-embeddings",
            "error",
            f"The model has {rows:,} embedding rows, and none for {name_some(beyond)}.",
            f"{beyond[0]!r} has the id {ids[beyond[0]]}, and the text {text!r} becomes {subject.encode([text])[0]}.",
            f"Call model.resize_token_embeddings({max(ids.values()) + 1}) and train the new rows, or use the model's "
            "own tokenizer.",
            tuple(beyond),
        )


def check_undertrained_tokens(subject: Subject) -> Iterator[Finding]:
    if subject.model is None or subject.vocabulary is None:
        return
    from hf_tokplug.audit.undertrained import find_undertrained_tokens  # needs torch

    if found := find_undertrained_tokens(subject.model, subject.vocabulary, subject.encode):
        texts = [subject.vocabulary.texts[token] for token in found.tokens]
        yield Finding(
            "undertrained-tokens",
            "warning",
            f"Training has hardly touched the rows of {name_some(texts, most=20)}.",
            f"{texts[0]!r}: {found.evidence}",
            "The model misreads a text that holds one. Keep them out of prompts, or fine-tune on texts with them.",
            tuple(found.tokens),
        )
