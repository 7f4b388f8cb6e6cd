"""The tokens of a tokenizer.json, and the same file with more tokens, fewer tokens or renamed ones."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from tokenizers import Tokenizer

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.engines.subword.tokenizer_json.parts import load
from hf_tokplug.engines.subword.tokenizer_json.post_processors import replace_tokens


class NewToken(NamedTuple):
    text: str
    parts: tuple[str, ...]  # the two tokens that it joins, or none for a character that the vocabulary lacked
    old_ids: tuple[int, ...]  # the ids that its text had before
    score: float  # a log probability, which only Unigram reads


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The contents of a tokenizer.json. An edit returns a new object, which shares what it left alone."""

    description: JsonObject

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        return cls(json.loads(tokenizer.to_str()))

    # Reading.

    @property
    def model(self) -> JsonObject:
        return self.description["model"]

    @property
    def algorithm(self) -> str:
        """One of "BPE", "Unigram", "WordPiece" and "WordLevel"."""
        return self.model["type"]

    @property
    def prefix(self) -> str:
        """The mark of a token that continues a word, such as "##"."""
        return self.model.get("continuing_subword_prefix") or ""

    @property
    def suffix(self) -> str:
        """The mark of a token that ends a word, such as "</w>"."""
        return self.model.get("end_of_word_suffix") or ""

    @property
    def merges(self) -> list[list[str]]:
        return self.model.get("merges", [])

    @cached_property
    def added_ids(self) -> dict[str, int]:
        return {token["content"]: token["id"] for token in self.description["added_tokens"]}

    @cached_property
    def ids(self) -> dict[str, int]:
        """The ids of the model's tokens and of the added tokens."""
        if self.algorithm == "Unigram":
            return {token: index for index, (token, _) in enumerate(self.model["vocab"])} | self.added_ids
        return self.model["vocab"] | self.added_ids

    @cached_property
    def scores(self) -> dict[str, float]:
        return dict(self.model["vocab"]) if self.algorithm == "Unigram" else {}

    @cached_property
    def lowest_score(self) -> float:
        """The score from which Unigram derives that of an unknown character."""
        return min(self.scores.values(), default=0.0)

    @cached_property
    def size(self) -> int:
        return max(self.ids.values()) + 1

    @property
    def unknown_token(self) -> str | None:
        """The unknown token, which Unigram stores as an id and the other models as a string."""
        index = self.model.get("unk_id")
        return self.model.get("unk_token") if index is None else self.model["vocab"][index][0]

    @property
    def unknown_id(self) -> int | None:
        return self.ids.get(self.model.get("unk_token", ""), self.model.get("unk_id"))

    @cached_property
    def placeholders(self) -> frozenset[str]:
        """The tokens whose string is not the text that they stand for: bytes, added tokens and the unknown token."""
        return frozenset([*BYTE_PIECES, *self.added_ids, self.unknown_token or ""])

    @property
    def template_ids(self) -> list[int]:
        """The ids that the post-processor puts around a text or a pair."""
        return self.tokenizer.encode("", "").ids

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """A tokenizer that neither pads, truncates nor samples."""
        tokenizer = load(json.dumps(self.description).encode())
        if self.algorithm == "BPE":
            tokenizer.model.dropout = None
        return tokenizer

    def strip_marks(self, token: str) -> str:
        """Remove the marks of a token's position in its word, such as "##"."""
        return token.removeprefix(self.prefix).removesuffix(self.suffix) or token

    def join(self, left: str, right: str) -> str:
        """Return the token that merging two adjacent ones makes."""
        return left + right.removeprefix(self.prefix)

    # Editing.

    def extend(self, tokens: Sequence[NewToken]) -> "Vocabulary":
        """Put these tokens after all the others, whose ids stay."""
        # The library numbers added tokens from the end of the model. As tokens of the model, they keep their ids.
        if self.algorithm == "Unigram":
            in_model = len(self.model["vocab"])
            added = [[token, self.lowest_score] for token, index in self.added_ids.items() if index >= in_model]
            new = [[token.text, token.score] for token in tokens]
            changes: JsonObject = {"vocab": self.model["vocab"] + added + new}
        else:
            new_ids = {token.text: index for index, token in enumerate(tokens, start=self.size)}
            changes = {"vocab": self.ids | new_ids}
        if self.algorithm == "BPE":
            changes["merges"] = self.merges + [list(token.parts) for token in tokens if token.parts]
        return Vocabulary(self.description | {"model": self.model | changes})

    def trim(self, new_ids: Mapping[int, int]) -> "Vocabulary":
        """Keep just the tokens that have a new id. The new ids must count from 0, in the old order."""
        if self.algorithm == "Unigram":
            pieces = [piece for index, piece in enumerate(self.model["vocab"]) if index in new_ids]
            changes: JsonObject = {"vocab": pieces, "unk_id": new_ids.get(self.model["unk_id"])}
        else:
            changes = self._replace_vocab(
                {token: new_ids[index] for token, index in self.model["vocab"].items() if index in new_ids}
            )
        parts: JsonObject = {
            "model": self.model | changes,
            "added_tokens": [token | {"id": new_ids[token["id"]]} for token in self.description["added_tokens"]],
        }
        if post_processor := self.description["post_processor"]:
            parts["post_processor"] = replace_tokens(post_processor, lambda token, index: (token, new_ids.get(index)))
        if padding := self.description["padding"]:
            parts["padding"] = padding | {"pad_id": new_ids[padding["pad_id"]]}
        return Vocabulary(self.description | parts)

    def rename(self, names: Mapping[str, str]) -> "Vocabulary":
        """Give some of the model's tokens other strings. They keep their ids, and lose the merges that involve them."""
        if self.algorithm == "Unigram":
            changes: JsonObject = {"vocab": [[names.get(token, token), score] for token, score in self.model["vocab"]]}
        else:
            changes = self._replace_vocab({names.get(token, token): id_ for token, id_ in self.model["vocab"].items()})
            changes["unk_token"] = names.get(self.model["unk_token"], self.model["unk_token"])
        return Vocabulary(self.description | {"model": self.model | changes})

    def _replace_vocab(self, ids: dict[str, int]) -> JsonObject:
        """Return the model's new `vocab` and, for BPE, the merges whose three tokens are all still in it."""
        if self.algorithm != "BPE":
            return {"vocab": ids}
        merges = [merge for merge in self.merges if {*merge, self.join(*merge)} <= ids.keys()]
        return {"vocab": ids, "merges": merges}
