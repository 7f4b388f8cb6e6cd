"""`show`: one text's tokens under several tokenizers, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike

from hf_tokplug.core.display import short_names, visible
from hf_tokplug.hf.sources.dispatch import Source
from hf_tokplug.hf.specs import BUILT_IN
from hf_tokplug.showing.columns import Chat, Column, describe_counts, make_column
from hf_tokplug.showing.pieces import Piece
from hf_tokplug.showing.view import TokenizerView

_MOST_PIECES_WITH_IDS_OPEN = 30


@dataclass(frozen=True, repr=False)
class Drawing:
    """What `show` returns. A notebook draws it in colour, and `print` gives it as plain text."""

    _columns: list[Column]

    def __repr__(self) -> str:
        lines = []
        for name, tokenization, note in self._columns:
            if tokenization is None:
                lines.append(visible(name))
            else:
                lines.append(f"{visible(name)}  {describe_counts(tokenization)}")
                lines.append("|".join(map(write_piece, tokenization.pieces)))
            if note:
                lines.append(visible(note))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        tokenizations = [column.tokenization for column in self._columns if column.tokenization is not None]
        is_short = all(len(one.pieces) <= _MOST_PIECES_WITH_IDS_OPEN for one in tokenizations)
        sections = "".join(
            f"<section><header>{column.draw_header()}</header>"
            f'<div class="tokplug-pieces">{"".join(column.draw_paragraphs())}</div></section>'
            for column in self._columns
        )
        # Without these two classes, Jupyter would typeset the text between two dollar signs as mathematics.
        return (
            f'<style>{read_style()}</style><div class="tex2jax_ignore mathjax_ignore">'
            f'<label><input type="checkbox" name="ids"{" checked" if is_short else ""}> Show ids</label>'
            f'<div class="tokplug-columns">{sections}</div></div>'
        )


def show(text: str | Chat, *tokenizers: Source | Mapping[str, Source]) -> Drawing:
    """Draw a text's tokens under each tokenizer.

    Args:
        text: A text, or a chat: a list of {"role": ..., "content": ...}, which each tokenizer's template renders.
        *tokenizers: Specs, loaded tokenizers, or {name: tokenizer or spec}. By default the built-in ones.

    Returns:
        The drawing: coloured tokens with their ids and counts, lost text struck out, and a hashed word's buckets.

    Raises:
        FileNotFoundError: A path names nothing.
        TypeError: The text is neither a string nor a chat.
        ValueError: A spec names no tokenizer.

    Examples:
        >>> show("A café", "trigram", "bytes")
        trigram  2 tokens
        A| café
        bytes  7 tokens
        A| |c|a|f|é(×2)
    """
    if not isinstance(text, str) and not _is_chat(text):
        raise TypeError("Give one text as a string, or a chat as a list of {'role': ..., 'content': ...}.")
    names: list[str] = []
    sources: list[Source] = []
    for one in tokenizers or BUILT_IN:
        named = one if isinstance(one, Mapping) else {_name_tokenizer(one): one}
        names += map(str, named)
        sources += named.values()
    views = map(TokenizerView, sources)
    return Drawing([make_column(name, view, text) for name, view in zip(short_names(names), views, strict=True)])


def read_style() -> str:
    """Read the style sheets of a drawing."""
    return "".join(files(__package__).joinpath(name).read_text("utf-8") for name in ("pieces.css", "drawing.css"))


def write_piece(piece: Piece) -> str:
    """Write a piece without colour. `[-this-]` is lost, and `é(×2)` is shared by two tokens."""
    text = "".join(f"[-{run.text}-]" if run.is_lost else run.text for run in piece.split_runs()) + piece.label
    return f"{text}(×{len(piece.positions)})" if len(piece.positions) > 1 else text


def _is_chat(value: object) -> bool:
    is_list = isinstance(value, Sequence) and len(value) > 0
    return is_list and all(isinstance(message, Mapping) and "role" in message for message in value)  # type: ignore[attr-defined]


def _name_tokenizer(source: Source) -> str:
    if isinstance(source, str | PathLike):
        return str(source)
    return getattr(source, "name_or_path", "") or type(source).__name__
