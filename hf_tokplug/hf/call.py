"""One call of a tokenizer, from transformers' keywords to a `BatchEncoding`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from transformers.tokenization_utils_base import BatchEncoding, PreTrainedTokenizerBase, TruncationStrategy
from transformers.utils import PaddingStrategy

from hf_tokplug.batching import windows
from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.inputs import Inputs
from hf_tokplug.batching.layout import NO_PADDING, Layout, Padding
from hf_tokplug.batching.output import Cuts, Output
from hf_tokplug.batching.row import Row, WholeTextRow, rows_in
from hf_tokplug.batching.split_words import encode_split_words
from hf_tokplug.batching.template import Template, count_special, without_special
from hf_tokplug.batching.trimming import encode_trimmed
from hf_tokplug.batching.windows import Truncation, Window
from hf_tokplug.engines.base import Engine
from hf_tokplug.hf.bridges import encode_marked_chat
from hf_tokplug.ragged import flatten
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.validation import one_of, whole_number

Options: TypeAlias = Mapping[str, Any]  # the keywords of transformers' `_encode_plus`
Templates: TypeAlias = dict[int, Template]  # by the number of texts in a sample

_SIDES = ("left", "right")
_FEW_IDS = 4096


def encode_call(
    tokenizer: PreTrainedTokenizerBase, engine: Engine, inputs: Inputs, templates: Templates, options: Options
) -> BatchEncoding:
    """Encode the inputs with the engine, and lay them out as the options and the tokenizer's attributes say."""
    if not options.get("add_special_tokens", True):
        templates = {size: without_special(template) for size, template in templates.items()}
    encode = _encoder(tokenizer, engine, inputs, options)
    encoded = encode()
    samples = windows.whole_samples(encoded.bounds, inputs.sample_sizes)
    rows, sample_of_row, cuts = _cut(samples, _truncation(tokenizer, templates, options), options)
    layout = Layout(rows, templates, _padding(tokenizer, options))
    output = Output(encoded, layout, engine.token_of, cuts)
    encodings = rows_in(output)  # first, or making them has the garbage collector walk through all the lists

    data = _fields(output, _field_names(tokenizer, options), inputs.is_batch, options)
    if options.get("return_length"):
        data["length"] = list(layout.lengths)
    if options.get("return_overflowing_tokens"):
        data["overflow_to_sample_mapping"] = list(sample_of_row)
    longest = range(layout.longest)
    tokenizer._eventual_warn_about_too_long_sequence(longest, options.get("max_length"), options.get("verbose", True))
    if options.get("sanitize_control_tokens"):
        return _batch_encoding(data, None, options)

    # A result may be kept for long, so it holds the texts rather than the many ids that were cut off.
    if len(encoded.ids) > 2 * sum(layout.lengths) + _FEW_IDS and not engine.is_random:
        output.forget_ids(encode)
    return _batch_encoding(data, encodings, options)


def encode_bare_call(
    tokenizer: PreTrainedTokenizerBase, engine: Engine, text: str, template: Template
) -> BatchEncoding:
    """What `encode_call` gives for one text with no option, where the model reads ids and an attention mask.

    Reading options that nobody set would take three times as long as encoding a sentence.
    """
    encoded = engine.encode(TextBatch.of_one(text), Recognize.for_option(tokenizer.split_special_tokens))
    ids: list[int] = []
    for part in template:
        ids += [part.token_id] if part.sequence is None else encoded.ids.tolist()
    tokenizer._eventual_warn_about_too_long_sequence(ids, None, True)
    result = BatchEncoding(None, [WholeTextRow(encoded, template, engine.token_of)])
    result.data = {"input_ids": ids, "attention_mask": [1] * len(ids)}
    return result


def _batch_encoding(data: dict[str, object], encodings: list[Row] | None, options: Options) -> BatchEncoding:
    result = BatchEncoding(None, encodings)
    result.data = data  # the constructor would copy it, key by key
    return result.convert_to_tensors(options.get("return_tensors"))


def _encoder(
    tokenizer: PreTrainedTokenizerBase, engine: Engine, inputs: Inputs, options: Options
) -> Callable[[], Encoded]:
    """What gives the flat ids of the inputs, now or later."""
    if options.get("sanitize_control_tokens"):
        return partial(_encode_chats, tokenizer, inputs.texts)
    split_special_tokens = options.get("split_special_tokens")
    if split_special_tokens is None:
        split_special_tokens = tokenizer.split_special_tokens
    recognize = Recognize.for_option(split_special_tokens)
    is_split = options.get("is_split_into_words", False)  # then the caller wants word ids
    aligned = is_split or options.get("return_offsets_mapping", False)
    if is_split:
        engine = engine.for_split_words()
    encode = partial(engine.encode, recognize=recognize, aligned=aligned)
    if tokenizer.trim_offsets:
        encode = partial(encode_trimmed, encode)
    if is_split:
        return partial(encode_split_words, list(map(list, inputs.texts)), engine.word_space, encode)
    return lambda: encode(TextBatch.of(inputs.texts))


def _encode_chats(tokenizer: PreTrainedTokenizerBase, chats: Sequence[str]) -> Encoded:
    def refuse_alignment() -> Alignment:
        raise ValueError("A chat encoded with sanitize_control_tokens=True has no offsets or word ids.")

    ids, bounds = flatten([encode_marked_chat(tokenizer, chat) for chat in chats])
    return Encoded(ids, bounds, refuse_alignment)


def _cut(
    samples: list[Window], truncation: Truncation | None, options: Options
) -> tuple[list[Window], Sequence[int], Cuts | None]:
    """The window of each output row, the sample that it comes from, and what has been cut off."""
    if truncation is None:
        return samples, range(len(samples)), None
    if options.get("return_overflowing_tokens"):
        by_sample = windows.slide(samples, truncation)
    else:
        by_sample = [[windows.truncate(sample, truncation)] for sample in samples]
    rows: list[Window] = []
    sample_of_row = []
    cuts = Cuts(truncation, {})
    for number, of_sample in enumerate(by_sample):
        if of_sample[0] != samples[number]:
            cuts.whole_samples[len(rows)] = samples[number]
        rows += of_sample
        sample_of_row += [number] * len(of_sample)
    return rows, sample_of_row, cuts


def _truncation(tokenizer: PreTrainedTokenizerBase, templates: Templates, options: Options) -> Truncation | None:
    strategy = options.get("truncation_strategy", TruncationStrategy.DO_NOT_TRUNCATE)
    if strategy == TruncationStrategy.DO_NOT_TRUNCATE:
        return None
    return Truncation(
        strategy=strategy.value,
        max_length=whole_number("max_length", options.get("max_length"), 0),
        side=one_of("truncation_side", tokenizer.truncation_side, _SIDES),
        stride=whole_number("stride", options.get("stride", 0), 0),
        special_counts={size: count_special(template) for size, template in templates.items()},
    )


def _padding(tokenizer: PreTrainedTokenizerBase, options: Options) -> Padding:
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


def _field_names(tokenizer: PreTrainedTokenizerBase, options: Options) -> list[str]:
    names = ["input_ids"]
    for name, option in (("token_type_ids", "return_token_type_ids"), ("attention_mask", "return_attention_mask")):
        is_wanted = options.get(option)
        if is_wanted or (is_wanted is None and name in tokenizer.model_input_names):
            names.append(name)
    if options.get("return_special_tokens_mask"):
        names.append("special_tokens_mask")
    if options.get("return_offsets_mapping"):
        names.append("offset_mapping")
    return names


def _fields(output: Output, names: list[str], is_batch: bool, options: Options) -> dict[str, object]:
    """Arrays where tensors are wanted and the rows are equally long. Otherwise lists, which transformers converts."""
    lengths = output.layout.lengths
    wants_tensors = options.get("return_tensors") is not None
    if wants_tensors and len(set(lengths)) == 1:
        return {name: output.array(name) for name in names}
    rows = range(len(lengths))
    if is_batch or wants_tensors or options.get("return_overflowing_tokens"):
        return {name: output.lists(name, rows) for name in names}
    return {name: output.lists(name, rows)[0] for name in names}
