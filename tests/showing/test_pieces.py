"""The one way of cutting a text into pieces."""

from itertools import accumulate

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import normalizers, pre_tokenizers
from transformers import ByT5Tokenizer

from hf_tokplug.showing.markup import draw_paragraphs
from hf_tokplug.showing.pieces import cut_into_pieces
from hf_tokplug.showing.show import write_piece
from hf_tokplug.showing.view import TokenizerView
from tests import suite
from tests.showing.toys import like_bert, like_smollm, like_xlm_r

AWKWARD = [
    "the",
    "a",
    " ",
    "  ",
    "\n",
    "\r\n",
    "é",
    "\u0301",
    "\u200d",
    "\x04",
    "ห้",
    "人",
    "…",
    "👩‍👧",
    "▁",
    "[UNK]",
    "!",
]


def cut(tokenizer, text):
    return list(map(write_piece, cut_into_pieces(TokenizerView(tokenizer), text).pieces))


@pytest.mark.many_cases
@pytest.mark.parametrize(
    "name", ["trigram", "hash-char-bytes", "byte-bpe", "wordpiece-spacy", "unigram-unicode", "sentencepiece", "plugin"]
)
@settings(max_examples=25)
@given(st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join))
def test_pieces_hold_the_whole_text_and_every_id_and_never_split_a_cluster(name, text):
    tokenizer = suite.shared(name)
    pieces, _, lost = cut_into_pieces(TokenizerView(tokenizer), text)
    assert "".join(piece.text for piece in pieces) == text
    ids = [index for piece in pieces for position in piece.positions for index in position.ids]
    assert ids == suite.plain_ids(tokenizer, text)
    assert "".join(piece.text[offset] for piece in pieces for offset in piece.lost) == lost
    cluster_ends = {0, *accumulate(map(len, regex.findall(r"\X", text)))}
    assert set(accumulate(len(piece.text) for piece in pieces)) <= cluster_ends


@pytest.mark.parametrize(
    ("text", "pieces"), [("すべての", ["▁", "すべての"]), ("a 人", ["a", " ", "人"]), ("\n人", ["\\n", "▁", "人"])]
)
def test_a_word_marker_is_a_token_of_its_own(text, pieces):
    assert cut(like_xlm_r(), text) == pieces


@pytest.mark.hub
def test_xlm_r_and_gpt2_on_japanese():
    assert cut("FacebookAI/xlm-roberta-base", "すべての") == ["▁", "すべての"]
    assert cut("openai-community/gpt2", "すべての") == ["す", "べ(×2)", "て", "の"]


@pytest.mark.parametrize(
    ("tokenizer", "text", "pieces"),
    [
        (like_bert, "the \x07\x07 cat", ["the", " [-\\x07\\x07-]", " cat"]),
        (like_bert, "\x07the cats\x07", ["[-\\x07-]", "the", " cat", "s", "[-\\x07-]"]),
        (like_bert, "c\u200dat", ["c[-\\u200d-]at"]),
        (like_bert, "the ☃", ["the", " [-☃-][UNK]"]),
        (like_smollm, "a\x04b", ["a", "[-\\x04-]", "b"]),
        (like_smollm, "!\x04?", ["!", "[-\\x04-]", "?"]),
        (like_smollm, "axyb", ["a", "[-xy-]", "b"]),
        (like_smollm, "xy", ["[-xy-]"]),
    ],
)
def test_lost_text_is_struck_out_and_not_drawn_into_the_next_token(tokenizer, text, pieces):
    assert cut(tokenizer(), text) == pieces


def test_an_accent_that_a_normalizer_joins_to_its_letter_stays_with_it():
    assert cut(like_bert(normalizers.NFC()), "cafe\u0301 cat") == ["cafe\u0301", " cat"]


def test_an_invisible_token_is_escaped_but_the_joiner_in_an_emoji_is_not():
    assert cut("hash-char", "a\u200bb👩‍👧") == ["a", "\\u200b", "b", "👩‍👧(×3)"]


def test_a_tokenizer_without_offsets_shows_its_tokens():
    assert cut(ByT5Tokenizer(), "né") == ["n", "Ã", "©"]
    assert cut(ByT5Tokenizer(), "") == []


def draw(text, tokenizer="hash-char"):
    """Each paragraph without its tags, but with a bar at each cut."""
    paragraphs = draw_paragraphs(cut_into_pieces(TokenizerView(tokenizer), text).pieces, with_ids=False)
    return [regex.sub("<.*?>", "", regex.sub("</span><span.*?>", "|", paragraph)) for paragraph in paragraphs]


@pytest.mark.parametrize(
    ("text", "drawn"),
    [("كتاب", "ك+|+ت+|+ا|ب"), ("بَيت و", "بَ+|+ي+|+ت| |و"), ("می\u200cرود", "م+|+ی\u200c|ر|و|د"), ("אב", "א|ב")],
)
def test_joiners_keep_the_forms_of_arabic_letters_across_a_cut(text, drawn):
    """WebKit shapes each element alone. Alef joins no later letter, and a non-joiner keeps its effect."""
    assert draw(text) == [drawn.replace("+", "&zwj;")]


def test_paragraphs_end_at_line_breaks_and_long_ones_at_a_space():
    sentencepiece = like_xlm_r()
    sentencepiece.normalizer, sentencepiece.pre_tokenizer = normalizers.Replace("\n", " "), pre_tokenizers.Metaspace()
    assert draw("a\nb") == ["a|\\n", "b"]
    assert draw("a\na", like_xlm_r()) == ["a|\\n", "a"]
    assert draw("a\na", sentencepiece) == ["a", "\\na"]
    assert [len(one.split("|")) for one in draw("abcdef " * 50)] == [251, 99]
    assert [len(one.split("|")) for one in draw("人" * 600)] == [500, 100]
