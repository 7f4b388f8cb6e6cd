"""A stock tokenizer's entries, and the same tokenizer with more or fewer of them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from tokenizers import Tokenizer

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.engines.subword.tokenizer_json import parts as rust_parts

ALGORITHMS = ("BPE", "Unigram", "WordPiece")


class NewEntry(NamedTuple):
    text: str
    parts: tuple[str, ...]  # the two entries that it joins, or none for a character that the vocabulary lacked
    old_ids: tuple[int, ...]  # the tokens that its text had before
    score: float  # a log probability, which only Unigram reads


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The contents of a tokenizer.json."""

    description: JsonObject

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        return cls(json.loads(tokenizer.to_str()))

    @property
    def model(self) -> JsonObject:
        return self.description["model"]

    @property
    def algorithm(self) -> str:
        return self.model["type"]

    @property
    def prefix(self) -> str:
        """What marks an entry that continues a word, such as "##"."""
        return self.model.get("continuing_subword_prefix") or ""

    @property
    def suffix(self) -> str:
        """What marks an entry that ends a word, such as "</w>"."""
        return self.model.get("end_of_word_suffix") or ""

    @property
    def merges(self) -> list[list[str]]:
        return self.model.get("merges", [])

    @cached_property
    def added_ids(self) -> dict[str, int]:
        return {token["content"]: token["id"] for token in self.description["added_tokens"]}

    @cached_property
    def ids(self) -> dict[str, int]:
        """Of the model's entries and the added tokens."""
        if self.algorithm == "Unigram":
            return {entry: index for index, (entry, _) in enumerate(self.model["vocab"])} | self.added_ids
        return self.model["vocab"] | self.added_ids

    @cached_property
    def scores(self) -> dict[str, float]:
        return dict(self.model["vocab"]) if self.algorithm == "Unigram" else {}

    @cached_property
    def lowest_score(self) -> float:
        """Unigram derives the score of an unknown character from this one."""
        return min(self.scores.values(), default=0.0)

    @cached_property
    def size(self) -> int:
        return max(self.ids.values()) + 1

    @property
    def unknown_id(self) -> int | None:
        return self.ids.get(self.model.get("unk_token", ""), self.model.get("unk_id"))

    @cached_property
    def placeholders(self) -> frozenset[str]:
        """The entries that stand for some text, but do not spell it."""
        return frozenset([*BYTE_PIECES, *self.added_ids, self.model.get("unk_token") or ""])

    @property
    def template_ids(self) -> list[int]:
        """Those that the post-processor puts around a text or a pair."""
        return self.tokenizer.encode("", "").ids

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """One that neither pads, truncates nor samples."""
        plain = self.description | {"padding": None, "truncation": None}
        tokenizer = Tokenizer.from_str(json.dumps(plain))
        if self.algorithm == "Unigram":  # with scores that are exact to the last bit
            tokenizer.model = rust_parts.build("model", self.model)
        elif self.algorithm == "BPE":
            tokenizer.model.dropout = None
        return tokenizer

    def text_of(self, entry: str) -> str:
        """An entry without the marks of its place in a word."""
        return entry.removeprefix(self.prefix).removesuffix(self.suffix) or entry

    def joined(self, left: str, right: str) -> str:
        """The entry that two neighbours make."""
        return left + right.removeprefix(self.prefix)

    def extended(self, entries: Sequence[NewEntry]) -> "Vocabulary":
        """With these entries after all the others, whose ids stay."""
        # The library numbers added tokens from the end of the model. As entries of the model, they keep their ids.
        if self.algorithm == "Unigram":
            in_model = len(self.model["vocab"])
            added = [[token, self.lowest_score] for token, index in self.added_ids.items() if index >= in_model]
            new = [[entry.text, entry.score] for entry in entries]
            changes: JsonObject = {"vocab": self.model["vocab"] + added + new}
        else:
            new_ids = {entry.text: index for index, entry in enumerate(entries, start=self.size)}
            changes = {"vocab": self.ids | new_ids}
        if self.algorithm == "BPE":
            changes["merges"] = self.merges + [list(entry.parts) for entry in entries if entry.parts]
        return Vocabulary(self.description | {"model": self.model | changes})

    def trimmed(self, new_ids: Mapping[int, int]) -> "Vocabulary":
        """With just the entries that have a new id. Those must count from 0, in the old order."""
        if self.algorithm == "Unigram":
            pieces = [piece for index, piece in enumerate(self.model["vocab"]) if index in new_ids]
            changes: JsonObject = {"vocab": pieces, "unk_id": new_ids.get(self.model["unk_id"])}
        else:
            kept = {entry: new_ids[index] for entry, index in self.model["vocab"].items() if index in new_ids}
            changes = {"vocab": kept}
        if self.algorithm == "BPE":
            changes["merges"] = [merge for merge in self.merges if {*merge, self.joined(*merge)} <= kept.keys()]
        padding = self.description["padding"]
        if padding:
            padding = padding | {"pad_id": new_ids[padding["pad_id"]]}
        parts = {
            "model": self.model | changes,
            "added_tokens": [token | {"id": new_ids[token["id"]]} for token in self.description["added_tokens"]],
            "post_processor": _renumbered(self.description["post_processor"], new_ids),
            "padding": padding,
        }
        return Vocabulary(self.description | parts)


def _renumbered(post_processor: JsonObject | None, new_ids: Mapping[int, int]) -> JsonObject | None:
    if post_processor is None:
        return None
    changes: JsonObject = {}
    for role in post_processor.keys() & {"cls", "sep"}:
        token, index = post_processor[role]
        changes[role] = [token, new_ids[index]]
    if "special_tokens" in post_processor:
        # A template may list tokens that it does not use, and that are therefore not kept.
        changes["special_tokens"] = {
            name: token | {"ids": [new_ids[index] for index in token["ids"]]}
            for name, token in post_processor["special_tokens"].items()
            if new_ids.keys() >= set(token["ids"])
        }
    if "processors" in post_processor:
        changes["processors"] = [_renumbered(step, new_ids) for step in post_processor["processors"]]
    return post_processor | changes
