"""`tokplug show`."""

from itertools import cycle
from typing import Annotated, Any

import typer
from rich.text import Text

from hf_tokplug.cli.options import Specs
from hf_tokplug.cli.terminal import console, plain, print_table

_COLOURS = ("#bfdbfe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe")


def show(
    text: Annotated[str, typer.Argument(help="The text to split.")],
    specs: Specs = None,
    ids: Annotated[bool, typer.Option("--ids", help="List each position's ids.")] = False,
    buckets: Annotated[bool, typer.Option("--buckets", help="List the table rows that a hashed model reads.")] = False,
) -> None:
    """Colour one text's tokens under several tokenizers."""
    from hf_tokplug.comparison.positions import buckets_of, split_into_positions
    from hf_tokplug.hf.specs import BUILT_IN, load_tokenizer

    tokenizers = {spec: load_tokenizer(spec) for spec in specs or BUILT_IN}
    output = console()
    has_colour = output.color_system is not None and not output.no_color
    for spec, tokenizer in tokenizers.items():
        positions = split_into_positions(tokenizer, text)
        id_count = sum(len(position.ids) for position in positions)
        output.print(
            plain(spec, "bold") + plain(f"  {len(positions)} positions, {id_count} ids", "dim"), soft_wrap=True
        )
        output.print(_coloured(list(map(_shown, positions)), has_colour))
        columns: dict[str, Any] = {"ids": [position.ids for position in positions]} if ids else {}
        if buckets and (rows := buckets_of(tokenizer, positions)) is not None:
            columns["buckets"] = rows
        if columns:
            cells = [[" ".join(map(str, numbers)) for numbers in column] for column in columns.values()]
            tokens = [" ".join(position.tokens) for position in positions]
            print_table(["tokens", *columns], zip(tokens, *cells, strict=True), text_columns=3)
        output.print()


def _shown(position: Any) -> str:
    """What the model gets of the text: of an unknown token, only that it is one."""
    space = position.text[: len(position.text) - len(position.text.lstrip())]
    return space + position.tokens[0] if position.is_unknown else position.text


def _coloured(pieces: list[str], has_colour: bool) -> Text:
    styled = [plain(piece, f"black on {colour}") for piece, colour in zip(pieces, cycle(_COLOURS))]
    return Text("" if has_colour else "|").join(styled)
