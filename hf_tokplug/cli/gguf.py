"""`tokplug gguf`."""

from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.core.display import visible


def gguf(
    folder: Annotated[Path, typer.Argument(help="What extend, trim or transplant has saved.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The GGUF file to write.")],
    llama_cpp: Annotated[Path, typer.Option(metavar="FOLDER", help="A checkout of llama.cpp, whose converter is run.")],
    like: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A tokenizer that llama.cpp knows and that splits alike; usually the source's."
        ),
    ] = None,
    outtype: Annotated[str, typer.Option(metavar="NAME", help="f32, f16, bf16, q8_0 or auto.")] = "auto",
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Convert an extended, trimmed or transplanted model to GGUF, for llama.cpp and Ollama."""
    from hf_tokplug.adapting.gguf import convert_to_gguf

    if output.exists() and not force:
        raise FileExistsError(f"{output} already exists. Pass --force to replace it.")
    convert_to_gguf(folder, output, llama_cpp, like, outtype)
    print(visible(f"Saved the model to {output}"))
