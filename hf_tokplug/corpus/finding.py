"""From the paths that a user gives to the files of a corpus, each with the name of its group."""

import glob
import os
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from hf_tokplug.core.files import StrPath
from hf_tokplug.corpus.files import STANDARD_INPUT, FileShard
from hf_tokplug.corpus.folders import is_archive, list_corpus_files
from hf_tokplug.corpus.formats import FORMAT_BY_ENDING, WITHOUT_COLUMNS, find_format, strip_compression
from hf_tokplug.corpus.records import DEFAULT_TEXT_COLUMN, ReadOptions
from hf_tokplug.corpus.rows import find_column

_ITEMS_EXAMINED = 100


class _Found(NamedTuple):
    shard: FileShard
    origin: PurePath | None  # the file or folder that the group is named after, which tells groups of one name apart


def find_files(paths: Iterable[StrPath], options: ReadOptions, group: str | None = None) -> list[FileShard]:
    """Find the corpus files that these files, folders, zip archives and patterns give. `group` replaces their names."""
    found = [one for name in paths for path in _expand(name) for one in _find_in(path, options)]
    _refuse_duplicates(one.shard for one in found)
    names = _name_groups({origin: shard.group for shard, origin in found if origin}, options)
    shards = [replace(shard, group=group or names[origin]) if origin else shard for shard, origin in found]

    without_columns = [shard for shard in shards if shard.format in WITHOUT_COLUMNS]
    for shard in without_columns:
        if shard.options.group_column is not None:
            raise ValueError(
                f"{shard.name} has no columns, so it has no group column {options.group_column!r}. "
                "If it is a table, name its format (--format)."
            )
    if options.text_column != DEFAULT_TEXT_COLUMN and len(without_columns) == len(shards):
        warnings.warn(
            f"The column {options.text_column!r} is ignored, since the files are read in a format that has no "
            "columns. If they have some, name their format (--format).",
            stacklevel=3,
        )
    return shards


def are_paths(items: Sequence[object]) -> bool:
    """Tell a list of paths from a list of texts, so that a mistyped path is refused and not read as a text.

    They are paths if one is a corpus file that exists, or if half look like paths and the rest are one word each.
    """
    first = [item for item in items[:_ITEMS_EXAMINED] if isinstance(item, str)]
    if not first or len(first) < len(items[:_ITEMS_EXAMINED]):
        return any(isinstance(item, os.PathLike) for item in items[:_ITEMS_EXAMINED])
    if any(_has_corpus_ending(item) and os.path.isfile(item) for item in first):
        return True
    others = [item for item in first if not _looks_like_path(item)]
    return 2 * len(others) <= len(first) and all(item.split() == [item] for item in others)


def _looks_like_path(item: str) -> bool:
    if "://" in item or "\n" in item:
        return False
    if item == "-" or _has_corpus_ending(item) or os.path.exists(item):
        return True
    folder = os.path.dirname(item)
    if " " in item:
        return bool(folder.strip("/")) and os.path.isdir(folder)
    return bool(folder) or ("*" in item and "." in item and bool(glob.glob(item)))


def _has_corpus_ending(name: str) -> bool:
    return find_format(name) is not None or is_archive(name)


def _expand(name: StrPath) -> list[Path]:
    """Expand a pattern as a shell would, since Python, Windows and quotes do not."""
    if os.fspath(name) == "-" or os.path.exists(name):
        return [Path(name)]
    pattern = os.path.expanduser(name)
    matches = sorted(map(Path, set(glob.glob(pattern, recursive=True))))
    if "**" in pattern:  # it matches each folder as well as the files in it
        matches = [path for path in matches if not path.is_dir()]
    if not matches:
        raise FileNotFoundError(f"There is no file or folder {os.fspath(name)!r}.")
    return matches


def _find_in(root: Path, options: ReadOptions) -> list[_Found]:
    if root == STANDARD_INPUT:
        return [_Found(FileShard(root, "stdin", options), root)]
    if not root.is_dir() and not is_archive(root.name):
        if options.group_by == "folder":
            return [_Found(FileShard(root, _name_folder(root.parent), options), root.parent)]
        return [_Found(FileShard(root, strip_compression(root.name).stem, options), root)]

    found = []
    for inside, file, is_dataset_part in list_corpus_files(root, any_ending=options.format is not None):
        shard = FileShard(root / inside, "", options, member=file if isinstance(file, zipfile.Path) else None)
        if partition := _find_partition(inside, options.group_column):
            found.append(_Found(replace(shard, group=partition, options=replace(options, group_column=None)), None))
        elif is_dataset_part or options.group_by == "folder":
            group = inside.parent.as_posix() if inside.parent.name else _name_folder(root)
            found.append(_Found(replace(shard, group=group), root / inside.parent))
        else:
            group = (inside.parent / strip_compression(inside.name).stem).as_posix()
            found.append(_Found(replace(shard, group=group), root / inside))
    return found


def _find_partition(path: PurePath, column: str | None) -> str | None:
    """Find a column's value in the folders of a Hive partition, such as `lang=en`, whose files lack that column."""
    values = dict(folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    if column is None or (key := find_column(column, values)) is None:
        return None
    if values[key] in ("", "__HIVE_DEFAULT_PARTITION__"):
        raise ValueError(f"{path}: the column {column!r} is empty.")
    return unquote(values[key])


def _name_folder(folder: Path) -> str:
    name = Path(os.path.abspath(folder)).name  # "." has one too
    return PurePath(name).stem if is_archive(name) else name


def _refuse_duplicates(shards: Iterable[FileShard]) -> None:
    """Refuse a file that would be read twice: under one name, or as it is and in a compressed file or an archive."""
    seen: dict[PurePath, FileShard] = {}
    for shard in sorted(shards, key=lambda shard: shard.member is not None):
        copies = [shard.path]
        if shard.member is not None:  # an archive is unpacked beside itself, or into a folder of its name
            archive = Path(str(shard.member.root.filename))
            copies += [archive.parent / shard.member.at, archive.with_suffix("") / shard.member.at]
        keys = [strip_compression(os.path.abspath(path)) for path in copies]
        for earlier in filter(None, map(seen.get, keys)):
            if earlier.path == shard.path:
                raise ValueError(f"{shard.name} is given twice.")
            raise ValueError(f"{earlier.name} and {shard.name} seem to be the same file. Name only one, or rename one.")
        seen[keys[0]] = shard


def _name_groups(names: dict[PurePath, str], options: ReadOptions) -> dict[PurePath, str]:
    """Rename the groups that would share a name: after their endings, or failing that after their paths."""
    name_counts = Counter(names.values())
    clashing = [origin for origin, name in names.items() if name_counts[name] > 1]

    # Parallel corpora come as corpus.en and corpus.de.
    endings = {origin: strip_compression(origin.name).suffix.removeprefix(".") for origin in clashing}
    are_languages = all(end[:1].isalpha() and f".{end.lower()}" not in FORMAT_BY_ENDING for end in endings.values())
    by_ending = names | endings
    if options.group_by == "file" and are_languages and len(set(by_ending.values())) == len(by_ending):
        return by_ending
    return names | {origin: origin.as_posix() for origin in clashing}
