"""Writing a file whole or not at all."""

import os
import secrets
from pathlib import Path
from typing import Any, TypeAlias

JsonObject: TypeAlias = dict[str, Any]  # as a file holds it: its readers check the values


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """An interrupted write leaves the file as it was."""
    path = Path(path)
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(text.encode())
        return
    check_writable(path := path.resolve())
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
