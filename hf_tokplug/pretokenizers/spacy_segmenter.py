"""The languages that spaCy splits without rules: Chinese, Japanese, Korean, Thai and Vietnamese."""

import re
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hf_tokplug.core.graphemes import cluster_starts
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings, Span, find_words, split_each
from hf_tokplug.pretokenizers.spacy_rules import MAX_REMEMBERED_WORDS

if TYPE_CHECKING:
    from spacy.language import Language

_FURTHER_PACKAGES = {"ja": ["sudachipy", "sudachidict_core"], "ko": ["natto-py"], "th": ["pythainlp"], "vi": ["pyvi"]}
# Sudachi takes 49,149 bytes, and 65,535 after its normalization, which makes at most 33 bytes of one character.
_JAPANESE_PIECE_LENGTH = 1024
_UP_TO_LAST_BREAK = re.compile(r".*[。！？\n]|.*[、\s]", re.DOTALL)  # between sentences, or else between phrases


class SpacySegmenter(PreTokenizer):
    """Saved as the tokenizer's part of spaCy's configuration."""

    def __init__(self, name: str, *, segmenter: Settings) -> None:
        self.name = name
        self._language = name.partition(":")[2]
        self._segmenter = segmenter
        self.packages = ("spacy", *_FURTHER_PACKAGES.get(self._language, []))
        # spaCy calls whatever function a configuration names, and a saved folder may come from anyone.
        is_flat = not any(isinstance(value, dict | list) for value in segmenter.values())
        is_spacys_own = str(segmenter.get("@tokenizers")).startswith(f"spacy.{self._language}.")
        if not (is_flat and is_spacys_own):
            raise ValueError(f"Only spaCy's own tokenizers can be saved, not {segmenter}. Offer it as a plug-in.")
        if segmenter.get("segmenter") == "pkuseg":
            raise ValueError("spaCy's pkuseg segmenter needs a model, which cannot be saved. Offer it as a plug-in.")
        self._lock = threading.Lock()  # Sudachi and MeCab keep the text that they work on in the tokenizer
        self._nlp = self._fresh_pipeline()

    def settings(self) -> Settings:
        return {"segmenter": self._segmenter}

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, self._word_spans)

    def _word_spans(self, text: str) -> list[Span]:
        words = self._japanese_words(text) if self._language == "ja" else self._words(text)
        return find_words(words, text)

    def _japanese_words(self, text: str) -> list[str]:
        """Words depend on their neighbours, so a text is cut only if Sudachi refuses it whole."""
        from sudachipy.errors import SudachiError

        try:
            return self._words(text)
        except SudachiError:
            return [word for piece in _japanese_pieces(text) for word in self._words(piece)]

    def _words(self, text: str) -> list[str]:
        with self._lock:
            if len(self._nlp.vocab) > MAX_REMEMBERED_WORDS:
                self._nlp = self._fresh_pipeline()
            return [token.text for token in self._nlp.tokenizer(text)]

    def _fresh_pipeline(self) -> "Language":
        return blank_pipeline(self._language, config={"nlp": {"tokenizer": dict(self._segmenter)}})


def _japanese_pieces(text: str) -> Iterator[str]:
    """The text in pieces that Sudachi takes. Each ends at the last break in reach, or else between two clusters."""
    start = 0
    while len(text) - start > _JAPANESE_PIECE_LENGTH:
        in_reach = text[start : start + _JAPANESE_PIECE_LENGTH]
        if match := _UP_TO_LAST_BREAK.match(in_reach):
            length = match.end()
        else:
            last_cluster = int(cluster_starts(TextBatch.of([in_reach])).nonzero()[0][-1])
            length = last_cluster or len(in_reach)
        yield in_reach[:length]
        start += length
    yield text[start:]


def blank_pipeline(language: str, config: Settings) -> "Language":
    """`spacy.blank`, with errors that say what to do."""
    import spacy

    try:
        if not language.isalnum():  # spaCy would import any module of that name
            raise ImportError(language)
        return spacy.blank(language, config=config)
    except ImportError as error:
        if language in _FURTHER_PACKAGES:
            packages = " ".join(_FURTHER_PACKAGES[language])
            raise ImportError(f"spacy:{language} needs a further package: pip install {packages}") from error
        raise ValueError(f"spaCy has no language {language!r}. Use a code such as spacy:en or spacy:de.") from error
