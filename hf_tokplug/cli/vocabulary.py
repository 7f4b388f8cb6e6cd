"""`tokplug extend`, `tokplug trim` and `tokplug transplant`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.cli.adapting import AcceptLoss, Corpus, Model, Revision, Seed, run_and_save
from hf_tokplug.cli.options import AsJson, CorpusFlags, Device, HeldOut, takes_corpus_flags
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free

Steps = Annotated[int, typer.Option(metavar="N", help="Steps of distillation; 0 for mean rows alone.")]
KeepTied = Annotated[
    bool, typer.Option("--keep-tied", help="Keep tied embeddings tied. The model is smaller, and writes worse.")
]


@takes_corpus_flags
def extend(
    model: Model,
    corpus: Corpus,
    output: OutputFolder,
    new_tokens: Annotated[int, typer.Option(metavar="N", help="How many tokens to add.")] = 2000,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="ascii|FILE", help="Text whose ids must not change: all ASCII, or a corpus. Repeatable."),
    ] = None,
    min_texts: Annotated[int, typer.Option(metavar="N", help="How many distinct texts must hold a new token.")] = 3,
    steps: Steps = 600,
    keep_tied: KeepTied = False,
    held_out: HeldOut = None,
    seed: Seed = 0,
    device: Device = "cpu",
    revision: Revision = None,
    *,
    corpus_flags: CorpusFlags,
    as_json: AsJson = False,
    accept_loss: AcceptLoss = False,
    force: Force = False,
) -> None:
    """Add tokens to a pretrained model's vocabulary, so that your text takes fewer, and save a stock model."""
    import hf_tokplug

    check_free(output, force, with_model=True, sources=[model])
    texts = corpus_flags.read(corpus)
    kept = [item if item == "ascii" else corpus_flags.read([Path(item)]) for item in keep or ()]
    eval_texts = corpus_flags.read(held_out) if held_out else None
    run = hf_tokplug.extend_vocabulary  # without torch, this says which extra to install

    from hf_tokplug.adapting.loading import open_model

    adapt = partial(
        run,
        *open_model(model, device, revision),
        texts,
        new_tokens=new_tokens,
        keep=kept or None,
        min_texts=min_texts,
        steps=steps,
        untie=not keep_tied,
        seed=seed,
        eval_texts=eval_texts,
        revision=revision,
    )
    run_and_save(adapt, output, as_json, accept_loss)


@takes_corpus_flags
def trim(
    model: Model,
    corpus: Corpus,
    output: OutputFolder,
    vocab_size: Annotated[
        int | None, typer.Option(metavar="N", help="The most tokens to keep. By default, those that the text needs.")
    ] = None,
    held_out: HeldOut = None,
    device: Device = "cpu",
    revision: Revision = None,
    *,
    corpus_flags: CorpusFlags,
    as_json: AsJson = False,
    accept_loss: AcceptLoss = False,
    force: Force = False,
) -> None:
    """Drop the tokens of a pretrained model that your text never needs, and save a smaller stock model."""
    import hf_tokplug

    check_free(output, force, with_model=True, sources=[model])
    texts = corpus_flags.read(corpus)
    eval_texts = corpus_flags.read(held_out) if held_out else None
    run = hf_tokplug.trim_vocabulary

    from hf_tokplug.adapting.loading import open_model

    source = open_model(model, device, revision)
    adapt = partial(run, *source, texts, vocab_size=vocab_size, eval_texts=eval_texts, revision=revision)
    run_and_save(adapt, output, as_json, accept_loss)


@takes_corpus_flags
def transplant(
    model: Model,
    tokenizer: Annotated[str, typer.Argument(help="The new tokenizer: a Hub name, a folder or a vocabulary file.")],
    corpus: Corpus,
    output: OutputFolder,
    steps: Steps = 600,
    keep_tied: KeepTied = False,
    held_out: HeldOut = None,
    seed: Seed = 0,
    device: Device = "cpu",
    revision: Revision = None,
    *,
    corpus_flags: CorpusFlags,
    as_json: AsJson = False,
    accept_loss: AcceptLoss = False,
    force: Force = False,
) -> None:
    """Move a pretrained model onto another subword tokenizer, and save a stock model."""
    import hf_tokplug

    check_free(output, force, with_model=True, sources=[model, tokenizer])
    texts = corpus_flags.read(corpus)
    eval_texts = corpus_flags.read(held_out) if held_out else None
    run = hf_tokplug.transplant_vocabulary

    from hf_tokplug.adapting.loading import open_model, open_new_tokenizer

    new_tokenizer = open_new_tokenizer(tokenizer)
    adapt = partial(
        run,
        *open_model(model, device, revision),
        new_tokenizer,
        texts,
        steps=steps,
        untie=not keep_tied,
        seed=seed,
        eval_texts=eval_texts,
        revision=revision,
    )
    run_and_save(adapt, output, as_json, accept_loss)
