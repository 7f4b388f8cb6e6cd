"""The folder that a command saves to."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_tokplug.cli.terminal import console, plain
from hf_tokplug.core.display import visible
from hf_tokplug.core.files import OTHER_VOCABULARY_FILES

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

    from hf_tokplug.adapting.retrofitting.retrofit import Retrofitted
    from hf_tokplug.adapting.stock.result import Adapted

OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to save it.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what the folder holds from an earlier save.")]

# The files that a save overwrites or deletes, as patterns. The first is the one that every such folder has.
_TOKENIZER_FILES = (
    "tokenizer_config.json",
    "chat_template.jinja",
    "additional_chat_templates/*.jinja",
    "tokenization_tokplug.py",
    "pre_tokenizer.json",
    "lexicon.json",
    "subwords.json",
    "subwords_longest_match.json",
    "subwords.spm",
    "word_counts.json",
)
_STOCK_FILES = ("tokenizer.json", *OTHER_VOCABULARY_FILES, "generation_config.json", "vocabulary_report.json")
_MODEL_FILES = (
    "config.json",
    "model.safetensors",
    "model*-of-*",
    "modeling_tokplug.py",
    "retrofit_report.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "[0-9]*_*/config.json",  # a sentence-transformers module, such as 1_Pooling
)


def check_free(folder: Path, force: bool, with_model: bool = False, is_stock: bool = False) -> None:
    """Refuse now a save that would fail, or lose a file, once the work is done. Nothing is left on the disk.

    Args:
        folder: Where the command will save. It need not exist yet.
        force: Whether files in it may be replaced.
        with_model: Whether a model is saved beside the tokenizer.
        is_stock: Whether the tokenizer is a stock one.

    Raises:
        FileExistsError: If saving would overwrite or delete a file, and `force` is not set.
        OSError: If the folder cannot be made or written.
    """
    _check_writable(folder)
    if not force:
        _refuse_replacing(folder, _TOKENIZER_FILES, "a tokenizer")
        if with_model:
            _refuse_replacing(folder, _MODEL_FILES, "a model")
        if is_stock:
            _refuse_replacing(folder, _STOCK_FILES, "a stock tokenizer")


def _check_writable(folder: Path) -> None:
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, not a folder.")
    upwards = (folder, *folder.absolute().parents)
    nearest = next(path for path in upwards if path.exists() or path.is_symlink())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise OSError(f"Cannot save to {folder}: {error.strerror} ({nearest}).") from error


def _refuse_replacing(folder: Path, patterns: Sequence[str], what: str) -> None:
    names = [path.relative_to(folder).as_posix() for pattern in patterns for path in sorted(folder.glob(pattern))]
    if patterns[0] in names:
        raise FileExistsError(f"{folder} already holds {what}. Pass --force to replace it.")
    if names:
        raise FileExistsError(
            f"Saving {what} to {folder} could overwrite or delete its {', '.join(names):.200}. "
            "Pass --force to allow that."
        )


def save_tokenizer(tokenizer: "PreTrainedTokenizerBase", folder: Path) -> None:
    """Save it, and say so."""
    tokenizer.save_pretrained(folder)
    print(visible(f"Saved a tokenizer of {len(tokenizer):,} entries to {folder}"))


def save_model(result: "Adapted | Retrofitted", folder: Path, as_json: bool) -> None:
    """Save it, and print its report."""
    result.save_pretrained(folder)
    print(result.report.to_json() if as_json else result.report)
    console(stderr=True).print(plain(f"Saved the model to {folder}"), soft_wrap=True)
