"""What is shown for one tokenizer: its counts, its notes and its pieces."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple, TypeAlias

from jinja2 import TemplateError
from rapidfuzz.distance import Levenshtein

from hf_tokplug.core.display import count_of, visible
from hf_tokplug.showing.markup import draw_paragraphs
from hf_tokplug.showing.pieces import Tokenization, cut_into_pieces
from hf_tokplug.showing.view import TokenizerView

Chat: TypeAlias = Sequence[Mapping[str, object]]


class Column(NamedTuple):
    """A text or a chat under one tokenizer."""

    name: str
    tokenization: Tokenization | None  # None if the tokenizer cannot render the chat
    note: str

    def draw_header(self) -> str:
        """Draw the name, the counts and the note as HTML."""
        counts = "" if self.tokenization is None else describe_counts(self.tokenization)
        return f"<b><bdi>{escape(visible(self.name))}</bdi></b> {counts}<small>{escape(visible(self.note))}</small>"

    def draw_paragraphs(self) -> list[str]:
        """Draw the text as HTML."""
        return [] if self.tokenization is None else draw_paragraphs(self.tokenization.pieces, with_ids=True)


def make_column(name: str, view: TokenizerView, text: str | Chat) -> Column:
    """Tokenize a text, or a chat as the tokenizer's own template renders it."""
    if not isinstance(text, str):
        if not view.tokenizer.chat_template:
            return Column(name, None, "It has no chat template.")
        awaits_reply = text[-1]["role"] != "assistant"
        try:
            text = view.tokenizer.apply_chat_template(list(text), tokenize=False, add_generation_prompt=awaits_reply)
        except TemplateError as error:
            return Column(name, None, f"Its chat template refuses this chat: {error}")
    assert isinstance(text, str)
    note = ""
    if getattr(view.tokenizer, "mend_typos", False):
        note = f"Corrected: {_describe_corrections(text, view.tokenizer.mend(text)) or 'nothing'}"
    return Column(name, cut_into_pieces(view, text), note)


def describe_counts(tokenization: Tokenization) -> str:
    """Say how many tokens there are, how many positions if that differs, and how many characters are lost."""
    tokens = sum([len(position.ids) for position in tokenization.positions])
    counts = count_of(tokens, "token")
    if tokens != len(tokenization.positions):
        counts += f" in {count_of(len(tokenization.positions), 'position')}"
    if tokenization.lost:
        counts += f", {count_of(len(tokenization.lost), 'character')} lost"
    return counts


def _describe_corrections(text: str, corrected: str) -> str:
    old = text.split()
    new = corrected.split()
    changes = []
    for edit in Levenshtein.opcodes(old, new):
        if edit.tag != "equal":
            written, read = old[edit.src_start : edit.src_end], new[edit.dest_start : edit.dest_end]
            changes.append(f"{' '.join(written)} → {' '.join(read)}")
    return ", ".join(changes)
