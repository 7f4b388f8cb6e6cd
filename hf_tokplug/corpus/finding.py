"""From the paths that a user gives to the files of a corpus, each with the name of its group."""

import glob
import json
import os
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple, TypeAlias

from hf_tokplug.corpus.files import STANDARD_INPUT, FileShard, bare_name, format_of
from hf_tokplug.corpus.formats import FORMAT_BY_ENDING, WITHOUT_COLUMNS
from hf_tokplug.corpus.records import DEFAULT_TEXT_COLUMN, ReadOptions

PathName: TypeAlias = str | os.PathLike[str]
_File: TypeAlias = Path | zipfile.Path
_Listing: TypeAlias = dict[PurePath, _File]  # the files below a folder or in an archive, by their paths from there

_HIDDEN = (".", "__MACOSX", "~$")  # the last is Excel's mark of an open workbook
_PLAIN_ENDINGS = (".txt", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".conllu", ".conll")
_NOT_CORPUS_STEMS = ("README", "LICENSE", "LICENCE", "_SUCCESS", "DATASET_INFO", "DATASET_INFOS", "DATASET_DICT")


class _Found(NamedTuple):
    file: _File
    group: str
    origin: PurePath  # the file or folder that the group stands for, which tells groups of one name apart


def find_files(paths: Iterable[PathName], options: ReadOptions) -> list[FileShard]:
    """The corpus files that these files, folders, zip archives and patterns give.

    Raises:
        FileNotFoundError: If a path or a pattern names nothing, or a folder holds no corpus files.
        ValueError: If a file is given twice, or an archive is damaged.
    """
    found = [one for name in paths for path in _expand(name) for one in _find_at(path, options)]
    uses = Counter(os.path.abspath(str(one.file)) for one in found)
    if twice := [path for path, count in uses.items() if count > 1]:
        raise ValueError(f"{twice[0]} is given twice.")

    names = _distinct_names(found, options)
    shards = [_shard_of(one.file, names[one.origin], options) for one in found]
    if options.text_column != DEFAULT_TEXT_COLUMN and all(shard.format in WITHOUT_COLUMNS for shard in shards):
        warnings.warn(
            f"The column {options.text_column!r} is ignored, since the files are read in a format that has no "
            "columns. If they have some, name their format (--format).",
            stacklevel=3,
        )
    return shards


def _shard_of(file: _File, group: str, options: ReadOptions) -> FileShard:
    if isinstance(file, zipfile.Path):
        return FileShard(Path(str(file)), group, options, member=file)
    return FileShard(file, group, options)


def are_paths(items: Sequence[object]) -> bool:
    """Whether each item exists or looks like a path, so that a mistyped path is not read as a text."""
    return all(map(_could_be_path, items)) and any(map(_is_surely_path, items))


def _could_be_path(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if "://" in item or "\n" in item:
        return False
    if item == "-" or _has_corpus_ending(item) or os.path.exists(item):
        return True
    folder = os.path.dirname(item)
    if " " in item:
        return bool(folder.strip("/")) and os.path.isdir(folder)
    return bool(folder) or ("*" in item and "." in item and bool(glob.glob(item)))


def _is_surely_path(item: object) -> bool:
    """Not so a sentence that ends in a file's name."""
    return not isinstance(item, str) or " " not in item or bool(os.path.dirname(item)) or os.path.exists(item)


def _has_corpus_ending(name: str) -> bool:
    return format_of(name) is not None or _is_archive(name)


def _is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


def _expand(name: PathName) -> list[Path]:
    """As a shell would, which Python, Windows and quotes do not."""
    if Path(name) == STANDARD_INPUT:
        return [STANDARD_INPUT]
    if Path(name).exists():
        return [Path(name)]
    pattern = os.path.expanduser(name)
    matches = sorted(map(Path, set(glob.glob(pattern, recursive=True))))
    if "**" in pattern:  # it matches each folder as well as the files in it
        matches = [path for path in matches if not path.is_dir()]
    if not matches:
        raise FileNotFoundError(f"There is no file or folder {os.fspath(name)!r}.")
    return matches


def _find_at(path: Path, options: ReadOptions) -> list[_Found]:
    if path == STANDARD_INPUT:
        return [_Found(path, "stdin", path)]
    if path.is_dir():
        return _find_in(path, _list_folder(path, options), options)
    if _is_archive(path.name):
        return _find_in(path, _list_archive(path), options)
    if options.group_by == "folder":
        return [_Found(path, _own_name(path.parent), path.parent)]
    return [_Found(path, bare_name(path.name).stem, path)]


def _find_in(root: Path, listing: _Listing, options: ReadOptions) -> list[_Found]:
    """The corpus files of a folder or an archive. With a format, a file's ending does not matter."""
    datasets = _saved_datasets(listing)
    found = []
    skipped = []
    for inside, file in sorted(listing.items(), key=lambda entry: entry[0]):
        in_dataset = inside.parent in datasets
        if inside.stem.upper() in _NOT_CORPUS_STEMS or (in_dataset and inside.name not in datasets[inside.parent]):
            continue
        is_only_member = len(listing) == 1 and isinstance(file, zipfile.Path)  # as text8 is of text8.zip
        if not (options.format or format_of(inside.name) or is_only_member):
            skipped.append(inside.as_posix())
        elif in_dataset or options.group_by == "folder":
            group = inside.parent.as_posix() if inside.parent.name else _own_name(root)
            found.append(_Found(file, group, root / inside.parent))
        else:
            group = (inside.parent / bare_name(inside.name).stem).as_posix()
            found.append(_Found(file, group, root / inside))

    if not found:
        raise FileNotFoundError(f"{root} holds no files that end in {', '.join(FORMAT_BY_ENDING)}. Name a format.")
    if skipped:
        warnings.warn(f"Skipped in {root}, since their endings tell no format: {', '.join(skipped):.300}", stacklevel=2)
    return found


def _own_name(folder: Path) -> str:
    name = Path(os.path.abspath(folder)).name  # "." has one too
    return PurePath(name).stem if _is_archive(name) else name


def _list_folder(root: Path, options: ReadOptions) -> _Listing:
    """An archive in it counts as a subfolder."""
    listing: _Listing = {}
    paths = list(_walk(root))
    for path in paths if options.format else _without_companions(root, paths):
        inside = path.relative_to(root)
        if _is_archive(path.name):
            members = _list_archive(path)
            listing |= {inside / name: member for name, member in members.items()}
        else:
            listing[inside] = path
    return listing


def _without_companions(root: Path, paths: list[Path]) -> list[Path]:
    """Beside plain files, one of another format is mostly the archive that they came in, or their metadata."""
    corpus_files = [
        path for path in paths if _has_corpus_ending(path.name) and path.stem.upper() not in _NOT_CORPUS_STEMS
    ]
    others = {path for path in corpus_files if not path.name.lower().removesuffix(".gz").endswith(_PLAIN_ENDINGS)}
    has_saved_dataset = any(path.name == "dataset_info.json" for path in paths)  # whose JSON files are no corpus
    if not others or len(others) == len(corpus_files) or has_saved_dataset:
        return paths
    names = ", ".join(sorted(path.relative_to(root).as_posix() for path in others))
    warnings.warn(
        f"Skipped in {root}, since plain files lie beside them: {names:.300}. Name them to read them.", stacklevel=2
    )
    return [path for path in paths if path not in others]


def _walk(root: Path) -> Iterator[Path]:
    """The files below a folder, hidden ones aside. Links are followed, and each folder is visited once."""
    visited = set(root.resolve().parents)  # a link that leads up would bring in the corpus's neighbours
    folders = deque([root])
    while folders:
        folder = folders.popleft()
        if folder.resolve() in visited:
            continue
        visited.add(folder.resolve())
        for path in _entries_of(folder):
            if path.is_file():
                yield path
            elif path.is_dir() and path.is_symlink():
                folders.append(path)  # last, so that a folder keeps its own name
            elif path.is_dir():
                folders.appendleft(path)
            elif path.is_symlink() and not path.exists():
                warnings.warn(f"Skipped {path}, a link that leads nowhere.", stacklevel=2)


def _entries_of(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith(_HIDDEN))
    except PermissionError as error:  # such as lost+found
        warnings.warn(f"Skipped {folder}: {error.strerror}.", stacklevel=2)
        return []


def _list_archive(path: Path) -> _Listing:
    try:
        archive = zipfile.ZipFile(path)  # it stays open for as long as its members are in use
    except (zipfile.BadZipFile, UnicodeError, NotImplementedError):
        raise ValueError(f"{path} is not a whole zip archive.") from None
    listing: _Listing = {}
    for member in archive.infolist():
        inside = PurePath(member.filename.lstrip("/"))
        if not member.is_dir() and not any(part.startswith(_HIDDEN) for part in inside.parts):
            listing[inside] = zipfile.Path(archive, member.filename)
    return listing


def _saved_datasets(listing: _Listing) -> dict[PurePath, set[str]]:
    """For each folder that `save_to_disk` wrote, the names of its data files. Others beside them are caches."""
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


def _distinct_names(found: Iterable[_Found], options: ReadOptions) -> Mapping[PurePath, str]:
    """The group of each origin. Origins that would share a name get their endings, or failing that their paths."""
    plain_names = {one.origin: one.group for one in found}
    name_uses = Counter(plain_names.values())
    clashing = [origin for origin, name in plain_names.items() if name_uses[name] > 1]

    # Parallel corpora come as corpus.en and corpus.de.
    endings = {origin: bare_name(origin.name).suffix.removeprefix(".") for origin in clashing}
    by_ending = plain_names | endings
    are_distinct = len(set(by_ending.values())) == len(by_ending)
    if options.group_by == "file" and are_distinct and all(map(_could_be_language, endings.values())):
        return by_ending
    return plain_names | {origin: origin.as_posix() for origin in clashing}


def _could_be_language(ending: str) -> bool:
    return ending[:1].isalpha() and f".{ending.lower()}" not in FORMAT_BY_ENDING
