"""The languages that spaCy splits without rules: Chinese, Japanese, Korean, Thai and Vietnamese."""

import re
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from hf_tokplug.core.graphemes import cluster_starts
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings, Span, find_words, split_each
from hf_tokplug.pretokenizers.spacy_rules import MAX_CACHED_WORDS

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Token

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
        self._nlp = self._build_pipeline()

    def settings(self) -> Settings:
        return {"segmenter": self._segmenter}

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, lambda text: find_words([token.text for token in self._find_tokens(text)], text))

    def find_space_tokens(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, self._find_space_spans)

    def _find_space_spans(self, text: str) -> Iterator[Span]:
        if text.split() == [text]:  # it has no white space, so spaCy need not run
            return
        end = 0
        for token in self._find_tokens(text):
            # A token's own `idx` will not do, since some segmenters drop white space.
            start = text.index(token.text, end)
            end = start + len(token)
            if token.text.isspace():
                yield start, end
            if text.startswith(token.whitespace_, end):
                end += len(token.whitespace_)

    def _find_tokens(self, text: str) -> Iterable["Token"]:
        if self._language != "ja":
            return self._run_spacy(text)

        from sudachipy.errors import SudachiError

        try:  # words depend on their neighbours, so a text is cut only if Sudachi refuses it whole
            return self._run_spacy(text)
        except SudachiError:
            return [token for piece in _cut_japanese(text) for token in self._run_spacy(piece)]

    def _run_spacy(self, text: str) -> Iterable["Token"]:
        with self._lock:
            if len(self._nlp.vocab) > MAX_CACHED_WORDS:
                self._nlp = self._build_pipeline()
            return self._nlp.tokenizer(text)

    def _build_pipeline(self) -> "Language":
        return build_blank_pipeline(self._language, config={"nlp": {"tokenizer": dict(self._segmenter)}})


def _cut_japanese(text: str) -> Iterator[str]:
    """Cut a text into pieces that Sudachi takes. Each ends at the last break in reach, or else between clusters."""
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


def build_blank_pipeline(language: str, config: Settings) -> "Language":
    """Call `spacy.blank`, with errors that say what to do."""
    import spacy

    try:
        if not language.isalnum():  # spaCy would import any module of that name
            raise ImportError(language)
        return spacy.blank(language, config=config)
    except ImportError as error:
        if language in _FURTHER_PACKAGES:
            packages = " ".join(_FURTHER_PACKAGES[language])
            raise ImportError(f"spacy:{language} needs a further package: pip install {packages}") from error
        raise ValueError(f"spaCy has no language {language!r}. Use spacy:LANG, such as spacy:en.") from error
