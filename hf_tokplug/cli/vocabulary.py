"""`tokplug extend` and `tokplug trim`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.cli.options import AsJson, CorpusFlags, Device, HeldOut, takes_corpus_flags
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free, save_model
from hf_tokplug.cli.specs import Revision
from hf_tokplug.core.files import check_not_source

Model = Annotated[str, typer.Argument(help="A pretrained model: a Hub name or a folder.")]
Corpus = Annotated[list[Path], typer.Argument(help="Your own text; - is standard input.")]


@takes_corpus_flags
def extend(
    model: Model,
    corpus: Corpus,
    output: OutputFolder,
    new_tokens: Annotated[int, typer.Option(metavar="N", help="How many entries to add.")] = 2000,
    keep: Annotated[
        str | None, typer.Option(metavar="ascii|FILE", help="Text whose ids must not change: all ASCII, or a corpus.")
    ] = None,
    steps: Annotated[int, typer.Option(metavar="N", help="Steps of training for the new rows.")] = 200,
    held_out: HeldOut = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the held-out texts and the batches.")] = 0,
    device: Device = "cpu",
    revision: Revision = None,
    *,
    corpus_flags: CorpusFlags,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Add entries to a pretrained model's vocabulary, so that your text takes fewer tokens, and save a stock model."""
    import hf_tokplug

    _prepare(output, model, force)
    texts = corpus_flags.read(corpus)
    kept_texts = keep if keep is None or keep == "ascii" else corpus_flags.read([Path(keep)])
    eval_texts = corpus_flags.read(held_out) if held_out else None
    run = hf_tokplug.extend_vocabulary  # without torch, this says which extra to install

    from hf_tokplug.adapting.loading import open_model

    result = run(
        *open_model(model, device, revision),
        texts,
        new_tokens=new_tokens,
        keep=kept_texts,
        steps=steps,
        seed=seed,
        eval_texts=eval_texts,
        revision=revision,
    )
    save_model(result, output, as_json)


@takes_corpus_flags
def trim(
    model: Model,
    corpus: Corpus,
    output: OutputFolder,
    vocab_size: Annotated[
        int | None, typer.Option(metavar="N", help="The most entries to keep. By default, those that the text needs.")
    ] = None,
    device: Device = "cpu",
    revision: Revision = None,
    *,
    corpus_flags: CorpusFlags,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Drop the entries of a pretrained model that your text never needs, and save a smaller stock model."""
    import hf_tokplug

    _prepare(output, model, force)
    texts = corpus_flags.read(corpus)
    run = hf_tokplug.trim_vocabulary

    from hf_tokplug.adapting.loading import open_model

    result = run(*open_model(model, device, revision), texts, vocab_size=vocab_size, revision=revision)
    save_model(result, output, as_json)


def _prepare(output: Path, model: str, force: bool) -> None:
    warnings.filterwarnings("ignore", module=__name__)  # those about the result, which the report repeats
    check_not_source(output, model, "source")
    check_free(output, force, with_model=True, is_stock=True)
