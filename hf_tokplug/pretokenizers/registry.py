"""From a spec, or from saved settings, to a pre-tokenizer."""

from typing import Protocol, TypeAlias

from hf_tokplug.core.plugins import PRE_TOKENIZERS, find_plugins
from hf_tokplug.pretokenizers import nltk_splitter, spacy_splitter
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings
from hf_tokplug.pretokenizers.character_classes import PunctuationSplitter, UnicodeSplitter, WhitespaceSplitter
from hf_tokplug.pretokenizers.icu_splitter import IcuSplitter
from hf_tokplug.pretokenizers.moses_splitter import MosesSplitter
from hf_tokplug.pretokenizers.plugins import PluginSplitter

_WITHOUT_SETTINGS = {kind.name: kind for kind in (UnicodeSplitter, WhitespaceSplitter, PunctuationSplitter)}
_BUILT_IN_SPECS = [*_WITHOUT_SETTINGS, "icu", "icu:LOCALE", "spacy:LANG", "nltk", "nltk:LANG", "moses:LANG"]


class SpacyLanguage(Protocol):
    lang: str


PreTokenizerSpec: TypeAlias = str | PreTokenizer | Settings | SpacyLanguage


def get_pre_tokenizer(spec: PreTokenizerSpec) -> PreTokenizer:
    """Make the object that finds the words of a text.

    Args:
        spec: "unicode", "whitespace", "punctuation", "icu", "icu:LOCALE", "spacy:LANG", "nltk", "nltk:LANG",
            "moses:LANG", a plug-in's name, or a loaded spaCy `Language`. A pre-tokenizer, or the result of its
            `to_dict()`, stands for itself.

    Returns:
        The pre-tokenizer. Its `spans(text)` gives each word's start and end.

    Raises:
        ValueError: If the name or its language is unknown, or if spaCy's rules cannot be saved.
        ImportError: If a package that it needs is not installed.
        TypeError: If `spec` is none of these things.

    Examples:
        >>> get_pre_tokenizer("punctuation").spans("don't")
        [(0, 3), (3, 4), (4, 5)]
    """
    if isinstance(spec, PreTokenizer):
        return spec
    if isinstance(spec, str):
        return _from_name(spec)
    if isinstance(spec, dict) and spec.keys() == {"name", "settings"}:
        return _from_settings(spec["name"], spec["settings"])
    if any(base.__module__ == "spacy.language" for base in type(spec).__mro__):  # without importing spaCy
        return spacy_splitter.from_language(spec)
    raise TypeError(
        f"A pre-tokenizer is a name, such as 'unicode' or a plug-in's, or a spaCy Language, not {spec!r:.60}."
    )


def _from_name(name: str) -> PreTokenizer:
    family, _, language = name.partition(":")
    if name in _WITHOUT_SETTINGS:
        return _WITHOUT_SETTINGS[name]()
    if family == "icu":
        return IcuSplitter(name)
    if family == "spacy" and language:
        return spacy_splitter.from_language_code(language)
    if family == "nltk":
        return nltk_splitter.with_trained_punkt(language) if language else nltk_splitter.with_own_abbreviations()
    if family == "moses":
        return MosesSplitter(name)
    return _plugin(name, None)


def _from_settings(name: str, settings: Settings) -> PreTokenizer:
    family = name.partition(":")[0]
    if name in _WITHOUT_SETTINGS:
        return _WITHOUT_SETTINGS[name](**settings)
    if family == "icu":
        return IcuSplitter(name, **settings)
    if family == "spacy":
        return spacy_splitter.from_settings(name, settings)
    if family == "nltk":
        return nltk_splitter.NltkSplitter(name, **settings)
    if family == "moses":
        return MosesSplitter(name, **settings)
    return _plugin(name, settings)


def _plugin(name: str, settings: Settings | None) -> PreTokenizer:
    plugins = find_plugins(PRE_TOKENIZERS)
    family = name.partition(":")[0]
    if family not in plugins:
        known = ", ".join([*_BUILT_IN_SPECS, *sorted(plugins)])
        raise ValueError(f"Unknown pre-tokenizer {name!r}. Use one of {known}, or install the package that offers it.")
    return PluginSplitter(name, **settings or {})
