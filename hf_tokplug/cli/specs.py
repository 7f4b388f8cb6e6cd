"""Opening the tokenizers that a command names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from transformers.tokenization_utils_base import PreTrainedTokenizerBase

Revision = Annotated[
    str | None, typer.Option(metavar="NAME", help="The branch, tag or commit of the tokenizers that are on the Hub.")
]


def open_specs(specs: Sequence[str] | None, revision: str | None) -> dict[str, "PreTrainedTokenizerBase"]:
    """Each tokenizer under its spec. Without any, the built-in ones."""
    from hf_tokplug.hf.specs import BUILT_IN, load_tokenizer
    from hf_tokplug.showing.view import name_by_spec

    return {name: load_tokenizer(name, revision=revision) for name in name_by_spec(specs or list(BUILT_IN))}
