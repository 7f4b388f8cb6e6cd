"""The folder that a command saves to."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_tokplug.core.display import visible
from hf_tokplug.core.files import OTHER_VOCABULARY_FILES, StrPath, refuse_overwriting
from hf_tokplug.serialization.folder import CONFIG_FILE, OWN_FILES
from hf_tokplug.serialization.old_files import find_checkpoint_files, find_tokenizer_files

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to save it.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what the folder holds from an earlier save.")]

_COPIED_FROM_A_SOURCE = (*OTHER_VOCABULARY_FILES, "README.md", "LICENSE*", "NOTICE*")


def check_free(folder: Path, force: bool, with_model: bool = False, sources: Iterable[StrPath] = ()) -> None:
    """Refuse now a save that would fail, or lose a file, once the work is done. Nothing is left on the disk.

    Args:
        folder: Where the command will save. It need not exist yet.
        force: Whether files in it may be replaced.
        with_model: Whether a model is saved beside the tokenizer.
        sources: The folders and files that the command reads, which not even `force` replaces.

    Raises:
        FileExistsError: If saving would overwrite or delete a source, or any file without `force`.
        OSError: If the folder cannot be made or written.
    """
    _check_writable(folder)
    at_risk = find_checkpoint_files(folder) if with_model else find_tokenizer_files(folder)
    new_files = (*OWN_FILES, *(_COPIED_FROM_A_SOURCE if with_model else ()))
    at_risk += [path for pattern in new_files for path in folder.glob(pattern)]
    refuse_overwriting([folder, *at_risk], sources)
    if force or not at_risk:
        return
    names = sorted({path.relative_to(folder).as_posix() for path in at_risk})
    if CONFIG_FILE in names or "config.json" in names:
        held = "a tokenizer" if CONFIG_FILE in names else "a model"
        raise FileExistsError(f"{folder} already holds {held}. Pass --force to replace it.")
    raise FileExistsError(
        f"Saving to {folder} could overwrite or delete its {', '.join(names):.200}. Pass --force to allow that."
    )


def _check_writable(folder: Path) -> None:
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, not a folder.")
    upwards = (folder, *folder.absolute().parents)
    nearest = next(path for path in upwards if path.exists() or path.is_symlink())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise OSError(f"Cannot save to {folder}: {error.strerror} ({nearest}).") from error


def save_tokenizer(tokenizer: "PreTrainedTokenizerBase", folder: Path) -> None:
    """Save the tokenizer, and print its size and folder."""
    tokenizer.save_pretrained(folder)
    print(visible(f"Saved a tokenizer of {len(tokenizer):,} tokens to {folder}"))
