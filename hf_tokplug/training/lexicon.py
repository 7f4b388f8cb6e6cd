"""Choosing the words that a trigram model can predict."""

from collections.abc import Iterable

from hf_tokplug.core.ragged import bounds_of, unflatten
from hf_tokplug.core.rare_strings import MIN_TEXTS, CorpusCounts
from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.core.validation import whole_number
from hf_tokplug.engines.hashed.ids.packed_ids import word_bounds
from hf_tokplug.hf.base import recognized_by
from hf_tokplug.hf.trigram import TrigramTokenizer, trigram_engine_of
from hf_tokplug.training.word_counts import commonest


def build_lexicon(
    texts: Iterable[str], size: int, tokenizer: TrigramTokenizer | None = None, *, min_texts: int = MIN_TEXTS
) -> list[str]:
    """Choose the commonest words of a corpus.

    Args:
        texts: The corpus, which is read once.
        size: The most words to return.
        tokenizer: What splits the texts into words. By default a plain `TrigramTokenizer`.
        min_texts: How many distinct texts must hold a word. A lexicon is saved with its tokenizer, so this keeps
            the names and addresses of a private corpus out of the folder.

    Returns:
        The words, each with the space before it if it has one, commonest first.

    Raises:
        TypeError: `texts` is one string, or holds something other than strings.
        ValueError: `size` or `min_texts` is not a positive whole number, or no word is in enough texts.

    Examples:
        >>> build_lexicon(["A cat sat here", "My cat sat", "Zorbina's cat sat on a cat"], size=5)
        [' cat', ' sat']
    """
    size = whole_number("size", size, 1)
    counts = CorpusCounts(min_texts)
    tokenizer = tokenizer or TrigramTokenizer()
    engine = trigram_engine_of(tokenizer)
    recognize = recognized_by(tokenizer)
    for batch in batches_of(texts):
        encoded = engine.encode(batch, recognize)
        starts_word = engine.starts_position(encoded.ids)
        words = engine.decode(encoded.ids, word_bounds(starts_word), skip_special_tokens=False)
        words_before_text = bounds_of(starts_word)[encoded.bounds]
        for text, words_of_text in zip(batch.texts, unflatten(words, words_before_text), strict=True):
            counts.add(text, words_of_text)
    if not counts.occurrences:
        raise ValueError("The texts hold no words to build a lexicon from.")
    lexicon = list(filter(engine.can_be_in_lexicon, commonest(counts.select_common())))
    if not lexicon:
        raise ValueError(
            f"No word that a lexicon can hold is in min_texts={counts.min_texts} distinct texts. "
            "Give more texts, or lower min_texts if nothing in them is private."
        )
    return lexicon[:size]
