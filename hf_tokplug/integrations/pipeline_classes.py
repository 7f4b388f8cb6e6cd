"""The two pipelines whose stock classes assume a subword vocabulary. `pipeline()` builds these for a hashed model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor
from transformers.pipelines.fill_mask import FillMaskPipeline
from transformers.pipelines.token_classification import AggregationStrategy, TokenClassificationPipeline

from hf_tokplug.engines.hashed.ids.byte_ids import FIRST_LAST_BYTE
from hf_tokplug.engines.hashed.ids.layouts import starts_word
from hf_tokplug.hf.hashed import hashed_engine_of
from hf_tokplug.hf.trigram import TrigramTokenizer

_ASCII = 128


class HashedFillMaskPipeline(FillMaskPipeline):
    """Fills a mask only with whole words, or characters. Their scores are still the model's own probabilities.

    The stock class ranks every logit. The best would often be the unknown token, which stands for all words outside
    the lexicon, or in bytes the space with which such a word begins.
    """

    def postprocess(self, model_outputs: Any, top_k: int = 5, target_ids: np.ndarray | None = None) -> Any:
        return super().postprocess(model_outputs, top_k, self._list_word_ids() if target_ids is None else target_ids)

    def get_target_ids(self, targets: str | Sequence[str]) -> np.ndarray:
        """Refuse a target that is not one word with a logit, where the stock method would score its first id."""
        word_ids = self._list_word_ids()
        target_ids = []
        for target in [targets] if isinstance(targets, str) else targets:
            ids = [self.tokenizer.convert_tokens_to_ids(target)]  # it may be a token string, such as "▁cat"
            if ids[0] not in word_ids:
                ids = self.tokenizer.encode(target, add_special_tokens=False)
            if len(ids) != 1 or ids[0] not in word_ids:
                raise ValueError(
                    f"The model has no logit for the target {target!r}. A target is a word of the lexicon with its "
                    "leading space, or for a character model one character that takes one id."
                )
            target_ids += ids
        if not target_ids:
            raise ValueError("Give at least one target.")
        return np.unique(target_ids)

    def _list_word_ids(self) -> np.ndarray:
        """List the ids that have a logit and are a word by themselves."""
        tokenizer = self.tokenizer
        vocab_size = self.model.config.vocab_size
        if isinstance(tokenizer, TrigramTokenizer):
            if not tokenizer.lexicon:
                raise ValueError("fill-mask chooses among the words of a lexicon, and this model's tokenizer has none.")
            ids = np.arange(vocab_size - len(tokenizer.lexicon), vocab_size)
        elif tokenizer.spelling == "bytes":
            ids = np.arange(FIRST_LAST_BYTE, FIRST_LAST_BYTE + _ASCII)
        else:
            reserved = hashed_engine_of(tokenizer).reserved
            ids = np.setdiff1d(np.arange(vocab_size), reserved)
        added = [index for index in tokenizer.added_tokens_decoder if index < vocab_size]
        return np.setdiff1d(np.union1d(ids, added).astype(np.int64), tokenizer.all_special_ids)


class HashedTokenClassificationPipeline(TokenClassificationPipeline):
    """Aggregates by the tokenizer's own words under the strategies "first", "max" and "average".

    The stock class finds words by WordPiece's ## prefix, or else by spaces, which makes one word of "Paris,".
    """

    def postprocess(self, all_outputs: list[dict[str, Any]], *args: Any, **kwargs: Any) -> list[dict[str, Any]]:
        if all_outputs[0]["word_ids"] is None:  # the stock class keeps them only for words that came already split
            text = all_outputs[0]["sentence"]
            whole = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
            # Windows and padding change an id's index, but not its offsets.
            tokens = zip(whole["input_ids"], whole["offset_mapping"], whole.word_ids(), strict=True)
            word_of = {(index, *span): word for index, span, word in tokens}
            for window in all_outputs:
                in_window = zip(window["input_ids"][0].tolist(), np.asarray(window["offset_mapping"][0]), strict=True)
                window["word_ids"] = [word_of.get((index, *span)) for index, span in in_window]
        return super().postprocess(all_outputs, *args, **kwargs)

    def gather_pre_entities(
        self,
        sentence: str,
        input_ids: Tensor,
        scores: np.ndarray,
        offset_mapping: Tensor,
        special_tokens_mask: np.ndarray,
        aggregation_strategy: AggregationStrategy,
        word_ids: Sequence[int | None] = (),
        word_to_chars_map: list[tuple[int, int]] | None = None,
    ) -> list[dict[str, Any]]:
        starts = starts_word(input_ids, self.tokenizer.spelling).numpy()
        if aggregation_strategy not in (AggregationStrategy.NONE, AggregationStrategy.SIMPLE):
            # A long word's later ids score I-X where the word scores B-X. The other strategies vote among a word's
            # ids, so each gets the scores of the first.
            scores = scores[np.flatnonzero(starts)[starts.cumsum() - 1]]
        # The stock method reads the strategy only to warn that it guesses the words.
        inputs = (sentence, input_ids, scores, offset_mapping, special_tokens_mask)
        tokens = super().gather_pre_entities(*inputs, AggregationStrategy.NONE, word_ids, word_to_chars_map)
        for token in tokens:
            index = token["index"]
            # White space belongs to no word of a character tokenizer, and may still take several bytes.
            follows_own_word = index > 0 and word_ids[index] is not None and word_ids[index] == word_ids[index - 1]
            token["is_subword"] = follows_own_word or not starts[index]
        return tokens

    def aggregate_overlapping_entities(self, entities: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Drop the empty entity of a window that ends just after a word's space, which overlaps with no other."""
        return super().aggregate_overlapping_entities([one for one in entities if one["start"] < one["end"]])
