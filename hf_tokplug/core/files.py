"""Writing files without losing any."""

import os
import secrets
from pathlib import Path
from typing import Any, TypeAlias

JsonObject: TypeAlias = dict[str, Any]  # as a file holds it: its readers check the values

# A stock tokenizer's files beside its tokenizer.json, which some programs prefer to it.
OTHER_VOCABULARY_FILES = (
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "tekken.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "spm.model",
)


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """An interrupted write leaves the file as it was."""
    path = Path(path)
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(text.encode())
        return
    path = path.resolve()  # through a link, the file that it leads to is replaced
    check_writable(path)
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")


def check_not_source(folder: Path, source: str, role: str) -> None:
    """Refuse to save into the folder that a model came from. `source` may also be a Hub name, or empty."""
    if source and folder.exists() and Path(source).exists() and folder.samefile(source):
        raise FileExistsError(f"{folder} is the {role}'s own folder. Choose another.")
