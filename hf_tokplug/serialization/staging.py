"""The one way to write a folder. Afterwards it is the old folder, the new one, or one that does not load.

All new files are written to a hidden draft first. They are then moved into place while the folder's configuration
files hold a notice that is not JSON, so that nothing loads a mixture of old and new. The old files are only moved
aside, so an error or Ctrl-C puts them back. After a killed process, the next save does.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from filelock import FileLock

from hf_tokplug.core.files import StrPath, naming_disk_errors, prepare_to_replace, refuse_overwriting, write_whole

FindFiles: TypeAlias = Callable[[Path], Iterable[Path]]

UNFINISHED_NOTICE = b"A save to this folder was cut off, so it does not load. Save it again.\n"
_WORK_FOLDER = ".saving"
_LOCK_FILE = ".saving.lock"


@contextmanager
def saving_to(folder: StrPath, replaces: FindFiles | None = None, sources: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Give an empty draft folder to write into. If the block ends without an error, its files move into `folder`.

    A file keeps the mode of the one that it replaces. Files of other names stay, unless `replaces` lists them.

    Args:
        folder: Where to save. It is made if need be.
        replaces: Lists the files of an earlier save that must not outlive it. See `old_files`.
        sources: The folders and files that the content was made from. Hub names among them are ignored.

    Raises:
        FileExistsError: `folder` is one of the sources, or the save would replace or delete one.
        OSError: The folder cannot be written. It is then as it was.
    """
    folder, sources = Path(folder).absolute(), list(sources)
    if folder.is_file():
        raise NotADirectoryError(f"Cannot save to {folder}: it is a file, not a folder.")
    refuse_overwriting([folder], sources)
    with naming_disk_errors(folder), _locking(folder):
        swap = _Swap(folder)
        swap.clean_up()  # after a process that was killed
        try:
            swap.start()
            yield swap.new
            swap.commit(replaces(folder) if replaces else (), sources)
        finally:
            swap.clean_up()


@contextmanager
def _locking(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other saves waiting: in distributed training every process may save the same files."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK_FILE):
            try:
                yield
            finally:
                with suppress(OSError):  # on Windows the release removes it
                    (folder / _LOCK_FILE).unlink()
    finally:
        _remove_if_empty(missing)


class _Swap:
    """The exchange of a folder's old files for new ones. Its whole state is on the disk, so any process can undo it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.work = folder / _WORK_FOLDER
        self.new = self.work / "new"
        self.old = self.work / "old"
        self.notices = self.work / "notices"
        self.plan = self.work / "plan.json"

    def start(self) -> None:
        self.work.mkdir(mode=0o700)  # the new files do not have the old ones' modes yet
        for part in (self.new, self.old, self.notices):
            part.mkdir()

    def commit(self, stale: Iterable[Path], sources: list[StrPath]) -> None:
        arriving = _list_files(self.new)
        configs = [name for name in arriving if name.endswith("config.json") and "/" not in name]
        others = [name for name in arriving if name not in configs]
        leaving = {*others, *(path.relative_to(self.folder).as_posix() for path in stale)}.difference(configs)
        refuse_overwriting([self.folder / name for name in (*configs, *leaving)], sources)

        # First comes all that needs room on the disk.
        for name in arriving:
            if (self.folder / name).is_dir():
                raise IsADirectoryError(f"Cannot write {self.folder / name}: it is a folder.")
            prepare_to_replace(self.new / name, self.folder / name)
        for name in configs:
            (self.notices / name).write_bytes(UNFINISHED_NOTICE)
            # It is copied and not moved aside, since a folder without its configuration may load with defaults.
            if (self.folder / name).exists():
                shutil.copy2(self.folder / name, self.old / name, follow_symlinks=False)
                shutil.copymode(self.folder / name, self.notices / name)
        plan = {"configs": configs, "others": others, "replaced_configs": _list_files(self.old)}
        write_whole(self.plan, json.dumps(plan))

        for name in configs:
            _move(name, self.notices, self.folder)
        for name in sorted(leaving):
            if os.path.lexists(self.folder / name):
                _move(name, self.folder, self.old)
        for name in (*others, *reversed(configs)):
            _move(name, self.new, self.folder)
        _remove_empty_parents(self.folder, leaving)

    def clean_up(self) -> None:
        """Put the old files back if the exchange stopped halfway, and delete the rest."""
        if not self.work.exists():
            return
        if self.plan.exists():
            self._undo(**json.loads(self.plan.read_bytes()))
            self.plan.unlink()
        shutil.rmtree(self.work)

    def _undo(self, configs: list[str], others: list[str], replaced_configs: list[str]) -> None:
        """Take back the moves of `commit`, with the configurations last. It can itself be cut off and run again."""
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in (*configs, *others)):
            raise ValueError(f"{self.plan} names a file outside its folder, so no save wrote it. Delete {self.work}.")
        if not any(is_unfinished(self.folder / name) for name in configs):
            return  # the moves have all been made, or none has
        for name in others:
            if not (self.new / name).exists() and (self.folder / name).exists():
                _move(name, self.folder, self.new)
        for name in _list_files(self.old):
            if name not in configs:
                _move(name, self.old, self.folder)
        for name in reversed(configs):
            if name not in replaced_configs:
                (self.folder / name).unlink(missing_ok=True)
            elif os.path.lexists(self.old / name):
                _move(name, self.old, self.folder)
        _remove_empty_parents(self.folder, others)


def is_unfinished(config: Path) -> bool:
    """Tell whether a configuration file holds the notice of a save that was cut off."""
    return config.is_file() and config.read_bytes() == UNFINISHED_NOTICE


def _list_files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _move(name: str, source: Path, target: Path) -> None:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)


def _remove_empty_parents(folder: Path, names: Iterable[str]) -> None:
    _remove_if_empty(folder / parent for name in names for parent in Path(name).parents[:-1])


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
