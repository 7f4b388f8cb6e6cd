"""A model with a vocabulary, behind optional text repair, spelling correction and a pre-tokenizer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from tokenizers import AddedToken

from hf_tokplug.batching.added_tokens import AddedTokens, Recognize
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.split_words import WordSpace
from hf_tokplug.batching.template import Templates
from hf_tokplug.core.ragged import Ints, unflatten
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.engines.base import Engine
from hf_tokplug.engines.subword.model import ID_LIMIT, SubwordModel
from hf_tokplug.engines.subword.rewriting import encode_rewritten, rewrite
from hf_tokplug.engines.subword.word_ids import index_words
from hf_tokplug.normalizers.repair import Repairer
from hf_tokplug.normalizers.rewriting import Rewriter
from hf_tokplug.normalizers.spelling.corrector import Corrector
from hf_tokplug.pretokenizers.base import PreTokenizer


@dataclass(frozen=True, eq=False, kw_only=True)
class SubwordEngine(Engine):
    """Rewrites a text if it is set to, and leaves the rest to its model."""

    model: SubwordModel
    pre_tokenizer: PreTokenizer | None
    repairer: Repairer | None
    corrector: Corrector | None
    space_before_words: bool
    added_tokens_are_words: bool  # for a model that decodes spaces from marks, which an added token lacks

    @property
    def vocab_size(self) -> int:
        return self.model.size

    @property
    def word_space(self) -> WordSpace:
        return "before" if self.space_before_words else "nowhere"

    @property
    def has_unknown(self) -> bool:
        return self.model.has_unknown

    @property
    def packages(self) -> tuple[str, ...]:
        of_splitting = () if self.pre_tokenizer is None else self.pre_tokenizer.packages
        of_repair = () if self.repairer is None else ("ftfy",)
        return (self.model.package, *of_splitting, *of_repair)

    @property
    def is_random(self) -> bool:
        return self.model.sampling > 0

    @property
    def corrects_spelling(self) -> bool:
        return self.corrector is not None

    def without_correction(self) -> Self:
        return self if self.corrector is None else replace(self, corrector=None)

    def without_sampling(self) -> Self:
        return replace(self, model=self.model.with_sampling(0)) if self.is_random else self

    @cached_property
    def rewriters(self) -> list[Rewriter]:
        """What changes a text before the model reads it, in order."""
        return [rewriter for rewriter in (self.repairer, self.corrector) if rewriter is not None]

    def rewrite(self, batch: TextBatch, recognize: Recognize) -> TextBatch:
        """Return the texts as the model gets them."""
        versions, _ = rewrite(batch, self.model.find_added_tokens(batch, recognize), self.rewriters)
        return versions[-1]

    def encode(self, batch: TextBatch, recognize: Recognize, aligned: bool = False) -> Encoded:
        pre_tokenizer = self.pre_tokenizer
        if self.rewriters:
            encoded = encode_rewritten(batch, self.model, self.rewriters, recognize, pre_tokenizer, aligned)
        else:
            encoded = self.model.encode(batch, recognize, pre_tokenizer, aligned)
        if pre_tokenizer is None:
            return encoded

        def align() -> Alignment:
            saw_whole_texts = not self.rewriters and self.added_tokens.keys().isdisjoint(encoded.ids.tolist())
            return index_words(encoded, batch, pre_tokenizer, saw_whole_texts)

        return Encoded(encoded.ids, encoded.bounds, align)

    def decode(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        # An embedding matrix is often padded beyond its vocabulary. Like the sources, we skip the ids in between.
        highest = ids.max(initial=0)
        if highest >= ID_LIMIT:
            raise ValueError(f"{highest} is not an id of this tokenizer, whose vocabulary has {self.vocab_size:,}.")
        rows = unflatten(ids.tolist(), bounds)
        if not self._as_whole_words:
            return self.model.decode(rows, skip_special_tokens)
        skipped = {index for index, token in self.added_tokens.items() if token.special and skip_special_tokens}
        return [self._decode_by_tokens([index for index in row if index not in skipped]) for row in rows]

    def _decode_by_tokens(self, ids: list[int]) -> str:
        return self.join_tokens(list(filter(None, map(self.token_of, ids))))

    def join_tokens(self, tokens: list[str]) -> str:
        """Return the text of token strings, as `decode` gives it for their ids."""
        return self.model.join_tokens([self._as_whole_words.get(token, token) for token in tokens])

    @cached_property
    def _as_whole_words(self) -> dict[str, str]:
        return self.model.as_whole_words() if self.added_tokens_are_words else {}

    @property
    def own_templates(self) -> Templates | None:
        return self.model.templates

    def vocabulary_id(self, token: str) -> int | None:
        return self.model.id_of(without_surrogates(token))

    def vocabulary_token(self, index: int) -> str | None:
        return self.model.token_of(index)

    def id_for_new_token(self, content: str, taken: dict[int, AddedToken]) -> int:
        index = self.vocabulary_id(content)
        if index is None:
            return max(self.vocab_size, next(reversed(taken), -1) + 1)  # the highest id is the last key
        [text] = self.model.decode([[index]], skip_special_tokens=False)
        if text == "\ufffd" and content != text and not content.isascii():
            raise ValueError(f"{content!r} cannot be added: in this vocabulary that string stands for a raw byte.")
        return index

    def with_added_tokens(self, tokens: AddedTokens) -> Self:
        return replace(self, model=self.model.with_added_tokens(tokens), added_tokens=tokens)
