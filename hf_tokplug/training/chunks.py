"""From a corpus to the counts of its chunks, in one pass. A chunk is a word with the white space before it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hf_tokplug.batching.added_tokens import TokenFinder
from hf_tokplug.core.text_batch import TextBatch, batches_of
from hf_tokplug.corpus.execution import SHARD_BYTES, Execution
from hf_tokplug.corpus.reader import Corpus
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.normalizers.repair import Repairer
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.training.counting import count_spans


@dataclass(frozen=True)
class ChunkCounter:
    """Cuts texts where encoding will cut them, and leaves the special tokens out. Workers get a pickled copy."""

    pre_tokenizer: PreTokenizer
    special_tokens: TokenFinder
    repairer: Repairer | None

    def count(self, corpus: Corpus, execution: Execution, advance: Callable[[int], None]) -> dict[str, int]:
        """Count a whole corpus. Now and then `advance` is told how many more texts are done."""
        if execution == Execution():  # in this process, making shards and adding them up would only take time
            return self._count_here(corpus, advance)
        total: Counter[str] = Counter()
        for counts, texts in execution.map(self._count_shard, corpus.shards(SHARD_BYTES)):
            total.update(counts)
            advance(texts)
        return dict(total)

    def _count_shard(self, shard: Corpus) -> tuple[dict[str, int], int]:
        batch_sizes: list[int] = []
        counts = self._count_here(shard, batch_sizes.append)
        return counts, sum(batch_sizes)

    def _count_here(self, corpus: Corpus, advance: Callable[[int], None]) -> dict[str, int]:
        counts: dict[str, int] = {}
        for batch in batches_of(corpus.texts()):
            self._count_batch(batch, counts)
            advance(len(batch))
        return counts

    def _count_batch(self, batch: TextBatch, counts: dict[str, int]) -> None:
        if self.repairer is not None:
            batch = self.repairer.rewrite(batch)
        tokens = self.special_tokens.find(batch)
        boundaries = find_boundaries(batch, self.pre_tokenizer, tokens)
        is_cut = batch.edges()
        for positions in (boundaries.cuts, tokens.outer_starts, tokens.outer_ends):
            is_cut[positions] = True
        cuts = np.flatnonzero(is_cut)
        token_chunks = cuts.searchsorted(tokens.outer_starts)
        starts = np.delete(cuts[:-1], token_chunks)
        ends = np.delete(cuts[1:], token_chunks)
        count_spans(batch, starts, ends, counts)
