"""The options that the recipes share, and one line in place of a traceback for bad input."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

OUTPUTS = ("json", "plot")


def positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number


def output_file(text: str) -> Path:
    """Checked now, so that a mistyped folder does not cost the training run."""
    if (path := Path(text)).is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"cannot write {text}: it must be a file in a folder that exists")
    return path


def plot_file(text: str) -> Path:
    if Path(text).suffix not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError(f"{text} must end in .png, .svg or .pdf")
    return output_file(text)


def recipe_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("-t", "--tokenizer", dest="specs", metavar="SPEC", nargs="+", action="extend", help="the tokenizers to compare")
    add("--seeds", type=positive(int), default=3, metavar="N", help="runs for each tokenizer (default: 3)")
    add("--json", type=output_file, metavar="FILE", help="write the results here")
    add("--plot", type=plot_file, metavar="FILE", help="draw them here (default: beside the JSON, as .png)")
    add("--quick", action="store_true", help="train only briefly, to see that everything runs")
    return parser


def add_training_options(parser: argparse.ArgumentParser, *, epochs: int, learning_rates: list[float]) -> None:
    add = parser.add_argument
    add("--epochs", type=positive(int), default=epochs, metavar="N", help="default: %(default)s")
    add(
        "--learning-rates",
        type=positive(float),
        nargs="+",
        default=learning_rates,
        metavar="RATE",
        help="each tokenizer takes its best on the development split (default: %(default)s)",
    )
    add("--scaling", choices=["sum", "sqrt", "mean"], help="how a trigram bag is scaled (default: the package's)")
    add("--table-width", type=positive(int), metavar="N", help="narrow a hashed embedding matrix, and project it")


def plot_path(options: argparse.Namespace) -> Path | None:
    return options.plot or (options.json and options.json.with_name(f"{options.json.stem}.png"))


def check_outputs(options: argparse.Namespace) -> None:
    """The results must not replace the data, nor the plot the JSON."""
    inputs = {name: path for name, path in vars(options).items() if isinstance(path, Path) and name not in OUTPUTS}
    taken = {path.resolve(): name for name, path in inputs.items()}
    for name, path in zip(OUTPUTS, (options.json, plot_path(options)), strict=True):
        if path and (other := taken.setdefault(path.resolve(), name)) != name:
            raise ValueError(f"--{name} would overwrite {path}, the file of --{other}. Give it another name.")


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
