"""spaCy's word splitting. Its rules are saved with the tokenizer, so a spaCy upgrade does not change them."""

import re
from functools import cache
from typing import Any

import numpy as np

from hf_tokplug.ragged import Ints, bounds_of, lengths_of, ranges
from hf_tokplug.splitting.base import PreTokenizer, find_words, split_each
from hf_tokplug.splitting.character_classes import WhitespaceSplitter
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.graphemes import cuts_within
from hf_tokplug.text.tables import SPACE, WORD, properties
from hf_tokplug.validation import one_of, whole_number

# spaCy searches a space-free chunk once for each punctuation mark that it strips, which is quadratic. So a chunk with
# more characters or more punctuation than this reaches it in pieces. A long URL stays whole.
_CHUNK_LIMITS = {"max_chunk_length": 1024, "max_chunk_punctuation": 128}
# spaCy keeps every word that it has seen, at about 320 bytes each. Past this many it starts afresh.
_MAX_REMEMBERED_WORDS = 200_000
_MATCHERS = ("prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match")
_METHODS = ("search", "match", "fullmatch", "finditer")
_SEGMENTER_PACKAGES = {"ja": "sudachipy sudachidict_core", "ko": "natto-py", "th": "pythainlp", "vi": "pyvi"}


class SpacyRules(PreTokenizer):
    """spaCy's rule-based tokenizer, rebuilt from its patterns and special cases."""

    packages = ("spacy",)

    def __init__(self, name: str, *, rules: dict[str, Any], max_chunk_length: int, max_chunk_punctuation: int) -> None:
        self.name = name
        self._rules = rules
        self._max_length = whole_number("max_chunk_length", max_chunk_length, 1, 4096)
        self._max_punctuation = whole_number("max_chunk_punctuation", max_chunk_punctuation, 1, 1024)
        self._tokenizer: Any = None
        # Only a special case with a space in it, such as the Spanish "EE. UU.", joins two chunks.
        self.caches_well = all(text.isspace() or text.split() == [text] for text in rules["special_cases"])

    def settings(self) -> dict[str, Any]:
        limits = {"max_chunk_length": self._max_length, "max_chunk_punctuation": self._max_punctuation}
        return {"rules": self._rules, **limits}

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        pieces = TextBatch(batch.joined, np.sort(np.concatenate([batch.bounds, self._cuts_in_slow_chunks(batch)])))
        return self._split_distinct_chunks(pieces) if self.caches_well else self._split_whole(pieces)

    def _split_whole(self, batch: TextBatch) -> tuple[Ints, Ints]:
        spans = [self._token_spans(text) + origin for text, origin in zip(batch.texts, batch.bounds, strict=False)]
        starts, ends = np.concatenate([np.zeros((0, 2), dtype=np.int64), *spans]).T
        is_word = properties(batch.codes[starts]) & SPACE == 0
        return starts[is_word], ends[is_word]

    def _split_distinct_chunks(self, batch: TextBatch) -> tuple[Ints, Ints]:
        """spaCy sees each chunk once, and all in one call."""
        chunk_starts, chunk_ends = WhitespaceSplitter().split(batch)
        numbers: dict[str, int] = {}
        chunks = map(batch.joined.__getitem__, map(slice, chunk_starts.tolist(), chunk_ends.tolist()))
        which = np.array([numbers.setdefault(chunk, len(numbers)) for chunk in chunks], dtype=np.int64)
        lines = TextBatch.of(f"{chunk}\n" for chunk in numbers)  # a line end is a token, so no rule reaches across
        starts, ends = self._split_whole(TextBatch.of([lines.joined]))

        firsts = starts.searchsorted(lines.bounds)
        counts = lengths_of(firsts)[which]
        tokens, shifts = ranges(firsts[which], counts), (chunk_starts - lines.bounds[which]).repeat(counts)
        return starts[tokens] + shifts, ends[tokens] + shifts

    def _cuts_in_slow_chunks(self, batch: TextBatch) -> Ints:
        starts, ends = WhitespaceSplitter().split(batch)
        punctuation = bounds_of((properties(batch.codes) & WORD == 0) | (batch.codes == ord("_")))
        is_slow = (ends - starts > self._max_length) | (punctuation[ends] - punctuation[starts] > self._max_punctuation)
        return cuts_within(batch, starts[is_slow], ends[is_slow], self._max_punctuation)

    def _token_spans(self, text: str) -> Ints:
        if self._tokenizer is None or len(self._tokenizer.vocab) > _MAX_REMEMBERED_WORDS:
            self._tokenizer = _build_tokenizer(self._rules)
        return self._tokenizer(text).to_array(["IDX", "LENGTH"]).cumsum(axis=1, dtype=np.int64)


class SpacySegmenter(PreTokenizer):
    """A language that spaCy splits without rules: Chinese, Japanese, Korean, Thai or Vietnamese."""

    def __init__(self, name: str, *, segmenter: dict[str, Any]) -> None:
        self.name = name
        self._segmenter = segmenter
        language = name.partition(":")[2]
        self.packages = ("spacy", *_SEGMENTER_PACKAGES.get(language, "").split())
        # spaCy calls whatever function a configuration names, and a saved folder may come from anyone.
        is_flat = not any(isinstance(value, dict | list) for value in segmenter.values())
        if not is_flat or not str(segmenter.get("@tokenizers")).startswith(f"spacy.{language}."):
            raise ValueError(f"Only spaCy's own tokenizers can be saved, not {segmenter}. Offer it as a plug-in.")
        if segmenter.get("segmenter") == "pkuseg":
            raise ValueError("spaCy's pkuseg segmenter needs a model, which cannot be saved. Offer it as a plug-in.")
        self._start_afresh()

    def settings(self) -> dict[str, Any]:
        return {"segmenter": self._segmenter}

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, lambda text: find_words(self._words(text), text))

    def _words(self, text: str) -> list[str]:
        if len(self._nlp.vocab) > _MAX_REMEMBERED_WORDS:
            self._start_afresh()
        return [token.text for token in self._nlp.tokenizer(text)]

    def _start_afresh(self) -> None:
        self._nlp = _blank(self.name.partition(":")[2], config={"nlp": {"tokenizer": dict(self._segmenter)}})


def from_settings(name: str, settings: dict[str, Any]) -> PreTokenizer:
    return (SpacySegmenter if "segmenter" in settings else SpacyRules)(name, **settings)


def from_language(nlp: Any) -> PreTokenizer:
    """The word splitting of a loaded spaCy `Language`, custom rules included."""
    return from_settings(f"spacy:{nlp.lang}", _settings_of(nlp))


def from_language_code(language: str) -> PreTokenizer:
    return from_settings(f"spacy:{language}", _default_settings(language))


@cache
def _default_settings(language: str) -> dict[str, Any]:
    return _settings_of(_blank(language))


def _blank(language: str, **options: Any) -> Any:
    import spacy

    try:
        if not language.isalnum():  # spaCy would import any module of that name
            raise ImportError(language)
        return spacy.blank(language, **options)
    except ImportError as error:
        if language in _SEGMENTER_PACKAGES:
            packages = _SEGMENTER_PACKAGES[language]
            raise ImportError(f"spacy:{language} needs a further package: pip install {packages}") from error
        raise ValueError(f"spaCy has no language {language!r}. Use a code such as spacy:en or spacy:de.") from error


def _settings_of(nlp: Any) -> dict[str, Any]:
    from spacy.attrs import ORTH, intify_attrs
    from spacy.tokenizer import Tokenizer

    tokenizer = nlp.tokenizer
    if type(tokenizer) is not Tokenizer:
        if not type(tokenizer).__module__.startswith("spacy.lang."):
            raise ValueError(f"The custom spaCy tokenizer {tokenizer!r} cannot be saved. Offer it as a plug-in.")
        return {"segmenter": dict(nlp.config["nlp"]["tokenizer"])}
    # Not `to_bytes`, which drops each pattern's flags and matching method.
    rules: dict[str, Any] = {name: _describe_matcher(name, getattr(tokenizer, name)) for name in _MATCHERS}
    rules["special_cases"] = {
        text: [intify_attrs(token)[ORTH] for token in tokens]
        for text, tokens in sorted((tokenizer.rules or {}).items())
    }
    rules["faster_heuristics"] = bool(tokenizer.faster_heuristics)
    return {"rules": rules, **_CHUNK_LIMITS}


def _describe_matcher(name: str, matcher: Any) -> dict[str, Any] | None:
    if matcher is None:
        return None
    pattern = getattr(matcher, "__self__", None)
    if not isinstance(pattern, re.Pattern) or matcher.__name__ not in _METHODS:
        raise ValueError(
            f"The spaCy rule {name} is a function, which cannot be saved. Use a method of a compiled `re` pattern."
        )
    return {"pattern": pattern.pattern, "flags": int(pattern.flags), "method": matcher.__name__}


def _build_tokenizer(rules: dict[str, Any]) -> Any:
    from spacy.tokenizer import Tokenizer
    from spacy.vocab import Vocab

    matchers = {
        name: getattr(re.compile(rule["pattern"], rule["flags"]), one_of("method", rule["method"], _METHODS))
        for name in _MATCHERS
        if (rule := rules[name])
    }
    special_cases = {text: [{"ORTH": word} for word in words] for text, words in rules["special_cases"].items()}
    options = {"faster_heuristics": rules["faster_heuristics"], "max_cache_size": _MAX_REMEMBERED_WORDS}
    return Tokenizer(Vocab(), special_cases, **options, **matchers)
