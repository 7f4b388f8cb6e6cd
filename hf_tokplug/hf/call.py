"""One call of a tokenizer, from transformers' keywords and flat ids to a `BatchEncoding`."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from transformers.tokenization_utils_base import BatchEncoding, PreTrainedTokenizerBase, TruncationStrategy
from transformers.utils import PaddingStrategy, is_torch_available

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.batching.inputs import Inputs
from hf_tokplug.batching.layout import NO_PADDING, Padding
from hf_tokplug.batching.output import ListTokens, Output, Shape
from hf_tokplug.batching.row import Rows
from hf_tokplug.batching.row_sources import EVERYTHING, OneText
from hf_tokplug.batching.template import Edges, Templates, count_special, read_edges
from hf_tokplug.batching.windows import Truncation
from hf_tokplug.core.ragged import lengths_of
from hf_tokplug.core.validation import one_of, whole_number

Options: TypeAlias = Mapping[str, Any]  # the keywords of transformers' `_encode_plus`

_SIDES = ("left", "right")
_FEW_IDS = 4096
_NOT_FOR_ONE_ROW = ("pad_to_multiple_of", "return_length", "return_overflowing_tokens", "sanitize_control_tokens")


class Content(NamedTuple):
    """What goes into the rows of a call."""

    encode: Callable[[], Encoded]
    templates: Templates
    list_tokens: ListTokens
    is_repeatable: bool = True  # whether `encode` gives the same again


def lay_out(tokenizer: PreTrainedTokenizerBase, content: Content, inputs: Inputs, options: Options) -> BatchEncoding:
    """Encode the inputs, and lay them out as the options and the tokenizer's attributes say."""
    if not inputs.is_batch and inputs.pair_sizes is None and _gives_one_plain_row(options):
        encoded = content.encode()
        return lay_out_one(tokenizer, encoded.ids.tolist(), content, options, encoded)
    return _lay_out_rows(tokenizer, content, inputs, options)


def _lay_out_rows(
    tokenizer: PreTrainedTokenizerBase, content: Content, inputs: Inputs, options: Options
) -> BatchEncoding:
    truncation = _read_truncation(tokenizer, content.templates, options)
    returns_overflow = bool(options.get("return_overflowing_tokens"))
    shape = Shape(content.templates, truncation, _read_padding(tokenizer, options), returns_overflow)
    output = Output(content.encode(), inputs.pair_sizes, shape, content.list_tokens)
    layout = output.layout

    names = _list_fields(tokenizer, options)
    tensor_type = options.get("return_tensors")
    rows = range(layout.row_count)
    data: dict[str, Any]
    can_be_arrays = tensor_type == "np" or (tensor_type is not None and layout.shortest == layout.longest)
    if can_be_arrays and layout.shortest > 0:  # transformers makes an empty row an array of floats
        data = {name: output.array(name) for name in names}
    elif inputs.is_batch or returns_overflow or tensor_type is not None:
        data = {name: output.lists(name, rows) for name in names}
    else:
        data = {name: output.lists(name, rows)[0] for name in names}
    if options.get("return_length"):
        data["length"] = lengths_of(layout.find_bounds(rows)).tolist()
    if returns_overflow:
        data["overflow_to_sample_mapping"] = output.sample_of_row.tolist()
    _warn_if_too_long(tokenizer, layout.longest, options)
    if options.get("sanitize_control_tokens"):
        return _make_batch_encoding(data, None, None, tensor_type)

    if _should_forget(content, len(output.encoded.ids), layout.id_count):
        output.forget_ids(content.encode)
    first_size = int(layout.windows.sizes[0]) if rows else None
    return _make_batch_encoding(data, Rows(output, len(rows)), first_size, tensor_type)


def is_one_plain_text(text: object, text_pair: object, options: Options) -> bool:
    """Tell whether a call needs only the ids of one string, so that a caller can go straight to `lay_out_one`."""
    if type(text) is not str or text_pair is not None:
        return False
    if not options:
        return True
    needs_alignment = options.get("is_split_into_words") or options.get("return_offsets_mapping")
    return not needs_alignment and _gives_one_plain_row(options)


def _gives_one_plain_row(options: Options) -> bool:
    """Tell whether `lay_out_one` can follow these options. It truncates, but makes no padding and no further rows."""
    return not (
        any(map(options.get, _NOT_FOR_ONE_ROW))
        or options.get("padding_strategy") == PaddingStrategy.MAX_LENGTH
        or options.get("truncation_strategy") == TruncationStrategy.ONLY_SECOND
        or (options.get("return_offsets_mapping") and options.get("return_tensors") is not None)
    )


def lay_out_one(
    tokenizer: PreTrainedTokenizerBase,
    ids: list[int],
    content: Content,
    options: Options,
    encoded: Encoded | None = None,
) -> BatchEncoding:
    """Lay out one text that has these ids. For so few ids, lists are much quicker than arrays.

    A caller that has the result of `content.encode` already passes it as `encoded`.
    """
    edges = read_edges(content.templates[0])
    truncation = _read_truncation(tokenizer, content.templates, options) if options else None
    if edges is None or (truncation is not None and truncation.max_length <= edges.size):
        return _lay_out_rows(tokenizer, content, Inputs([], None, is_batch=False), options)
    kept = EVERYTHING
    if truncation is not None:
        room = truncation.max_length - edges.size
        kept = slice(room) if truncation.side == "right" else slice(-room, None)
        ids = ids[kept]
    if truncation is not None and encoded is not None and _should_forget(content, len(encoded.ids), len(ids)):
        encoded = None
    padding = _read_padding(tokenizer, options) if options else NO_PADDING
    source = OneText(
        encoded or content.encode, content.templates, edges, content.list_tokens, kept, truncation, padding
    )
    return write_one_row(tokenizer, ids, edges, source, options)


def write_one_row(
    tokenizer: PreTrainedTokenizerBase, ids: list[int], edges: Edges, source: OneText, options: Options
) -> BatchEncoding:
    """Write the fields of a text that keeps these ids."""
    row = [*edges.ids_before, *ids, *edges.ids_after] if edges.size else ids
    data: dict[str, Any] = {"input_ids": row}
    names = _list_fields(tokenizer, options) if options else tokenizer.model_input_names
    if "token_type_ids" in names:
        data["token_type_ids"] = [*edges.types_before, *[edges.type_id] * len(ids), *edges.types_after]
    if "attention_mask" in names:
        data["attention_mask"] = [1] * len(row)
    if options.get("return_special_tokens_mask"):
        data["special_tokens_mask"] = [1] * len(edges.ids_before) + [0] * len(ids) + [1] * len(edges.ids_after)
    if options.get("return_offsets_mapping"):
        data["offset_mapping"] = list(zip(source.row("starts", 0), source.row("ends", 0), strict=True))
    _warn_if_too_long(tokenizer, len(row), options)
    tensor_type = options.get("return_tensors")
    if tensor_type is not None:
        data = {name: np.array([values], np.int64) for name, values in data.items()}
    return _make_batch_encoding(data, Rows(source, 1), 1, tensor_type)


def _should_forget(content: Content, encoded_ids: int, returned_ids: int) -> bool:
    """Tell whether truncation cut off so many ids that a result should free them, and encode again on demand."""
    return encoded_ids > 2 * returned_ids + _FEW_IDS and content.is_repeatable


def _make_batch_encoding(
    data: dict[str, Any], rows: Rows | None, first_size: int | None, tensor_type: str | None
) -> BatchEncoding:
    # The constructor would copy the data key by key, and make the first row to ask for its size.
    result = object.__new__(BatchEncoding)
    result.data = data
    result._encodings = rows
    result._n_sequences = first_size
    if tensor_type is None:
        return result
    if tensor_type == "pt" and is_torch_available():
        import torch  # takes seconds

        # transformers would copy each array. Like it, this follows torch's default device.
        data.update({name: torch.as_tensor(array) for name, array in data.items() if isinstance(array, np.ndarray)})
    return result.convert_to_tensors(tensor_type)


def _warn_if_too_long(tokenizer: PreTrainedTokenizerBase, length: int, options: Options) -> None:
    if length > tokenizer.model_max_length:
        ids = range(length)
        tokenizer._eventual_warn_about_too_long_sequence(ids, options.get("max_length"), options.get("verbose", True))


def _read_truncation(tokenizer: PreTrainedTokenizerBase, templates: Templates, options: Options) -> Truncation | None:
    strategy = options.get("truncation_strategy", TruncationStrategy.DO_NOT_TRUNCATE)
    if strategy == TruncationStrategy.DO_NOT_TRUNCATE:
        return None
    return Truncation(
        strategy=strategy.value,
        max_length=whole_number("max_length", options.get("max_length"), 0),
        side=one_of("truncation_side", tokenizer.truncation_side, _SIDES),
        stride=whole_number("stride", options.get("stride", 0), 0),
        special_counts=(count_special(templates[0]), count_special(templates[1])),
    )


def _read_padding(tokenizer: PreTrainedTokenizerBase, options: Options) -> Padding:
    strategy = options.get("padding_strategy", PaddingStrategy.DO_NOT_PAD)
    if strategy == PaddingStrategy.DO_NOT_PAD:
        return NO_PADDING
    is_fixed = strategy == PaddingStrategy.MAX_LENGTH
    return Padding(
        length=whole_number("max_length", options.get("max_length"), 0) if is_fixed else None,
        multiple=whole_number("pad_to_multiple_of", options.get("pad_to_multiple_of") or 1, 1),
        side=one_of("padding_side", options.get("padding_side") or tokenizer.padding_side, _SIDES),
        token_id=tokenizer.pad_token_id,
        type_id=tokenizer.pad_token_type_id,
    )


def _list_fields(tokenizer: PreTrainedTokenizerBase, options: Options) -> list[str]:
    names = ["input_ids"]
    for name, option in (("token_type_ids", "return_token_type_ids"), ("attention_mask", "return_attention_mask")):
        is_wanted = options.get(option)
        if name in tokenizer.model_input_names if is_wanted is None else is_wanted:
            names.append(name)
    if options.get("return_special_tokens_mask"):
        names.append("special_tokens_mask")
    if options.get("return_offsets_mapping"):
        names.append("offset_mapping")
    return names
