"""Text repair that leaves added tokens alone: it neither rewrites one nor makes one out of ordinary text."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hf_tokplug.batching.added_tokens import Matches, Recognize, encode_around
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.engines.subwords.model import SubwordModel
from hf_tokplug.ragged import bounds_of, rows_of
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.repair import Repairer, original_offsets


def repair_between(batch: TextBatch, tokens: Matches, repairer: Repairer) -> tuple[TextBatch, Matches]:
    """Repair the text between these added tokens. Also returns where the tokens stand afterwards."""
    # A text is cut into stretches that are, by turns, ordinary text (perhaps empty) and a token.
    edges = np.sort(np.concatenate([batch.bounds, tokens.outer_starts, tokens.outer_ends]))
    stretch_of_token = tokens.texts + 2 * np.arange(len(tokens.ids)) + 1
    text_numbers = np.arange(len(batch) + 1)
    first_stretch_of_text = text_numbers + 2 * tokens.texts.searchsorted(text_numbers)

    stretches = TextBatch(batch.joined, edges)
    mended = list(repairer.repair(stretches).texts)
    for stretch in stretch_of_token.tolist():
        mended[stretch] = stretches.texts[stretch]
    repaired = TextBatch.of(mended)

    shift = repaired.bounds[stretch_of_token] - tokens.outer_starts
    moved = tokens._replace(
        starts=tokens.starts + shift,
        ends=tokens.ends + shift,
        outer_starts=tokens.outer_starts + shift,
        outer_ends=tokens.outer_ends + shift,
    )
    return TextBatch(repaired.joined, repaired.bounds[first_stretch_of_text]), moved


def encode_repaired(
    batch: TextBatch,
    model: SubwordModel,
    repairer: Repairer,
    recognize: Recognize,
    pre_tokenizer: PreTokenizer | None,
    aligned: bool,
) -> Encoded:
    """Encode the repaired texts, with the added tokens and the offsets of the original ones."""
    encode = partial(model.encode, pre_tokenizer=pre_tokenizer, aligned=aligned)
    repaired, tokens = repair_between(batch, model.find_added_tokens(batch, recognize), repairer)
    if _are_same(tokens, model.find_added_tokens(repaired, recognize)):
        encoded = encode(repaired, recognize)
    elif len(batch) == 1:  # the repair spelled a token, which has to stay ordinary text
        encoded = encode_around(repaired, tokens, partial(encode, recognize=Recognize.NONE))
    else:  # each text alone, so that such a text does not change the ids of the others
        alone = [TextBatch.of([text]) for text in batch.texts]
        return _joined([encode_repaired(one, model, repairer, recognize, pre_tokenizer, aligned) for one in alone])

    def align() -> Alignment:
        inner = encoded.alignment
        starts, ends = original_offsets(batch, repaired, rows_of(encoded.bounds), inner.starts, inner.ends)
        return Alignment(starts, ends, inner.words)

    return Encoded(encoded.ids, encoded.bounds, align)


def _are_same(first: Matches, second: Matches) -> bool:
    return np.array_equal(first.ids, second.ids) and np.array_equal(first.outer_starts, second.outer_starts)


def _joined(texts: Sequence[Encoded]) -> Encoded:
    """One batch from batches of one text each."""

    def align() -> Alignment:
        columns = zip(*(text.alignment for text in texts), strict=True)
        return Alignment(*map(np.concatenate, columns))

    ids = [text.ids for text in texts]
    return Encoded(np.concatenate(ids), bounds_of(list(map(len, ids))), align)
