"""The chat templates in a saved folder. People edit them, so they have no checksum, but they must be there."""

import glob
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from hf_tokplug.serialization.folder import damaged

# Loading takes every template that it finds, also those of a tokenizer that was saved there before.
_PATTERNS = ("chat_template.jinja", "additional_chat_templates/*.jinja")


def find(folder: Path, prefix: str = "") -> list[Path]:
    """List the template files in a folder."""
    return sorted(path for pattern in _PATTERNS for path in folder.glob(glob.escape(prefix) + pattern))


def is_template(name: str) -> bool:
    """Tell whether loading takes the file with this path within a folder for a template."""
    return any(fnmatchcase(name, pattern) for pattern in _PATTERNS)


def list_non_empty(folder: Path, prefix: str) -> list[str]:
    """List the templates that a freshly written folder must still have when it is loaded."""
    with_text = [path for path in find(folder, prefix) if path.read_bytes().strip()]
    return [path.relative_to(folder).as_posix().removeprefix(prefix) for path in with_text]


def check(folder: Path, recorded: Iterable[str], source: str) -> None:
    """Refuse a folder that has lost one of its templates."""
    found = {path.relative_to(folder).as_posix(): path for path in find(folder)}
    for name in recorded:
        if name not in found or not found[name].read_bytes().strip():
            fault = "empty" if name in found else "missing"
            raise damaged(source, f"{name} is {fault}. To open it anyway, pass chat_template to from_pretrained")
