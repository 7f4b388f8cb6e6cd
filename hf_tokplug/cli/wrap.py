"""`tokplug wrap`."""

from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.cli.options import CorpusFlags, PreTokenizerSpec, takes_corpus_flags
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free, save_tokenizer
from hf_tokplug.cli.specs import Revision
from hf_tokplug.core.rare_strings import MIN_TEXTS


@takes_corpus_flags
def wrap(
    source: Annotated[str, typer.Argument(help="A Hub name, a folder, or a vocabulary file.")],
    output: OutputFolder,
    pre_tokenizer: PreTokenizerSpec = None,
    force: Force = False,
    revision: Revision = None,
    mend_typos: Annotated[bool, typer.Option("--mend-typos", help="Correct English spelling first.")] = False,
    corpus: Annotated[
        list[Path] | None,
        typer.Option("--corpus", metavar="FILE", help="Text like yours, whose words --mend-typos learns. Repeatable."),
    ] = None,
    min_texts: Annotated[
        int, typer.Option(metavar="N", help="How many distinct texts of --corpus must hold a word for it to be saved.")
    ] = MIN_TEXTS,
    *,
    corpus_flags: CorpusFlags,
) -> None:
    """Put a pre-tokenizer or a spelling corrector in front of a subword model, and save them for AutoTokenizer."""
    from hf_tokplug import SubwordTokenizer

    check_free(output, force, sources=[source, *filter(Path.is_file, corpus or ())])
    if corpus and not mend_typos:
        raise ValueError("--corpus gives --mend-typos its words, so it needs that flag too.")
    options = {}
    if mend_typos:  # without the flag, a source that corrects spelling goes on doing so
        options["mend_typos"] = corpus_flags.read(corpus) if corpus else True
    tokenizer = SubwordTokenizer.wrap(source, pre_tokenizer, revision=revision, min_texts=min_texts, **options)
    save_tokenizer(tokenizer, output)
