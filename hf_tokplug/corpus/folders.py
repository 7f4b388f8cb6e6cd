"""Which files of a folder or a zip archive belong to the corpus. One warning names all the others."""

import json
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TypeAlias

from hf_tokplug.corpus.formats import FORMAT_BY_ENDING, find_format

_File: TypeAlias = Path | zipfile.Path
_Listing: TypeAlias = dict[PurePath, _File]  # by the path from the folder or the archive

_HIDDEN = (".", "~$", "__MACOSX", "_SUCCESS", "lost+found")  # "~$" is Excel's mark of an open workbook
_NOT_DATA = re.compile(r"(readme|licen[cs]e|requirements|dataset_infos?)($|[.-])", re.IGNORECASE)
_NAMES_SHOWN = 20


def is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


def list_corpus_files(root: Path, any_ending: bool) -> list[tuple[PurePath, _File, bool]]:
    """List each corpus file: its path from the root, the file, and whether it is part of a saved `Dataset`."""
    listing = dict(sorted(_walk(root) if root.is_dir() else _list_archive(root), key=lambda entry: entry[0]))
    candidates = {inside for inside, file in listing.items() if _may_be_data(inside, file)}
    any_ending = any_ending or (len(candidates) == 1 and not root.is_dir())  # as text8 is all of text8.zip
    datasets = _find_saved_datasets(listing)
    found, skipped = [], []
    for inside, file in listing.items():
        if inside.parent in datasets and inside.name in datasets[inside.parent]:
            found.append((inside, file, True))
        elif datasets and re.fullmatch(r"(state|dataset_info|dataset_dict)\.json|cache-.*\.arrow", inside.name):
            continue  # these are the dataset's own metadata and caches
        elif inside.parent not in datasets and inside in candidates and (any_ending or find_format(inside.name)):
            if not file.exists():
                raise FileNotFoundError(f"{file} is a link that leads nowhere.")
            found.append((inside, file, False))
        else:
            skipped.append(inside.as_posix())

    more = f" and {len(skipped) - _NAMES_SHOWN:,} more" if len(skipped) > _NAMES_SHOWN else ""
    names = ", ".join(skipped[:_NAMES_SHOWN]) + more
    if not found:
        advice = f" To read one of these, name it, or pass --format: {names}" if skipped else ""
        raise FileNotFoundError(f"{root} holds no corpus files, which end in {', '.join(FORMAT_BY_ENDING)}.{advice}")
    if skipped:
        warnings.warn(
            f"Skipped in {root}, since they do not look like data (name one to read it): {names}", stacklevel=2
        )
    return found


def _may_be_data(inside: PurePath, file: _File) -> bool:
    is_hidden = any(part.startswith(_HIDDEN) for part in inside.parts)
    return not (is_hidden or _NOT_DATA.match(inside.name) or file.is_dir())


def _walk(root: Path) -> Iterator[tuple[PurePath, _File]]:
    """Yield the files below a folder, and the folders that are not entered. An archive counts as a subfolder.

    Links are followed, but not to a folder that has been visited, nor up to one that holds the corpus's neighbours.
    """
    visited = set(root.resolve().parents)
    paths = deque([root])
    while paths:
        path = paths.popleft()
        inside = path.relative_to(root)
        if inside.name.startswith(_HIDDEN):
            yield inside, path
        elif path.is_dir() and path.resolve() not in visited:
            visited.add(path.resolve())
            for child in sorted(path.iterdir()):
                if child.is_symlink():
                    paths.append(child)  # last, so that a folder keeps its own name
                else:
                    paths.appendleft(child)
        elif is_archive(path.name):
            yield from ((inside / name, member) for name, member in _list_archive(path))
        else:
            yield inside, path


def _list_archive(path: Path) -> list[tuple[PurePath, _File]]:
    try:
        archive = zipfile.ZipFile(path)  # it stays open for as long as its members are in use
    except (zipfile.BadZipFile, UnicodeError, NotImplementedError):
        raise ValueError(f"{path} is not a whole zip archive.") from None
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    if len(set(names)) < len(names):
        raise ValueError(f"{path} holds two files of one name. Unpack it first.")
    return [(PurePath(name.lstrip("/")), zipfile.Path(archive, name)) for name in names]


def _find_saved_datasets(listing: _Listing) -> dict[PurePath, set[str]]:
    """Find the folders that `save_to_disk` wrote, each with the names of its data files."""
    data_files = {}
    for inside, file in listing.items():
        if inside.name != "state.json" or inside.with_name("dataset_info.json") not in listing:
            continue
        try:
            names = {entry["filename"] for entry in json.loads(file.read_bytes())["_data_files"]}
        except (ValueError, LookupError, TypeError):
            raise ValueError(f"{file} does not list the files of a saved dataset.") from None
        if missing := sorted(name for name in names if inside.parent / name not in listing):
            raise FileNotFoundError(f"{file} lists {missing[0]}, which is missing.")
        data_files[inside.parent] = names
    return data_files
