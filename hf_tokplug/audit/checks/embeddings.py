"""Tokens for which the model has no row, or no trained one."""

from collections.abc import Iterator

from hf_tokplug.audit.finding import Finding, name_some
from hf_tokplug.audit.subject import Subject


def check_ids_have_rows(subject: Subject) -> Iterator[Finding]:
    rows = subject.embedding_rows
    if not rows:
        return
    placeholders = _list_placeholder_ids(subject)
    ids = {token: id_ for token, id_ in subject.token_ids.items() if id_ not in placeholders}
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


def _list_placeholder_ids(subject: Subject) -> list[int]:
    """List the ids that stand for an image or a sound. Llama 3.2 Vision's has a row that vocab_size does not count."""
    names = [f"{medium}_token_{word}" for medium in ("image", "video", "audio") for word in ("id", "index")]
    return [subject.config[name] for name in names if name in subject.config]


def check_undertrained_tokens(subject: Subject) -> Iterator[Finding]:
    if subject.model is None or subject.vocabulary is None or subject.embedding_rows is None:
        return
    from hf_tokplug.audit.undertrained import Prompt, find_undertrained_tokens  # needs torch

    # Some models, such as Gemma, repeat nothing unless the text has their start token.
    [around] = subject.encode([""], add_special_tokens=True)
    start = around[:1] if around[:1] == [subject.tokenizer.bos_token_id] else []
    prompt = Prompt(start, cue=subject.encode(["\nSay:"])[0])
    if found := find_undertrained_tokens(subject.model, subject.vocabulary, prompt):
        texts = [subject.vocabulary.texts[token] for token in found.tokens]
        yield Finding(
            "undertrained-tokens",
            "warning",
            f"Training has hardly touched the rows of {name_some(texts, most=20)}.",
            f"{texts[0]!r}: {found.evidence}",
            "The model misreads a text that holds one. Keep them out of prompts, or fine-tune on texts with them.",
            tuple(found.tokens),
        )
