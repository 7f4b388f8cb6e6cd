"""From a spec, or from saved settings, to a pre-tokenizer."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from hf_tokplug.core.plugins import PRE_TOKENIZERS, find_plugins
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings
from hf_tokplug.pretokenizers.character_classes import PunctuationSplitter, UnicodeSplitter, WhitespaceSplitter
from hf_tokplug.pretokenizers.icu_splitter import IcuSplitter
from hf_tokplug.pretokenizers.moses_splitter import MosesSplitter
from hf_tokplug.pretokenizers.nltk_splitter import NltkSplitter
from hf_tokplug.pretokenizers.plugins import PluginSplitter
from hf_tokplug.pretokenizers.spacy_splitter import build_spacy_splitter, convert_pipeline

# By the form of its spec. Each is called with the spec, and with its saved settings as keywords if there are any.
BUILT_IN: dict[str, Callable[..., PreTokenizer]] = {
    "unicode": lambda _: UnicodeSplitter(),
    "whitespace": lambda _: WhitespaceSplitter(),
    "punctuation": lambda _: PunctuationSplitter(),
    "icu": IcuSplitter,
    "icu:LOCALE": IcuSplitter,
    "spacy:LANG": build_spacy_splitter,
    "nltk": NltkSplitter,
    "nltk:LANG": NltkSplitter,
    "moses:LANG": MosesSplitter,
}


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
        ValueError: If the name or its language is unknown, if spaCy's rules cannot be saved, or if a
            component of its pipeline may merge or split tokens.
        ImportError: If a package that it needs is not installed.
        TypeError: If `spec` is none of these things.

    Examples:
        >>> get_pre_tokenizer("punctuation").spans("don't")
        [(0, 3), (3, 4), (4, 5)]
    """
    if isinstance(spec, PreTokenizer):
        return spec
    if isinstance(spec, str):
        return _build(spec, {})
    if isinstance(spec, dict) and spec.keys() == {"name", "settings"}:
        return _build(spec["name"], spec["settings"])
    if any(base.__module__ == "spacy.language" for base in type(spec).__mro__):  # without importing spaCy
        return convert_pipeline(spec)
    raise TypeError(
        f"A pre-tokenizer is a name, such as 'unicode' or a plug-in's, or a spaCy Language, not {spec!r:.60}."
    )


def _build(name: str, settings: Settings) -> PreTokenizer:
    family, colon, _ = name.partition(":")
    for form, build in BUILT_IN.items():
        if form.partition(":")[:2] == (family, colon):
            return build(name, **settings)
    plugins = find_plugins(PRE_TOKENIZERS)
    if family not in plugins:
        known = ", ".join([*BUILT_IN, *sorted(plugins)])
        raise ValueError(f"Unknown pre-tokenizer {name!r}. Use one of {known}, or install the package that offers it.")
    return PluginSplitter(name, **settings)
