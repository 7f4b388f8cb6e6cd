"""What the commands that adapt a pretrained model share: their arguments, and the rule on when to save."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_tokplug.cli.terminal import console, plain

if TYPE_CHECKING:
    from hf_tokplug.adapting.result import Adapted

Model = Annotated[str, typer.Argument(help="A pretrained model: a Hub name or a folder.")]
Corpus = Annotated[list[Path], typer.Argument(help="Your own text, unlabelled; - is standard input.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Decides the held-out texts and the batches.")]
Revision = Annotated[str | None, typer.Option(metavar="NAME", help="The branch, tag or commit of a model on the Hub.")]
AcceptLoss = Annotated[bool, typer.Option("--accept-loss", help="Save the result even if its verdict is a failure.")]


def run_and_save(adapt: Callable[[], "Adapted"], output: Path, as_json: bool, accept_loss: bool) -> None:
    """Do the work and print its report. A result that has not passed is saved only if the user accepts that."""
    from hf_tokplug.adapting.report import AdaptationWarning

    with warnings.catch_warnings(action="ignore", category=AdaptationWarning):
        result = adapt()
    print(result.report.to_json() if as_json else result.report)
    verdict = result.report["verdict"]
    if not verdict["passed"] and not accept_loss:
        raise ValueError(f"Nothing was saved. {' '.join(verdict['reasons'])} To save it anyway, pass --accept-loss.")
    result.save_pretrained(output, accept_loss=accept_loss)
    console(stderr=True).print(plain(f"Saved the model to {output}"), soft_wrap=True)
