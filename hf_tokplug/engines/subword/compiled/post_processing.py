"""What a Rust post-processor does: it puts special tokens around the texts, and it may trim offsets."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer, models, pre_tokenizers

from hf_tokplug.batching.encoded import Alignment, Encoded, Offsets
from hf_tokplug.batching.template import Part, Template, Templates
from hf_tokplug.core.ragged import Ints
from hf_tokplug.engines.subword.compiled.character_classes import WHITE_SPACE
from hf_tokplug.engines.subword.tokenizer_json.parts import CustomPart, list_steps

_TEMPLATE_TYPES = ("TemplateProcessing", "BertProcessing", "RobertaProcessing")
_TRIMMED = f"Ġ{WHITE_SPACE}"


class PostProcessing(NamedTuple):
    with_special: Templates
    without_special: Templates
    special_tokens: Mapping[int, str]  # as the templates write them
    trims_offsets: bool
    keeps_prefix_space: bool  # whether trimming leaves one space before a text's first token


def read_post_processing(tokenizer: Tokenizer) -> PostProcessing | None:
    """Read the post-processor, or return None if it does more than a `PostProcessing` can say."""
    try:
        steps = list_steps(tokenizer, "post_processor")
    except CustomPart:
        return None
    trimming = [step for step in steps if step.get("trim_offsets")]
    kinds = ["template" if step["type"] in _TEMPLATE_TYPES else step["type"] for step in steps]
    if kinds not in (["ByteLevel"], ["template"], ["ByteLevel", "template"]) or len(trimming) > 1:
        return None
    for name, texts in (("single", ["A"]), ("pair", ["A", "B"])):
        pieces = steps[-1].get(name)
        if pieces is not None and [piece["Sequence"]["id"] for piece in pieces if "Sequence" in piece] != texts:
            return None

    rows = [_encode_toy_texts(tokenizer, size, with_special) for with_special in (True, False) for size in (1, 2)]
    single, pair, bare_single, bare_pair = map(_read_template, rows)
    special_tokens = {
        index: token
        for row in rows
        for index, token, is_special in zip(row.ids, row.tokens, row.special_tokens_mask, strict=True)
        if is_special
    }
    keeps_prefix_space = any(step["add_prefix_space"] for step in trimming)
    return PostProcessing((single, pair), (bare_single, bare_pair), special_tokens, bool(trimming), keeps_prefix_space)


def _encode_toy_texts(source: Tokenizer, size: int, with_special: bool) -> Encoding:
    """Run the post-processor on texts of two tokens, of which one fits in a window."""
    toy = Tokenizer(models.WordLevel({"a": 0}, unk_token="a"))
    toy.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    toy.post_processor = source.post_processor
    toy.enable_truncation(size + with_special * toy.num_special_tokens_to_add(size == 2))
    return toy.encode(*["a a"] * size, add_special_tokens=with_special)


def _read_template(row: Encoding) -> Template:
    """Read a template from the toy texts' first window.

    Rust does not give a text's later windows the template's type id. So we also read the type ids of the overflowing
    row in which each text is in its second window.
    """
    all_later = row.overflowing[len(row.overflowing) // 2]
    columns = zip(row.special_tokens_mask, row.sequence_ids, row.ids, row.type_ids, all_later.type_ids, strict=True)
    return tuple(
        Part(None, index, type_id) if is_special else Part(sequence, 0, type_id, overflow_type_id)
        for is_special, sequence, index, type_id, overflow_type_id in columns
    )


def trim_offsets(
    encoded: Encoded, token_of: Callable[[int], str | None], keeps_prefix_space: bool, by_window: bool = True
) -> Encoded:
    """Move each token's offsets inwards by as many characters as its string has spaces at that end.

    Rust trims after it has truncated, so it takes the first token of each window for the first of a text. `by_window`
    asks for the same.
    """

    def align() -> Alignment:
        alignment = encoded.alignment
        distinct_ids, inverse = np.unique(encoded.ids, return_inverse=True)
        counts = [_count_spaces(token_of(index) or "") for index in distinct_ids.tolist()]
        spaces = np.array(counts, np.int64).reshape(-1, 2)[inverse]
        for index, token in alignment.verbatim.items():
            spaces[index] = _count_spaces(token)
        leading, trailing = spaces.T

        is_prefix = (leading == 1) & keeps_prefix_space
        if_first = _trim(alignment, leading * ~is_prefix, trailing) if by_window else None
        starts, ends = _trim(alignment, leading * ~(is_prefix & (alignment.starts == 0)), trailing)
        return alignment._replace(starts=starts, ends=ends, if_first_in_window=if_first)

    return Encoded(encoded.ids, encoded.bounds, align)


def _count_spaces(token: str) -> tuple[int, int]:
    return len(token) - len(token.lstrip(_TRIMMED)), len(token) - len(token.rstrip(_TRIMMED))


def _trim(alignment: Alignment, leading: Ints, trailing: Ints) -> Offsets:
    starts = np.minimum(alignment.starts + leading, alignment.ends)
    ends = np.where(alignment.ends >= trailing, np.maximum(alignment.ends - trailing, starts), alignment.ends)
    return Offsets(starts, ends)
