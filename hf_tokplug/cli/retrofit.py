"""`tokplug retrofit`."""

import tempfile
import warnings
from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.cli.options import CorpusFlags, PreTokenizerSpec, takes_corpus_flags
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free
from hf_tokplug.cli.terminal import console, plain


@takes_corpus_flags
def retrofit(
    model: Annotated[str, typer.Argument(help="A pretrained encoder: a Hub name or a folder.")],
    corpus: Annotated[list[Path], typer.Argument(help="Unlabelled text of your domain; - is standard input.")],
    output: OutputFolder,
    num_buckets: Annotated[int, typer.Option(help="Rows of the new table.")] = 16384,
    steps: Annotated[int, typer.Option(help="Steps of distillation; 0 for least squares alone.")] = 700,
    held_out: Annotated[
        list[Path] | None, typer.Option("--eval", metavar="FILE", help="Text for the report. Repeatable.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the held-out texts, the batches and the typos.")] = 0,
    device: Annotated[str, typer.Option(metavar="NAME", help="A torch device, such as cuda.")] = "cpu",
    pre_tokenizer: PreTokenizerSpec = None,
    *,
    corpus_flags: CorpusFlags,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    force: Force = False,
) -> None:
    """Move a pretrained encoder onto a small trigram table that stands up to typos, and save it."""
    import hf_tokplug

    _check_output(output, Path(model), force)
    texts = corpus_flags.read(corpus)
    eval_texts = corpus_flags.read(held_out) if held_out else None
    run = hf_tokplug.retrofit  # without torch, this says which extra to install

    from hf_tokplug.adapting.retrofitting.loading import open_teacher

    teacher, tokenizer = open_teacher(model, device)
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
    )
    result.save_pretrained(output)
    print(result.report.to_json() if as_json else result.report)
    console(stderr=True).print(plain(f"Saved the model to {output}"), soft_wrap=True)


def _check_output(folder: Path, teacher: Path, force: bool) -> None:
    """Refuse now what would otherwise fail after minutes of training. Nothing is left on the disk."""
    if folder.exists() and teacher.exists() and folder.samefile(teacher):
        raise FileExistsError(f"{folder} is the teacher's own folder. Choose another.")
    check_free(folder, force)
    if (folder / "config.json").exists() and not force:
        raise FileExistsError(f"{folder} already holds a model. Pass --force to replace it.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists() or path.is_symlink())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise OSError(f"Cannot save to {folder}: {error.strerror} ({nearest}).") from error
