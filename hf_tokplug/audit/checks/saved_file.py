"""A class that does not do what its tokenizer.json says."""

from collections.abc import Iterator

from hf_tokplug.audit.finding import Finding, Severity
from hf_tokplug.audit.samples import AWKWARD_TEXTS, read_plain_texts
from hf_tokplug.audit.shrinking import shrink
from hf_tokplug.audit.subject import Subject
from hf_tokplug.engines.subword.tokenizer_json.parts import differ_beyond_ties


def check_class_follows_file(subject: Subject) -> Iterator[Finding]:
    """Many classes take only the vocabulary from the file, and build the rest of the pipeline in their own way."""
    saved = subject.saved
    if saved is None:
        return

    def differs(text: str) -> bool:
        [ids] = subject.encode([text], add_special_tokens=True)
        return differ_beyond_ties(saved, ids, saved.encode(text).ids)

    beside_added_tokens = [f"one {token} two{token}three" for token in list(subject.tokenizer.get_added_vocab())[:500]]
    texts_by_severity: dict[Severity, list[str]] = {
        "error": read_plain_texts(),
        "warning": AWKWARD_TEXTS + beside_added_tokens,
    }
    for severity, texts in texts_by_severity.items():
        if found := next(filter(differs, texts), None):
            text = shrink(found, differs)
            class_name = type(subject.tokenizer).__name__
            yield Finding(
                "class-overrides-file",
                severity,
                f"{class_name} gives other ids than tokenizer.json, which servers and other languages' libraries read.",
                f"{text!r} becomes {subject.tokenize(text, add_special_tokens=True)} in transformers, and "
                f"{saved.encode(text).tokens} by the file.",
                "Use on both sides the one that the model was trained with. TokenizersBackend.from_pretrained follows "
                "the file, and save_pretrained writes a file that follows the class.",
            )
            return
