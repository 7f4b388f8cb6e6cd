"""Characters that vanish without an unknown token."""

import unicodedata
from collections.abc import Iterator

from hf_tokplug.audit.finding import Finding, name_some
from hf_tokplug.audit.samples import list_characters
from hf_tokplug.audit.subject import Subject
from hf_tokplug.engines.subword.byte_tokens import byte_symbols

_REPLACEMENT = "\ufffd"  # what decoding gives for a character that has lost a byte


def check_lost_text(subject: Subject) -> Iterator[Finding]:
    """Tell the gaps in a vocabulary, which nobody intends, from what a normalizer or pre-tokenizer removes."""
    tried = [character for character in list_characters() if not _is_space(character) and character != _REPLACEMENT]
    rows = subject.encode(tried)
    decoded = subject.tokenizer.batch_decode(rows)
    lost = [
        character
        for character, ids, text in zip(tried, rows, decoded, strict=True)
        if _is_lost(text) and subject.tokenizer.convert_ids_to_tokens(ids) != [character]
    ]  # a character that is a token is kept, even if it decodes as a space, as Wav2Vec2's "|" does
    lost.sort(key=lambda character: not character.isprintable())

    if missing := [character for character in lost if not _is_removed_on_purpose(subject, character)]:
        yield Finding(
            "drops-text",
            "error" if missing[0].isprintable() else "warning",
            f"{_describe_gap(subject)} Of {len(tried):,} characters tried, these are lost: {name_some(missing)}.",
            _show_loss(subject, missing[0]),
            "Add the missing bytes or an unknown token to the vocabulary, or remove such characters before encoding.",
        )
    if removed := [one for one in lost if one.isprintable() and _is_removed_on_purpose(subject, one)]:
        yield Finding(
            "drops-text",
            "note",
            f"The normalizer or pre-tokenizer removes {len(removed):,} visible characters of {len(tried):,} tried, "
            f"such as {unicodedata.name(removed[0]).lower()}.",
            _show_loss(subject, removed[0]),
            "If these matter in your languages, as accents and vowel signs may, choose a tokenizer that keeps them.",
        )


def _is_lost(decoded: str) -> bool:
    return _is_space(decoded) or _REPLACEMENT in decoded


def _is_space(text: str) -> bool:
    """Python also counts four separator controls as white space, but tokenizers do not."""
    return all(character.isspace() and character not in "\x1c\x1d\x1e\x1f" for character in text)


def _is_removed_on_purpose(subject: Subject, character: str) -> bool:
    backend = subject.backend
    if backend is None:  # no steps to ask, so go by what normalizers are known to remove
        return not character.isprintable() or unicodedata.category(character) == "Mn"
    if not _is_lost(backend.decode(backend.encode(character, add_special_tokens=False).ids, skip_special_tokens=False)):
        return True  # the vocabulary has it, so a step in Python has removed it
    normalized = backend.normalizer.normalize_str(character) if backend.normalizer is not None else character
    is_blank = _is_space(normalized.replace("▁", " ").replace(_REPLACEMENT, ""))
    return is_blank or not subject.split_words(character)


def _describe_gap(subject: Subject) -> str:
    vocabulary = subject.vocabulary
    if vocabulary and vocabulary.is_byte_level and (missing := set(byte_symbols()) - vocabulary.ids.keys()):
        return f"The vocabulary lacks {len(missing)} of the 256 bytes, and no unknown token stands in for them."
    return "Some characters get no token, not even the unknown one."


def _show_loss(subject: Subject, character: str) -> str:
    text = f"a{character}b"
    return f"{text!r} is decoded as {subject.tokenizer.decode(subject.encode([text])[0])!r}."
