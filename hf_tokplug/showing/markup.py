"""Pieces as HTML, which `pieces.css` styles. All of the user's text is escaped here."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import repeat

import regex

from hf_tokplug.core.display import visible
from hf_tokplug.showing.pieces import Piece

# A paragraph of more pieces is drawn as several, so that a browser lays out only those that change and are in view.
_PARAGRAPH_PIECES = 250
_LONG_PARAGRAPH = 150  # characters

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")

# WebKit shapes each element's text alone, so Arabic letters would not join across two pieces. A zero-width joiner on
# each side of such a cut keeps their forms. The pattern finds a cut between a letter that can join the next one and a
# letter that can join the previous one, with only marks in between.
_CUT_BETWEEN_JOINING_LETTERS = regex.compile(
    r"</span>(?<=[\p{jt=D}\p{jt=L}\p{jt=C}]\p{jt=T}*</span>)<span[^>]*>(?=[\p{jt=D}\p{jt=R}\p{jt=C}])"
)


def draw_paragraphs(pieces: Sequence[Piece], with_ids: bool) -> list[str]:
    """Draw each paragraph of a text. `with_ids` gives each piece a title that lists its tokens, ids and buckets.

    >>> draw_paragraphs([Piece("<b>", (), ())], with_ids=False)
    ['<p dir="ltr"><span class="gap">&lt;b&gt;</span></p>']
    """
    paragraphs = []
    for paragraph in _split_paragraphs(pieces):
        text = "".join([piece.text for piece in paragraph])
        spans = "".join(map(_draw_piece, paragraph, repeat(with_ids)))
        if not text.isascii():
            spans = _CUT_BETWEEN_JOINING_LETTERS.sub(r"&zwj;\g<0>&zwj;", spans)
        size = ' class="long"' if len(text) > _LONG_PARAGRAPH else ""  # for a page to guess its height
        paragraphs.append(f'<p dir="{find_direction(text)}"{size}>{spans}</p>')
    return paragraphs


def find_direction(text: str) -> str:
    """Find the direction in which most words run. A browser would go by the first letter alone.

    >>> find_direction("iPhone الجديد رائع"), find_direction("שלום means peace")
    ('rtl', 'ltr')
    """
    if not _RIGHT_TO_LEFT.search(text):
        return "ltr"
    words = text.split()
    right_to_left = sum(1 for word in words if _RIGHT_TO_LEFT.search(word))
    left_to_right = sum(1 for word in words if _LEFT_TO_RIGHT.search(word))
    if right_to_left == left_to_right:
        return "auto"
    return "rtl" if right_to_left > left_to_right else "ltr"


def _split_paragraphs(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    """End a paragraph at a line break. End a long one before a space, and one twice as long anywhere."""
    start = 0
    has_ended = False
    for index, (text, _, _) in enumerate(pieces):
        # SentencePiece reads a line break as a space, which is then the start of the next line's first token.
        starts_line = "\n" in text and not text[-1].isspace()
        size = index - start
        is_too_long = size >= _PARAGRAPH_PIECES and (text.startswith(" ") or size >= 2 * _PARAGRAPH_PIECES)
        if size and (has_ended or starts_line or is_too_long):
            yield pieces[start:index]
            start = index
        has_ended = "\n" in text and not starts_line
    if pieces:
        yield pieces[start:]


@lru_cache(maxsize=2**15)  # a keystroke leaves nearly all pieces as they were
def _draw_piece(piece: Piece, with_ids: bool) -> str:
    content = ""
    for run in piece.split_runs():
        # An escape is in Latin letters. Isolated, it cannot reorder the right-to-left text around it.
        text = f"<bdi>{escape(run.text)}</bdi>" if run.is_escape else escape(run.text)
        content += f"<s>{text}</s>" if run.is_lost else text
    if label := piece.label:
        content += f'<bdi class="label">{escape(label)}</bdi>'

    if not piece.positions:
        return f'<span class="gap">{content}</span>'
    is_shared = len(piece.positions) > 1
    attributes = ' class="shared"' if is_shared else ""
    if with_ids:
        attributes += f' title="{escape(_describe_ids(piece))}"'
    elif is_shared:
        attributes += f' title="{len(piece.positions)} tokens"'
    return f"<span{attributes}>{content}</span>"


def _describe_ids(piece: Piece) -> str:
    """Give a line for the token strings, one for the ids, and one for the buckets if there are any."""
    tokens = [visible(token) for position in piece.positions for token in position.tokens]
    ids = [str(index) for position in piece.positions for index in position.ids]
    buckets = [str(bucket) for position in piece.positions for bucket in position.buckets]
    lines = [" ".join(tokens), " ".join(ids)]
    if buckets:
        lines.append(f"buckets {' '.join(buckets)}")
    return "\n".join(lines)
