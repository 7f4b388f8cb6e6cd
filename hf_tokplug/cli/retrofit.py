"""`tokplug retrofit`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.cli.options import AsJson, CorpusFlags, Device, HeldOut, PreTokenizerSpec, takes_corpus_flags
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free, save_model
from hf_tokplug.core.files import check_not_source


@takes_corpus_flags
def retrofit(
    model: Annotated[str, typer.Argument(help="A pretrained encoder: a Hub name or a folder.")],
    corpus: Annotated[list[Path], typer.Argument(help="Unlabelled text of your domain; - is standard input.")],
    output: OutputFolder,
    num_buckets: Annotated[int, typer.Option(help="Rows of the new table.")] = 16384,
    steps: Annotated[int, typer.Option(help="Steps of distillation; 0 for least squares alone.")] = 700,
    held_out: HeldOut = None,
    seed: Annotated[int, typer.Option(help="Decides the held-out texts, the batches and the typos.")] = 0,
    device: Device = "cpu",
    pre_tokenizer: PreTokenizerSpec = None,
    *,
    revision: Annotated[
        str | None, typer.Option(metavar="NAME", help="The branch, tag or commit of a model on the Hub.")
    ] = None,
    spelling: Annotated[str, typer.Option(help="packed, or bytes for ids that any library can take.")] = "packed",
    corpus_flags: CorpusFlags,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Move a pretrained encoder onto a small trigram table that stands up to typos, and save it."""
    import hf_tokplug

    check_not_source(output, model, "teacher")
    check_free(output, force, with_model=True)
    texts = corpus_flags.read(corpus)
    eval_texts = corpus_flags.read(held_out) if held_out else None
    run = hf_tokplug.retrofit  # without torch, this says which extra to install

    from hf_tokplug.adapting.loading import open_model

    teacher, tokenizer = open_model(model, device, revision)
    warnings.filterwarnings("ignore", module=__name__)  # those about drift, which the report repeats
    result = run(
        teacher,
        tokenizer,
        texts,
        num_buckets=num_buckets,
        steps=steps,
        eval_texts=eval_texts,
        seed=seed,
        pre_tokenizer=pre_tokenizer,
        revision=revision,
        spelling=spelling,
    )
    save_model(result, output, as_json)
