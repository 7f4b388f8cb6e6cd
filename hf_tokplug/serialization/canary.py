"""The ids of a few short texts, saved with a tokenizer so that loading can tell whether they have moved.

Checksums cover the folder, but not the code that reads it: a user's subclass, spaCy, nltk, ftfy or a plug-in.
"""

from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import TypeAlias

from hf_tokplug.core.files import JsonObject

Encode: TypeAlias = Callable[[str], Sequence[int]]

TEXTS = (
    "Dr. Ada O'Neil didn't pay $1,250.50 (i.e. 12%) for the U.K.'s low-cost re-analysis... We CAN'T!",
    ' "Well--see https://example.org/a?b=1, or a@example.org :)"  she said.\n\tCannot <b>wait</b> &amp; #go ',
    "“Déjà vu” – l’été, cafÃ©, e\u0301, ﬁne Ｗide Straße, İ Ёж",
    "नमस्ते 世界你好。これはペンです สวัสดีครับ 한국어 مرحبا 👍🏽",
)


def record(encode: Encode, class_name: str, packages: Iterable[str]) -> JsonObject:
    """Record each text's ids, the class that gave them, and the versions of the packages that had a part."""
    return {
        "ids": {text: _encode_to_string(encode, text) for text in TEXTS},
        "class": class_name,
        "versions": {package: _find_version(package) for package in sorted(packages)},
    }


def is_well_formed(recorded: object) -> bool:
    """Tell whether a saved value is a result of `record`, or None for a tokenizer that has none."""
    kinds = {"ids": dict, "class": str, "versions": dict}
    if not isinstance(recorded, dict):
        return recorded is None
    return all(isinstance(recorded.get(name), kind) for name, kind in kinds.items())


def has_moved(recorded: JsonObject, encode: Encode) -> bool:
    """Tell whether a text that had ids when it was saved gets others now."""
    return any(ids is not None and ids != _encode_to_string(encode, text) for text, ids in recorded["ids"].items())


def build_error(recorded: JsonObject, class_name: str, source: str) -> ValueError:
    """Build the error for a tokenizer whose ids have moved, with the likely cause and the way to open it anyway."""
    causes = []
    if recorded["class"] != class_name:
        causes.append(
            f"it was saved by the class {recorded['class']} and is being opened as {class_name}, and a folder does not "
            f"hold a subclass's code: open it with {recorded['class']}.from_pretrained"
        )
    for package, saved in recorded["versions"].items():
        if saved != _find_version(package):
            causes.append(
                f"it was saved with {package} {saved} and this is {_find_version(package)}: install {package}=={saved}"
            )
    if not causes:
        suspects = ", ".join([*recorded["versions"], "a subclass or a plug-in"])
        causes.append(f"its settings were edited or leave something out, or code has changed in {suspects}")
    return ValueError(
        f"The tokenizer in {source} gives other ids than when it was saved. Most likely {'; or '.join(causes)}. "
        "To open it anyway, pass check_ids=False to from_pretrained; saving it again records the new ids."
    )


def _encode_to_string(encode: Encode, text: str) -> str | None:
    """Give a text's ids as one string, because many JSON tools would round a packed id."""
    try:
        return " ".join(map(str, encode(text)))
    except ImportError:
        raise
    except Exception:  # a model with no unknown token refuses a foreign character, each library in its own way
        return None


def _find_version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
