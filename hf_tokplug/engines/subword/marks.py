"""Boundaries written into the text, since the `tokenizers` library can be told of them in no other way."""

import re

import numpy as np

from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch, from_codes, to_codes

# Two noncharacters, which normalizers leave alone. Put into the text, they are a boundary and then vanish.
BOUNDARY = "\ufdd0\ufdd1"


def mark(batch: TextBatch, cuts: Ints) -> tuple[TextBatch, Ints]:
    """Put BOUNDARY at each cut. Also return, for each position in the result, its position in `batch`."""
    if BOUNDARY in batch.joined:  # a cut through the middle keeps the text from holding a mark of its own
        middles = [match.start() + 1 for match in re.finditer(BOUNDARY, batch.joined)]
        cuts = np.union1d(cuts, np.setdiff1d(middles, batch.bounds))
    indexes = cuts.repeat(len(BOUNDARY))
    marks = np.tile(to_codes(BOUNDARY), len(cuts))
    joined = from_codes(np.insert(batch.codes, indexes, marks))
    bounds = batch.bounds + indexes.searchsorted(batch.bounds)
    origins = np.insert(np.arange(len(batch.joined) + 1), indexes, indexes)
    return TextBatch(joined, bounds), origins
