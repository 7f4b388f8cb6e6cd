"""Hashed character n-grams as features for scikit-learn. Unlike the other modules of this folder, it sets no hook."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Self

import numpy as np

from hf_tokplug.core.mixing import MAX_BUCKETS
from hf_tokplug.core.ragged import Ints, bounds_of
from hf_tokplug.core.text_batch import TextBatch, batches_of
from hf_tokplug.core.validation import true_or_false, whole_number
from hf_tokplug.engines.hashed.hashes.ngrams import hash_ngrams
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.pretokenizers.registry import PreTokenizerSpec, get_pre_tokenizer

try:
    from scipy import sparse
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils import Tags
except ImportError as error:
    raise ImportError(
        'TrigramVectorizer needs scikit-learn. Install hf_tokplug with its sklearn extra: pip install ".[sklearn]"'
    ) from error

_LONGEST_NGRAM = 16
_get_named_pre_tokenizer = lru_cache(get_pre_tokenizer)  # spaCy's rules take longer to build than a batch to hash


class TrigramVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turns texts into a sparse matrix that counts the hashed character bigrams and trigrams of their words.

    It has no vocabulary, so it needs no fitting, and the same text gets the same row in any process. Follow it with
    `VarianceThreshold()`, `TfidfTransformer` and a linear model. The first of these drops the buckets that no training
    text has. TF-IDF would give them its highest weight, so that the n-grams of a typo would drown out the others.

    Args:
        n_features: The number of buckets, which are the matrix's columns.
        ngram_range: The shortest and the longest n-gram. The start and the end of a word count as characters.
        pre_tokenizer: What finds the words: anything that `get_pre_tokenizer` takes. No n-gram crosses words. The
            default keeps a number or a run of Chinese characters whole, where "unicode" would part its characters.
        lowercase: Whether to ignore case, by `str.casefold`. The pre-tokenizer still sees the text as it is written.

    Examples:
        >>> counts = TrigramVectorizer().transform(["my card", "MY CARD"])
        >>> counts.shape, int(counts[0].sum()), (counts[0] != counts[1]).nnz
        ((2, 262144), 14, 0)
    """

    def __init__(
        self,
        *,
        n_features: int = 2**18,
        ngram_range: tuple[int, int] = (2, 3),
        pre_tokenizer: PreTokenizerSpec = "punctuation",
        lowercase: bool = True,
    ) -> None:
        self.n_features = n_features
        self.ngram_range = ngram_range
        self.pre_tokenizer = pre_tokenizer
        self.lowercase = lowercase

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Check the settings. There is nothing to learn.

        Args:
            X: The texts, which are not read.
            y: Ignored.

        Returns:
            The vectorizer itself.

        Raises:
            ValueError: If a setting is out of range.
        """
        self._check_settings()
        self._get_pre_tokenizer()
        return self

    partial_fit = fit

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """Count the n-grams of each text.

        Args:
            X: The texts: a list, a column of a data frame, or any other iterable, which is read once.

        Returns:
            A float64 matrix with a row for each text and `n_features` columns.

        Raises:
            TypeError: If `X` is one string or a whole table, or a text is not a string.
            ValueError: If a setting is out of range.
        """
        self._check_settings()
        if isinstance(X, Mapping) or getattr(X, "ndim", 1) != 1:  # iterating would give the names of the columns
            raise TypeError('Expected one column of texts, not a table. Select the column, as in frame["text"].')
        pre_tokenizer = self._get_pre_tokenizer()
        blocks = [self._count_ngrams(batch, pre_tokenizer) for batch in batches_of(X)]
        return sparse.vstack(blocks, "csr", np.float64) if blocks else sparse.csr_matrix((0, self.n_features))

    def _count_ngrams(self, batch: TextBatch, pre_tokenizer: PreTokenizer) -> sparse.csr_matrix:
        starts, ends = pre_tokenizer.split(batch)
        if self.lowercase:
            batch, starts, ends = _fold_case(batch, starts, ends)
        shortest, longest = self.ngram_range
        buckets, bounds = hash_ngrams(batch, starts, ends, (shortest, longest), self.n_features)
        ones = np.ones(len(buckets), np.int32)
        counts = sparse.csr_matrix((ones, buckets, bounds), shape=(len(batch), self.n_features))
        if self.n_features < len(buckets):
            counts = counts.tocsc().tocsr()  # sorts each row in linear time, at the cost of a counter for each column
        counts.sum_duplicates()
        return counts

    def _get_pre_tokenizer(self) -> PreTokenizer:
        spec = self.pre_tokenizer
        return _get_named_pre_tokenizer(spec) if isinstance(spec, str) else get_pre_tokenizer(spec)

    def _check_settings(self) -> None:
        whole_number("n_features", self.n_features, 1, MAX_BUCKETS)
        true_or_false("lowercase", self.lowercase)
        if not isinstance(self.ngram_range, tuple | list) or len(self.ngram_range) != 2:
            raise ValueError(f"ngram_range must be a pair such as (2, 3), not {self.ngram_range!r}.")
        shortest = whole_number("The start of ngram_range", self.ngram_range[0], 1, _LONGEST_NGRAM)
        whole_number("The end of ngram_range", self.ngram_range[1], shortest, _LONGEST_NGRAM)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.requires_fit = False
        return tags


def _fold_case(batch: TextBatch, starts: Ints, ends: Ints) -> tuple[TextBatch, Ints, Ints]:
    """Fold the case of a batch, and move its spans along where a letter becomes several, as ß becomes ss."""
    folded = batch.joined.casefold()
    if len(folded) == len(batch.joined):
        return TextBatch(folded, batch.bounds), starts, ends
    lengths = np.ones(batch.codes.max() + 1, np.int8)
    for code in np.flatnonzero(np.bincount(batch.codes)).tolist():
        lengths[code] = len(chr(code).casefold())
    new_index = bounds_of(lengths[batch.codes])
    return TextBatch(folded, new_index[batch.bounds]), new_index[starts], new_index[ends]
