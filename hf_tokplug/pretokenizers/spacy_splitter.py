"""From a spaCy language, its code or its saved settings, to the pre-tokenizer that splits like it."""

from functools import cache
from typing import TYPE_CHECKING

from hf_tokplug.pretokenizers.base import PreTokenizer, Settings
from hf_tokplug.pretokenizers.spacy_rules import SpacyRules, settings_of_rules
from hf_tokplug.pretokenizers.spacy_segmenter import SpacySegmenter, blank_pipeline

if TYPE_CHECKING:
    from spacy.language import Language


def from_settings(name: str, settings: Settings) -> PreTokenizer:
    if "segmenter" in settings:
        return SpacySegmenter(name, **settings)
    return SpacyRules(name, **settings)


def from_language(nlp: "Language") -> PreTokenizer:
    """The word splitting of a loaded spaCy `Language`, custom rules included."""
    return from_settings(f"spacy:{nlp.lang}", _settings_of(nlp))


def from_language_code(language: str) -> PreTokenizer:
    return from_settings(f"spacy:{language}", _default_settings(language))


@cache
def _default_settings(language: str) -> Settings:
    return _settings_of(blank_pipeline(language, config={}))


def _settings_of(nlp: "Language") -> Settings:
    from spacy.tokenizer import Tokenizer

    kind = type(nlp.tokenizer)
    if kind is Tokenizer:
        return settings_of_rules(nlp.tokenizer)
    if not kind.__module__.startswith("spacy.lang."):
        raise ValueError(f"The custom spaCy tokenizer {nlp.tokenizer!r} cannot be saved. Offer it as a plug-in.")
    return {"segmenter": dict(nlp.config["nlp"]["tokenizer"])}
