"""Writing one file, so that it is whole or as it was. `serialization.staging` does the same for a folder."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

JsonObject: TypeAlias = dict[str, Any]  # as a file holds it: its readers check the values
StrPath: TypeAlias = str | os.PathLike[str]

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


def write_whole(path: StrPath, text: str, sources: Iterable[StrPath] = ()) -> None:
    """Write a text file in UTF-8, as `replacing_file` does."""
    if Path(path).exists() and not Path(path).is_file():  # such as /dev/stdout, which must not be replaced
        Path(path).write_bytes(text.encode())
        return
    with replacing_file(path, sources) as draft:
        draft.write_bytes(text.encode())


@contextmanager
def replacing_file(path: StrPath, sources: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Give an empty file to write, which takes the place of `path`, and its mode, if the block ends without an error.

    `sources` are the files that the content was made from. They are never replaced.
    """
    check_writable(Path(path), sources)
    target = Path(path).resolve()  # through a link, the file that it leads to is replaced
    draft = target.with_name(f".saving-{secrets.token_hex(8)}")
    try:
        with naming_disk_errors(path):
            # The new content of a private file is private from its first byte.
            draft.touch(mode=0o600 if target.exists() else 0o666)
            yield draft
            prepare_to_replace(draft, target)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def prepare_to_replace(new: Path, old: Path) -> None:
    """If there is an old file, make sure that the new one has reached the disk, and give it the old one's mode."""
    if old.is_file():
        with new.open("ab") as file:
            os.fsync(file.fileno())
        shutil.copymode(old, new)


def check_writable(path: Path, sources: Iterable[StrPath] = ()) -> None:
    """Refuse a path at which no file can be written, or which is one of the sources."""
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    refuse_overwriting([path], sources)


def refuse_overwriting(paths: Iterable[Path], sources: Iterable[StrPath]) -> None:
    """Refuse if one of these files or folders is a source, under any name. A source may also be a Hub name or empty."""
    on_disk = [source for source in sources if os.path.exists(source)]
    for path in filter(Path.exists, paths):
        if any(map(path.samefile, on_disk)):
            kind = "folder" if path.is_dir() else "file"
            raise FileExistsError(f"{path} is the source's own {kind}. Save somewhere else.")


@contextmanager
def naming_disk_errors(target: StrPath) -> Iterator[None]:
    """Report a failed write, such as one to a full disk, as an OSError that names the target and not its draft."""
    try:
        yield
    except Exception as error:
        # safetensors and tokenizers raise errors of their own, which end in Rust's "(os error 28)".
        from_rust = re.search(r"\(os error (\d+)\)", str(error))
        code = int(from_rust[1]) if from_rust else getattr(error, "errno", None)
        if code is None:
            raise
        raise OSError(code, f"Cannot save to {target}: {os.strerror(code)}.") from error
