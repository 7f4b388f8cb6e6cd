"""`tokplug export`."""

from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.cli.specs import Revision
from hf_tokplug.core.display import visible
from hf_tokplug.core.files import check_writable
from hf_tokplug.serialization.folder import PLAIN_FILE


def export(
    spec: Annotated[str, typer.Argument(help="A saved tokenizer's folder, or any other spec.")],
    file: Annotated[Path, typer.Argument(help="The tokenizer.json to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    revision: Revision = None,
    check_on: Annotated[
        list[Path] | None,
        typer.Option(metavar="CORPUS", help="Refuse unless each text of this corpus keeps its ids. Repeatable."),
    ] = None,
    allow_rare_differences: Annotated[
        bool, typer.Option("--allow-rare-differences", help="Export a SentencePiece model although rare texts differ.")
    ] = False,
) -> None:
    """Write a plain tokenizer.json that gives the same ids without Python, or say why none can."""
    from hf_tokplug import SubwordTokenizer, load_tokenizer, read_corpus

    check_writable(file, sources=[spec, Path(spec, PLAIN_FILE), *(check_on or ())])
    if file.exists() and not force:
        raise FileExistsError(f"{file} exists. Pass --force to replace it.")
    texts = read_corpus(check_on).texts() if check_on else ()
    tokenizer = load_tokenizer(spec, revision=revision)
    if not isinstance(tokenizer, SubwordTokenizer):
        kind = type(tokenizer).__name__
        raise ValueError(f"A tokenizer.json holds a vocabulary and its rules, which a {kind} lacks.")
    tokenizer.export(file, check_on=texts, allow_rare_differences=allow_rare_differences)
    print(visible(f"Wrote {file}"))
