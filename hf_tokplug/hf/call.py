"""One call of a tokenizer, from its arguments to a `BatchEncoding`."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from transformers.tokenization_utils_base import BatchEncoding, TruncationStrategy
from transformers.utils import PaddingStrategy
from transformers.utils.chat_template_utils import encode_marked_chat

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.inputs import read_inputs
from hf_tokplug.batching.layout import Layout, Padding
from hf_tokplug.batching.row import Row, Source
from hf_tokplug.batching.split_words import encode_split_words
from hf_tokplug.batching.template import Template, count_special, without_special
from hf_tokplug.batching.windows import Truncation, Windows, truncate, whole_texts
from hf_tokplug.ragged import Flags, Ints, flatten, lengths_of
from hf_tokplug.text.batch import TextBatch, without_surrogates
from hf_tokplug.validation import one_of, whole_number

if TYPE_CHECKING:
    from hf_tokplug.hf.base import BaseTokenizer

Options: TypeAlias = Mapping[str, Any]  # the keywords of transformers' `_encode_plus`

_SIDES = ("left", "right")
_FEW_IDS = 4096
_SHORT_TEXT = 400
_NEED_ARRAYS = (
    "is_split_into_words",
    "pad_to_multiple_of",
    "return_length",
    "return_offsets_mapping",
    "return_overflowing_tokens",
    "return_special_tokens_mask",
    "sanitize_control_tokens",
)


def encode_call(tokenizer: "BaseTokenizer", text: Any, text_pair: Any, options: Options) -> BatchEncoding:
    is_short = type(text) is str and len(text) <= _SHORT_TEXT and text_pair is None
    if is_short and not any(map(options.get, _NEED_ARRAYS)) and (output := _encode_short(tokenizer, text, options)):
        return output
    return _encode_with_arrays(tokenizer, text, text_pair, options)


def _encode_short(tokenizer: "BaseTokenizer", text: str, options: Options) -> BatchEncoding | None:
    """One sentence in plain Python, where the tokenizer offers that and nothing is truncated or padded."""
    if (ids := tokenizer._encode_short(without_surrogates(text))) is None:
        return None
    if options.get("add_special_tokens", True):
        ids = tokenizer.build_inputs_with_special_tokens(ids)
    limit = (
        tokenizer.model_max_length
        if options.get("max_length") is None
        else whole_number("max_length", options["max_length"], 0)
    )
    if len(ids) > limit or options.get("padding_strategy") == PaddingStrategy.MAX_LENGTH:
        return None
    data = {field: [int(field == "attention_mask")] * len(ids) for field in _fields(tokenizer, options)}
    data["input_ids"] = ids
    encode_fully = partial(_encode_with_arrays, tokenizer._as_it_is_now(), text, None, options)
    row = Row(lambda: encode_fully().encodings[0].source(), n_sequences=1)
    return BatchEncoding(data, [row], options.get("return_tensors"), prepend_batch_axis=True)


def _encode_with_arrays(tokenizer: "BaseTokenizer", text: Any, text_pair: Any, options: Options) -> BatchEncoding:
    sequences, is_pair, is_batch = read_inputs(text, text_pair, options.get("is_split_into_words", False))
    encoded = _encode_sequences(tokenizer, sequences, options)
    lengths = lengths_of(encoded.bounds).reshape(-1, 2 if len(sequences) > len(is_pair) else 1)
    templates = [(tokenizer._template(pair), users) for pair in (False, True) if (users := is_pair == pair).any()]
    if not options.get("add_special_tokens", True):
        templates = [(without_special(template), users) for template, users in templates]
    layout = Layout(encoded, _windows(tokenizer, lengths, templates, options), templates, _padding(tokenizer, options))

    tensors, has_windows = options.get("return_tensors"), options.get("return_overflowing_tokens")
    data = {field: layout.rows(field, as_array=tensors is not None) for field in _fields(tokenizer, options)}
    if not is_batch and tensors is None and not has_windows:
        data = {field: rows[0] for field, rows in data.items()}
    if options.get("return_length"):
        data["length"] = layout.row_lengths.tolist()
    if has_windows:
        data["overflow_to_sample_mapping"] = layout.samples.tolist()
    longest = range(layout.row_lengths.max(initial=0))
    tokenizer._eventual_warn_about_too_long_sequence(longest, options.get("max_length"), options.get("verbose", True))
    if options.get("sanitize_control_tokens"):
        return BatchEncoding(data, tensor_type=tensors)

    if len(encoded.ids) > 2 * layout.bounds[-1] + _FEW_IDS:
        # A result may be kept for long, so it holds the texts rather than the many ids that were cut off.
        texts = [sequence if isinstance(sequence, str) else list(sequence) for sequence in sequences]
        layout.forget_ids(partial(_encode_sequences, tokenizer._as_it_is_now(), texts, options))
    to_tokens, pairs = tokenizer.convert_ids_to_tokens, is_pair[layout.samples].tolist()
    rows = [Row(partial(Source, layout, index, to_tokens), 1 + pair) for index, pair in enumerate(pairs)]
    return BatchEncoding(data, rows, tensor_type=tensors)


def _encode_sequences(tokenizer: "BaseTokenizer", sequences: list[Any], options: Options) -> Encoded:
    if options.get("sanitize_control_tokens"):
        return Encoded(*flatten([encode_marked_chat(tokenizer, chat) for chat in sequences]), _no_alignment)
    are_words = options.get("is_split_into_words", False)
    aligned = are_words or options.get("return_offsets_mapping", False)  # whoever passes words wants word ids
    recognize = tokenizer._recognize(options.get("split_special_tokens"))
    encode = partial(tokenizer._encode_batch, recognize=recognize, aligned=aligned)
    return (
        encode_split_words(sequences, tokenizer._word_space, encode) if are_words else encode(TextBatch.of(sequences))
    )


def _no_alignment() -> Alignment:
    raise ValueError("A chat encoded with sanitize_control_tokens=True has no offsets or word ids.")


def _windows(
    tokenizer: "BaseTokenizer", lengths: Ints, templates: list[tuple[Template, Flags]], options: Options
) -> Windows:
    strategy = options.get("truncation_strategy", TruncationStrategy.DO_NOT_TRUNCATE)
    if strategy == TruncationStrategy.DO_NOT_TRUNCATE or not templates:
        return whole_texts(lengths)
    truncation = Truncation(
        strategy=strategy.value,
        max_length=whole_number("max_length", options.get("max_length"), 0),
        side=one_of("truncation_side", tokenizer.truncation_side, _SIDES),
        stride=whole_number("stride", options.get("stride", 0), 0),
        keep_overflow=options.get("return_overflowing_tokens", False),
    )
    special_counts = np.sum([count_special(template) * users for template, users in templates], axis=0)
    return truncate(lengths, special_counts, truncation)


def _padding(tokenizer: "BaseTokenizer", options: Options) -> Padding | None:
    if (strategy := options.get("padding_strategy", PaddingStrategy.DO_NOT_PAD)) == PaddingStrategy.DO_NOT_PAD:
        return None
    return Padding(
        length=whole_number("max_length", options.get("max_length"), 0)
        if strategy == PaddingStrategy.MAX_LENGTH
        else None,
        multiple=whole_number("pad_to_multiple_of", options.get("pad_to_multiple_of") or 1, 1),
        side=one_of("padding_side", options.get("padding_side") or tokenizer.padding_side, _SIDES),
        token_id=tokenizer.pad_token_id,
        type_id=tokenizer.pad_token_type_id,
    )


def _fields(tokenizer: "BaseTokenizer", options: Options) -> list[str]:
    fields = ["input_ids"]
    for field in ("token_type_ids", "attention_mask"):
        wanted = options.get(f"return_{field}")
        fields += [field] if (field in tokenizer.model_input_names if wanted is None else wanted) else []
    fields += ["special_tokens_mask"] if options.get("return_special_tokens_mask") else []
    return fields + (["offset_mapping"] if options.get("return_offsets_mapping") else [])
