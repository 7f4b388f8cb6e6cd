"""`tokplug show`."""

import gc
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from hf_tokplug.cli.options import Specs
from hf_tokplug.cli.specs import Revision, open_specs
from hf_tokplug.cli.terminal import console, plain, print_table

if TYPE_CHECKING:
    from hf_tokplug.showing.pieces import Piece, Position

_COLOURS = ("#bfdbfe", "#fde68a", "#bbf7d0")
_LOST = "strike #ffffff on #a3170d"


def show(
    text: Annotated[str | None, typer.Argument(help="The text to tokenize.")] = None,
    specs: Specs = None,
    ids: Annotated[bool, typer.Option("--ids", help="List the ids.")] = False,
    buckets: Annotated[bool, typer.Option("--buckets", help="List the buckets of a hashed tokenizer.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Serve a local page that follows your typing.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port. 0 takes a free one.")] = 0,
    revision: Revision = None,
) -> None:
    """Colour one text's tokens under several tokenizers."""
    if text is None and not serve:
        raise ValueError("Give a text to show, or pass --serve and type it in your browser.")

    from hf_tokplug.showing.columns import describe_counts, make_column
    from hf_tokplug.showing.server import PageServer
    from hf_tokplug.showing.show import write_piece
    from hf_tokplug.showing.view import open_views

    views = open_views(open_specs(specs, revision))
    if serve:
        # A keystroke makes a tuple for each token. By default the collector would walk them, and all that has been
        # imported, again and again.
        gc.freeze()
        gc.set_threshold(200_000)
        with PageServer(views, text or "", port) as server, suppress(KeyboardInterrupt):
            print(f"Open {server.url} in your browser. Ctrl-C stops the page.", flush=True)
            server.serve_forever()
        return

    output = console()
    has_colour = output.color_system is not None and not output.no_color
    for spec, view in views.items():
        _, tokenization, note = make_column(spec, view, text or "")
        assert tokenization is not None  # only a chat can be refused
        pieces = tokenization.pieces
        output.print(plain(spec, "bold") + plain(f"  {describe_counts(tokenization)}", "dim"), soft_wrap=True)
        output.print(_colour(pieces) if has_colour else "|".join(map(write_piece, pieces)), soft_wrap=True)
        if note:
            output.print(plain(note), soft_wrap=True)
        _print_numbers(tokenization.positions, ids, buckets and view.hashed_engine is not None)
        output.print()


def _colour(pieces: Sequence["Piece"]) -> Text:
    """Give neighbouring pieces different colours, and underline those that several tokens share."""
    line = Text()
    for piece, colour in zip(pieces, cycle(_COLOURS)):
        style = f"black on {colour}" if piece.positions else ""
        if len(piece.positions) > 1:
            style += " underline"
        for run in piece.split_runs():
            line.append(run.text, _LOST if run.is_lost else style)
        line.append(piece.label, style)
    return line


def _print_numbers(positions: Sequence["Position"], with_ids: bool, with_buckets: bool) -> None:
    columns = {}
    if with_ids:
        columns["ids"] = [position.ids for position in positions]
    if with_buckets:
        columns["buckets"] = [position.buckets for position in positions]
    if not columns:
        return
    tokens = [" ".join(position.tokens) for position in positions]
    cells = [[" ".join(map(str, numbers)) for numbers in column] for column in columns.values()]
    print_table(["tokens", *columns], zip(tokens, *cells, strict=True), text_columns=3)
