"""The `tokplug` command: arguments and printing only. A command imports its work when it runs, so help is instant."""

import os
import sys
import warnings

import typer

from hf_tokplug.cli.audit import audit
from hf_tokplug.cli.collisions import collisions
from hf_tokplug.cli.compare import compare
from hf_tokplug.cli.export import export
from hf_tokplug.cli.gguf import gguf
from hf_tokplug.cli.retrofit import retrofit
from hf_tokplug.cli.show import show
from hf_tokplug.cli.train import train
from hf_tokplug.cli.vocabulary import extend, transplant, trim
from hf_tokplug.cli.wrap import wrap
from hf_tokplug.core.display import visible

app = typer.Typer(
    help="Plug-in tokenizers for Hugging Face transformers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (compare, collisions, show, audit, train, wrap, export, extend, trim, transplant, retrofit, gguf):
    app.command()(command)


def main() -> None:
    """Run the command. A warning gets one line on standard error, and a mistake gets one and the exit code 1."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # "PyTorch was not found"
    warnings.showwarning = _show_warning
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # also when Windows redirects it
    try:
        app()
    except (ValueError, TypeError, OSError, ImportError) as error:
        sys.exit(_one_line(error))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(_one_line(f"warning: {message}"), file=sys.stderr)


def _one_line(message: Exception | str) -> str:
    return f"tokplug: {visible(str(message))}"
