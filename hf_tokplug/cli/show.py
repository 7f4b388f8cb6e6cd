"""`tokplug show`."""

from difflib import SequenceMatcher
from itertools import cycle
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from hf_tokplug.cli.options import Specs
from hf_tokplug.cli.specs import Revision, open_specs
from hf_tokplug.cli.terminal import console, plain, print_table
from hf_tokplug.comparison.metrics.definitions import LOSS_MARK
from hf_tokplug.core.display import visible_alone

if TYPE_CHECKING:
    from hf_tokplug.comparison.positions import Position, Reading

_COLOURS = ("#bfdbfe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe")


def show(
    text: Annotated[str, typer.Argument(help="The text to split.")],
    specs: Specs = None,
    ids: Annotated[bool, typer.Option("--ids", help="List each position's ids.")] = False,
    buckets: Annotated[bool, typer.Option("--buckets", help="List the table rows that a hashed model reads.")] = False,
    revision: Revision = None,
) -> None:
    """Colour one text's tokens under several tokenizers."""
    from hf_tokplug.comparison.positions import read_text
    from hf_tokplug.comparison.subject import Subject

    output = console()
    has_colour = output.color_system is not None and not output.no_color
    for spec, tokenizer in open_specs(specs, revision).items():
        reading = read_text(Subject(tokenizer), text)
        id_count = sum(len(position.ids) for position in reading.positions)
        sizes = f"  {len(reading.positions)} positions, {id_count} ids"
        output.print(plain(spec, "bold") + plain(sizes, "dim"), soft_wrap=True)
        output.print(_coloured(list(map(_shown, reading.positions)), has_colour))
        if getattr(tokenizer, "mend_typos", False):
            output.print(plain(f"Mended: {_changes(text, tokenizer.mend(text)) or 'nothing'}"), soft_wrap=True)
        if reading.lost:
            output.print(plain(f"{LOSS_MARK} Lost: {' '.join(map(visible_alone, reading.lost))}", "red"))
        _print_numbers(reading, ids, buckets)
        output.print()


def _changes(text: str, mended: str) -> str:
    old = text.split()
    new = mended.split()
    changes = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal":
            changes.append(f"{' '.join(old[start:end])} → {' '.join(new[new_start:new_end])}")
    return ", ".join(changes)


def _shown(position: "Position") -> str:
    """What the model gets of the text: of an unknown token, only that it is one."""
    if not position.is_unknown:
        return position.text
    space = position.text.removesuffix(position.text.lstrip())
    return space + position.tokens[0]


def _coloured(pieces: list[str], has_colour: bool) -> Text:
    styled = [plain(piece, f"black on {colour}") for piece, colour in zip(pieces, cycle(_COLOURS))]
    return Text("" if has_colour else "|").join(styled)


def _print_numbers(reading: "Reading", with_ids: bool, with_buckets: bool) -> None:
    columns = {}
    if with_ids:
        columns["ids"] = [position.ids for position in reading.positions]
    if with_buckets and reading.buckets is not None:
        columns["buckets"] = reading.buckets
    if not columns:
        return
    tokens = [" ".join(position.tokens) for position in reading.positions]
    cells = [[" ".join(map(str, numbers)) for numbers in column] for column in columns.values()]
    print_table(["tokens", *columns], zip(tokens, *cells, strict=True), text_columns=3)
