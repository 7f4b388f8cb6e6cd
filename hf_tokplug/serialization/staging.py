"""Replacing the tokenizer in a folder, so that a failed save leaves the old one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """An empty folder on the same disk, which is removed afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".saving-", dir=folder) as staging:
        yield Path(staging)


def move_in(staging: Path, folder: Path, config_name: str, unfinished_config: bytes, stale: Iterable[Path]) -> None:
    """Move all staged files into the folder, and remove the stale ones.

    A rename needs no room on the disk. Between the first and the last, the configuration says that the folder is
    unfinished, so even a process that is killed then leaves no mixture of two tokenizers that would open.
    """
    names = [path.relative_to(staging) for path in sorted(staging.rglob("*")) if path.is_file()]
    names.remove(Path(config_name))
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        if (folder / name).is_dir():
            raise IsADirectoryError(f"Cannot write {folder / name}: it is a folder.")
    marker = staging / "unfinished"
    marker.write_bytes(unfinished_config)

    marker.replace(folder / config_name)
    for path in stale:
        path.unlink()
    for name in names:
        (staging / name).replace(folder / name)
    (staging / config_name).replace(folder / config_name)
