"""nltk's Treebank word splitting, inside Punkt sentences."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings, Span, split_each

if TYPE_CHECKING:
    from nltk.tokenize import NLTKWordTokenizer
    from nltk.tokenize.punkt import PunktLanguageVars, PunktSentenceTokenizer

# Punkt does not end a sentence at these, so they keep their full stop. None is also an everyday word.
_ENGLISH_ABBREVIATIONS = """
    a.m approx apr assn aug ave blvd capt cf co col corp dec dept dr e.g eq esp etc feb fig ft gen gov i.e inc jan jr
    jul jun lb lt ltd messrs mr mrs ms mt nov oct oz p.m p.s ph.d pp prof rd rep rev sen sep sept sgt sr st u.k u.n
    u.s u.s.a univ viz vol vs
"""
_PUNKT_LANGUAGES = {
    "cs": "czech", "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish", "et": "estonian",
    "fi": "finnish", "fr": "french", "it": "italian", "ml": "malayalam", "nl": "dutch", "no": "norwegian",
    "pl": "polish", "pt": "portuguese", "ru": "russian", "sl": "slovene", "sv": "swedish", "tr": "turkish",
}  # fmt: skip


class NltkSplitter(PreTokenizer):
    """Treebank rules split off only a sentence's last full stop, so Punkt finds the sentences first."""

    packages = ("nltk",)

    def __init__(self, name: str, **punkt_data: object) -> None:
        """Punkt's data is saved as the settings, so a saved tokenizer needs none of nltk's downloads."""
        self.name = name
        self._settings: Settings = punkt_data or _read_punkt_data(name.partition(":")[2])

    def settings(self) -> Settings:
        return self._settings

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, self._find_spans)

    def _find_spans(self, text: str) -> Iterator[Span]:
        for first, last in self._punkt.span_tokenize(text):
            # Not `tokenize`, which rewrites quotes.
            for start, end in self._treebank.span_tokenize(text[first:last]):
                yield first + start, first + end

    @cached_property
    def _treebank(self) -> "NLTKWordTokenizer":
        from nltk.tokenize import NLTKWordTokenizer

        return NLTKWordTokenizer()

    @cached_property
    def _punkt(self) -> "PunktSentenceTokenizer":
        from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

        parameters = PunktParameters()
        parameters.abbrev_types.update(self._settings["abbreviations"])
        parameters.collocations.update(map(tuple, self._settings["collocations"]))
        parameters.sent_starters.update(self._settings["sentence_starters"])
        parameters.ortho_context.update(self._settings["orthographic_contexts"])
        return PunktSentenceTokenizer(parameters, lang_vars=_build_language_without_deadline())


def _build_language_without_deadline() -> "PunktLanguageVars":
    """Make Punkt's usual patterns, but with no time limit on the search for the ends of sentences.

    That search is lazy, so nltk's five seconds count all that the process does until the text ends, in any thread.
    """
    import regex
    from nltk.tokenize.punkt import PunktLanguageVars

    timed = PunktLanguageVars().period_context_re()
    untimed = regex.compile(timed.pattern, timed.flags)

    class Language(PunktLanguageVars):
        def period_context_re(self) -> regex.Pattern[str]:
            return untimed

    return Language()


def _read_punkt_data(language: str) -> Settings:
    """Read nltk's trained data for a language, given by name or code. Without one, use our English abbreviations."""
    if not language:
        abbreviations = _ENGLISH_ABBREVIATIONS.split()
        return {
            "abbreviations": abbreviations,
            "collocations": [],
            "sentence_starters": [],
            "orthographic_contexts": {},
        }

    from nltk.tokenize.punkt import PunktTokenizer

    try:
        learned = PunktTokenizer(_PUNKT_LANGUAGES.get(language, language))._params
    except LookupError:
        raise ValueError(
            f"nltk has no Punkt data for {language!r} here. Get it with `python -m nltk.downloader punkt_tab`; "
            f"it covers {', '.join(_PUNKT_LANGUAGES)}."
        ) from None
    return {
        "abbreviations": sorted(learned.abbrev_types),
        "collocations": sorted(map(list, learned.collocations)),
        "sentence_starters": sorted(learned.sent_starters),
        "orthographic_contexts": dict(sorted(learned.ortho_context.items())),
    }
