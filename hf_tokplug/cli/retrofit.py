"""`tokplug retrofit`."""

from functools import partial
from typing import Annotated

import typer

from hf_tokplug.cli.adapting import AcceptLoss, Corpus, Revision, Seed, run_and_save
from hf_tokplug.cli.options import AsJson, CorpusFlags, Device, HeldOut, PreTokenizerSpec, takes_corpus_flags
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free


@takes_corpus_flags
def retrofit(
    model: Annotated[str, typer.Argument(help="A pretrained encoder: a Hub name or a folder.")],
    corpus: Corpus,
    output: OutputFolder,
    num_buckets: Annotated[int, typer.Option(help="Rows of the new embedding matrix.")] = 16384,
    steps: Annotated[int, typer.Option(help="Steps of distillation; 0 for least squares alone.")] = 700,
    held_out: HeldOut = None,
    seed: Seed = 0,
    device: Device = "cpu",
    pre_tokenizer: PreTokenizerSpec = None,
    *,
    revision: Revision = None,
    spelling: Annotated[str, typer.Option(help="packed, or bytes for ids that any library can take.")] = "packed",
    corpus_flags: CorpusFlags,
    as_json: AsJson = False,
    accept_loss: AcceptLoss = False,
    force: Force = False,
) -> None:
    """Move a pretrained encoder onto small trigram embeddings that stand up to typos, and save it."""
    import hf_tokplug

    check_free(output, force, with_model=True, sources=[model])
    texts = corpus_flags.read(corpus)
    eval_texts = corpus_flags.read(held_out) if held_out else None
    run = hf_tokplug.retrofit  # without torch, this says which extra to install

    from hf_tokplug.adapting.loading import open_model

    adapt = partial(
        run,
        *open_model(model, device, revision),
        texts,
        num_buckets=num_buckets,
        steps=steps,
        eval_texts=eval_texts,
        seed=seed,
        pre_tokenizer=pre_tokenizer,
        revision=revision,
        spelling=spelling,
    )
    run_and_save(adapt, output, as_json, accept_loss)
