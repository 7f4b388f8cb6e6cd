"""`tokplug wrap`."""

from typing import Annotated

import typer

from hf_tokplug.cli.options import PreTokenizerSpec
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free, save_tokenizer
from hf_tokplug.cli.specs import Revision


def wrap(
    source: Annotated[str, typer.Argument(help="A Hub name, a folder, or a vocabulary file.")],
    output: OutputFolder,
    pre_tokenizer: PreTokenizerSpec = None,
    force: Force = False,
    revision: Revision = None,
) -> None:
    """Put a pre-tokenizer in front of an existing subword model, and save both for AutoTokenizer."""
    from hf_tokplug import SubwordTokenizer

    check_free(output, force)
    tokenizer = SubwordTokenizer.wrap(source, pre_tokenizer, revision=revision)
    save_tokenizer(tokenizer, output)
