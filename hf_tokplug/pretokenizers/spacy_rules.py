"""spaCy's rule-based tokenizer. Its rules are saved with ours, so a spaCy upgrade does not change them."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from hf_tokplug.core.graphemes import cuts_within
from hf_tokplug.core.ragged import Ints, bounds_of, lengths_of, ranges
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import WORD, are_visible, properties
from hf_tokplug.core.validation import one_of, whole_number
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings, Span, split_each
from hf_tokplug.pretokenizers.bounded_regex import build_bounded_matcher
from hf_tokplug.pretokenizers.character_classes import WhitespaceSplitter

if TYPE_CHECKING:
    from spacy.tokenizer import Tokenizer

# spaCy keeps every word that it has seen, at about 320 bytes each. Past this many it starts afresh.
MAX_CACHED_WORDS = 200_000
# spaCy searches a space-free chunk once for each punctuation mark that it strips, which is quadratic. So a chunk with
# more characters or more punctuation than this reaches it in pieces. A long URL stays whole.
_CHUNK_LIMITS = {"max_chunk_length": 1024, "max_chunk_punctuation": 128}
_MATCHERS = ("prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match")
_METHODS = ("search", "match", "fullmatch", "finditer")
# One space after a word is that word's `whitespace_`. spaCy tokenizes all other white space.
_EXTRA_SPACE = re.compile(r"(?!(?<=\S) )\s+")


class SpacyRules(PreTokenizer):
    """spaCy's rule-based tokenizer, rebuilt from its patterns and special cases."""

    packages = ("spacy",)

    def __init__(self, name: str, *, rules: Settings, max_chunk_length: int, max_chunk_punctuation: int) -> None:
        self.name = name
        self._rules = rules
        self._max_length = whole_number("max_chunk_length", max_chunk_length, 1, 4096)
        self._max_punctuation = whole_number("max_chunk_punctuation", max_chunk_punctuation, 1, 1024)
        self._tokenizer: Tokenizer | None = None
        # Only a special case with a space in it, such as the Spanish "EE. UU.", joins two chunks.
        self.caches_well = all(text.isspace() or text.split() == [text] for text in rules["special_cases"])

    def settings(self) -> Settings:
        return {
            "rules": self._rules,
            "max_chunk_length": self._max_length,
            "max_chunk_punctuation": self._max_punctuation,
        }

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        bounds = np.concatenate([batch.bounds, self._cut_slow_chunks(batch)])
        pieces = TextBatch(batch.joined, np.sort(bounds))
        return self._split_distinct_chunks(pieces) if self.caches_well else self._split_whole(pieces)

    def find_space_tokens(self, batch: TextBatch) -> tuple[Ints, Ints]:
        split_space = cache(lambda space: self._run_spacy(space).tolist())

        def find_spans(text: str) -> Iterator[Span]:
            for match in _EXTRA_SPACE.finditer(text):
                for start, end in split_space(match[0]):
                    yield match.start() + start, match.start() + end

        return split_each(batch, find_spans)

    def _cut_slow_chunks(self, batch: TextBatch) -> Ints:
        starts, ends = WhitespaceSplitter().split(batch)
        is_punctuation = (properties(batch.codes) & WORD == 0) | (batch.codes == ord("_"))
        punctuation_before = bounds_of(is_punctuation)
        punctuation = punctuation_before[ends] - punctuation_before[starts]
        is_slow = (ends - starts > self._max_length) | (punctuation > self._max_punctuation)
        return cuts_within(batch, starts[is_slow], ends[is_slow], self._max_punctuation)

    def _split_whole(self, batch: TextBatch) -> tuple[Ints, Ints]:
        spans = [np.zeros((0, 2), dtype=np.int64)]  # a batch may have no texts
        for text, origin in zip(batch.texts, batch.bounds[:-1], strict=True):
            spans.append(origin + self._run_spacy(text))
        starts, ends = np.concatenate(spans).T
        is_word = are_visible(batch.codes[starts])
        return starts[is_word], ends[is_word]

    def _split_distinct_chunks(self, batch: TextBatch) -> tuple[Ints, Ints]:
        """Give spaCy each distinct chunk once, on a line of its own, and all lines in one call."""
        chunk_starts, chunk_ends = WhitespaceSplitter().split(batch)
        chunk_spans = zip(chunk_starts.tolist(), chunk_ends.tolist(), strict=True)
        chunks = [batch.joined[start:end] for start, end in chunk_spans]
        line_numbers = {chunk: number for number, chunk in enumerate(dict.fromkeys(chunks))}
        line_of_chunk = np.array([line_numbers[chunk] for chunk in chunks], dtype=np.int64)
        lines = TextBatch.of(f"{chunk}\n" for chunk in line_numbers)  # a line end is a token, so no rule reaches across
        starts, ends = self._split_whole(TextBatch.of([lines.joined]))

        # Each chunk takes the tokens of its line, moved to where the chunk is.
        first_token_of_line = starts.searchsorted(lines.bounds)
        token_counts = lengths_of(first_token_of_line)[line_of_chunk]
        tokens = ranges(first_token_of_line[line_of_chunk], token_counts)
        shifts = np.repeat(chunk_starts - lines.bounds[line_of_chunk], token_counts)
        return starts[tokens] + shifts, ends[tokens] + shifts

    def _run_spacy(self, text: str) -> Ints:
        if self._tokenizer is None or len(self._tokenizer.vocab) > MAX_CACHED_WORDS:
            self._tokenizer = _build_tokenizer(self._rules, language=self.name.partition(":")[2])
        starts_and_lengths = self._tokenizer(text).to_array(["IDX", "LENGTH"])
        return starts_and_lengths.cumsum(axis=1, dtype=np.int64)


def describe_rules(tokenizer: "Tokenizer") -> Settings:
    """Read what `SpacyRules` needs to split like this tokenizer. `to_bytes` drops a pattern's flags and method."""
    from spacy.attrs import ORTH, intify_attrs

    rules: Settings = {name: _describe_matcher(name, getattr(tokenizer, name)) for name in _MATCHERS}
    rules["special_cases"] = {}
    for text, tokens in sorted((tokenizer.rules or {}).items()):
        rules["special_cases"][text] = [intify_attrs(token)[ORTH] for token in tokens]
    rules["faster_heuristics"] = bool(tokenizer.faster_heuristics)
    return {"rules": rules, **_CHUNK_LIMITS}


def _describe_matcher(name: str, matcher: Callable[[str], object] | None) -> Settings | None:
    if matcher is None:
        return None
    pattern = getattr(matcher, "__self__", None)
    if not isinstance(pattern, re.Pattern) or matcher.__name__ not in _METHODS:
        raise ValueError(
            f"The spaCy rule {name} is a function, which cannot be saved. Use a method of a compiled `re` pattern."
        )
    return {"pattern": pattern.pattern, "flags": int(pattern.flags), "method": matcher.__name__}


def _describe_default_matchers(language: str) -> Settings:
    """Describe the patterns that the installed spaCy has for a language, if it knows the language."""
    from spacy import util

    try:
        defaults = util.get_lang_class(language if language.isalnum() else "xx").Defaults  # it imports by that name
    except ImportError:
        return {}
    matchers = {
        "prefix_search": util.compile_prefix_regex(defaults.prefixes or []).search,
        "suffix_search": util.compile_suffix_regex(defaults.suffixes or []).search,
        "infix_finditer": util.compile_infix_regex(defaults.infixes or []).finditer,
        "token_match": defaults.token_match,
        "url_match": defaults.url_match,
    }
    return {name: _describe_matcher(name, matcher) for name, matcher in matchers.items()}


def _build_matchers(rules: Settings, language: str) -> dict[str, Callable[[str], object]]:
    """Compile the patterns. Any that is not spaCy's own may come from an untrusted folder, so it gets a time limit."""
    defaults = _describe_default_matchers(language)
    matchers = {}
    for name in filter(rules.get, _MATCHERS):
        pattern = re.compile(rules[name]["pattern"], rules[name]["flags"])
        method = one_of("method", rules[name]["method"], _METHODS)
        if rules[name] == defaults.get(name):
            matchers[name] = getattr(pattern, method)
        else:
            matchers[name] = build_bounded_matcher(pattern, method, label=f"The spaCy rule {name}")
    return matchers


def _build_tokenizer(rules: Settings, language: str) -> "Tokenizer":
    from spacy.tokenizer import Tokenizer
    from spacy.vocab import Vocab

    special_cases = {}
    for text, words in rules["special_cases"].items():
        special_cases[text] = [{"ORTH": word} for word in words]
    return Tokenizer(
        Vocab(),
        special_cases,
        faster_heuristics=rules["faster_heuristics"],
        max_cache_size=MAX_CACHED_WORDS,
        **_build_matchers(rules, language),
    )
