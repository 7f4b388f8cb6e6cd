"""Text repair and spelling correction that leave added tokens alone: they change none, and create no control token."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from tokenizers import AddedToken

from hf_tokplug.batching.added_tokens import Matches, Recognize, encode_around
from hf_tokplug.batching.encoded import Alignment, Encoded, concatenate
from hf_tokplug.core.ragged import rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.normalizers.rewriting import Rewriter, restore_offsets
from hf_tokplug.pretokenizers.base import PreTokenizer


def rewrite(batch: TextBatch, tokens: Matches, rewriters: Sequence[Rewriter]) -> tuple[list[TextBatch], Matches]:
    """Return the texts as they are and after each rewriter, and where their added tokens stand in the end."""
    versions = [batch]
    for rewriter in rewriters:
        rewritten, tokens = _rewrite_between(versions[-1], tokens, rewriter)
        versions.append(rewritten)
    return versions, tokens


def _rewrite_between(batch: TextBatch, tokens: Matches, rewriter: Rewriter) -> tuple[TextBatch, Matches]:
    # A text is cut into spans that are, by turns, ordinary text (perhaps empty) and a token.
    edges = np.sort(np.concatenate([batch.bounds, tokens.outer_starts, tokens.outer_ends]))
    span_of_token = tokens.texts + 2 * np.arange(len(tokens.ids)) + 1
    text_numbers = np.arange(len(batch) + 1)
    first_span_of_text = text_numbers + 2 * tokens.texts.searchsorted(text_numbers)

    spans = TextBatch(batch.joined, edges)
    texts = list(rewriter.rewrite(spans).texts)
    for span in span_of_token.tolist():
        texts[span] = spans.texts[span]
    rewritten = TextBatch.of(texts)

    shift = rewritten.bounds[span_of_token] - tokens.outer_starts
    moved = tokens._replace(
        starts=tokens.starts + shift,
        ends=tokens.ends + shift,
        outer_starts=tokens.outer_starts + shift,
        outer_ends=tokens.outer_ends + shift,
    )
    return TextBatch(rewritten.joined, rewritten.bounds[first_span_of_text]), moved


def encode_rewritten(
    batch: TextBatch,
    model: SubwordModel,
    rewriters: Sequence[Rewriter],
    recognize: Recognize,
    pre_tokenizer: PreTokenizer | None,
    aligned: bool,
) -> Encoded:
    """Encode the rewritten texts, with the added tokens and the offsets of the original ones."""
    encode = partial(model.encode, pre_tokenizer=pre_tokenizer, aligned=aligned)
    versions, tokens = rewrite(batch, model.find_added_tokens(batch, recognize), rewriters)
    rewritten = versions[-1]
    if _have_same_control_tokens(tokens, model.find_added_tokens(rewritten, recognize), model):
        encoded = encode(rewritten, recognize)
    elif len(batch) == 1:  # the new text holds a control token, which has to stay ordinary text
        encoded = encode_around(rewritten, tokens, partial(encode, recognize=Recognize.NONE))
    else:  # each text alone, so that such a text does not change the ids of the others
        alone = [TextBatch.of([text]) for text in batch.texts]
        return concatenate(
            [encode_rewritten(one, model, rewriters, recognize, pre_tokenizer, aligned) for one in alone]
        )

    def align() -> Alignment:
        starts, ends, words = encoded.alignment[:3]
        steps = list(zip(rewriters, pairwise(versions), strict=True))
        for rewriter, (old, new) in reversed(steps):
            starts, ends = restore_offsets(rewriter, old, new, rows_of(encoded.bounds), starts, ends)
        return Alignment(starts, ends, words)

    return Encoded(encoded.ids, encoded.bounds, align)


def _have_same_control_tokens(first: Matches, second: Matches, model: SubwordModel) -> bool:
    """Tell whether the same control tokens stand at the same positions.

    Added words do not count. Like any word, "McDonald's" is still found where the text had a curly apostrophe.
    """

    def list_control_tokens(tokens: Matches) -> list[tuple[int, int]]:
        found = zip(tokens.ids.tolist(), tokens.outer_starts.tolist(), strict=True)
        return [(index, start) for index, start in found if not _is_word(model.added_tokens[index])]

    return list_control_tokens(first) == list_control_tokens(second)


def _is_word(token: AddedToken) -> bool:
    return token.normalized and not token.special and token.content.lstrip()[:1].isalnum()
