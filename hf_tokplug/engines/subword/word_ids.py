"""Word ids that index the pre-tokenizer's own `spans(text)`, so that a user can look up a word's label with them."""

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Alignment, Encoded
from hf_tokplug.core.ragged import rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import are_visible
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.pretokenizers.base import PreTokenizer


def index_words(encoded: Encoded, batch: TextBatch, pre_tokenizer: PreTokenizer, saw_whole_texts: bool) -> Alignment:
    """Return the alignment of `encoded`, with word ids that index the spans of the texts as the user gave them.

    In encoding, the pre-tokenizer sees only the text between added tokens, and only after any rewriting. Where that
    was not the whole text, it has to split the text again, and each token gets the first word that it overlaps.
    """
    alignment = encoded.alignment
    if not saw_whole_texts:
        words = find_boundaries(batch, pre_tokenizer)
        alignment = words.align(batch, encoded.bounds, alignment.starts, alignment.ends)

    space_starts, _ = pre_tokenizer.find_space_tokens(batch)
    if not len(space_starts):
        return alignment
    # Each space token before a word raises its index. A token such as "Ġthe" may start inside one, so we count up to
    # the token's first visible character.
    text_starts = batch.bounds[rows_of(encoded.bounds)]
    visible = np.append(np.flatnonzero(are_visible(batch.codes)), len(batch.joined))
    first_visible = visible[visible.searchsorted(text_starts + alignment.starts)]
    spaces_before = space_starts.searchsorted(first_visible) - space_starts.searchsorted(text_starts)
    return alignment._replace(words=np.where(alignment.words == NO_WORD, NO_WORD, alignment.words + spaces_before))
