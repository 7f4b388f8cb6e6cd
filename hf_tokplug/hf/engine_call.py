"""One call of one of our tokenizers: what its engine has to encode, given transformers' keywords."""

from collections.abc import Callable, Sequence
from functools import partial

from transformers.tokenization_utils_base import BatchEncoding, PreTrainedTokenizerBase

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.inputs import Given, Inputs, read_inputs
from hf_tokplug.batching.row_sources import OneText
from hf_tokplug.batching.split_words import encode_split_words
from hf_tokplug.batching.template import Templates, read_edges, without_special
from hf_tokplug.batching.trimming import with_trimmed_offsets
from hf_tokplug.core.ragged import flatten
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.base import Engine
from hf_tokplug.hf.call import Content, Options, is_one_plain_text, lay_out, lay_out_one, write_one_row
from hf_tokplug.hf.compatibility import encode_marked_chat
from hf_tokplug.hf.labels import encode_sparing_chats, find_assistant_headers


def call_without_options(
    tokenizer: PreTrainedTokenizerBase, engine: Engine, templates: Templates, text: str
) -> BatchEncoding:
    """Do `tokenizer(text)`. Reading options that nobody has set would take as long as encoding a sentence."""
    edges = read_edges(templates[0])
    if edges is None or tokenizer.split_special_tokens or engine.corrects_spelling:
        return call_engine(tokenizer, engine, templates, text, None, {})
    batch = TextBatch.of_one(text)
    encoded = engine.encode(batch, Recognize.ALL)
    finished = partial(with_trimmed_offsets, encoded, batch) if tokenizer.trim_offsets else encoded
    source = OneText(finished, templates, edges, engine.list_tokens)
    return write_one_row(tokenizer, encoded.ids.tolist(), edges, source, {})


def call_engine(
    tokenizer: PreTrainedTokenizerBase,
    engine: Engine,
    templates: Templates,
    text: Given,
    text_pair: Given,
    options: Options,
) -> BatchEncoding:
    if not options.get("add_special_tokens", True):
        templates = without_special(templates[0]), without_special(templates[1])
    if is_one_plain_text(text, text_pair, options):
        encode = _choose_encoding(tokenizer, engine, options)
        encoded = encode(TextBatch.of_one(text))
        content = Content(lambda: encode(TextBatch.of_one(text)), templates, engine.list_tokens, not engine.is_random)
        return lay_out_one(tokenizer, encoded.ids.tolist(), content, options, encoded)

    inputs = read_inputs(text, text_pair, options.get("is_split_into_words", False))
    content = Content(
        _prepare_encoding(tokenizer, engine, inputs, options), templates, engine.list_tokens, not engine.is_random
    )
    return lay_out(tokenizer, content, inputs, options)


def _prepare_encoding(
    tokenizer: PreTrainedTokenizerBase, engine: Engine, inputs: Inputs, options: Options
) -> Callable[[], Encoded]:
    """Make the function that gives the flat ids of the inputs, now or later."""
    if options.get("sanitize_control_tokens"):
        return partial(_encode_chats, tokenizer, inputs.texts)
    if options.get("is_split_into_words"):
        # A word alone does not show whether it is a name, code or foreign, so its spelling is not corrected.
        encode = _choose_encoding(tokenizer, engine.without_correction(), options)
        return partial(encode_split_words, list(map(list, inputs.texts)), engine.word_space, encode)
    encode = _choose_encoding(tokenizer, engine, options)
    return lambda: encode(TextBatch.of(inputs.texts))


def _choose_encoding(
    tokenizer: PreTrainedTokenizerBase, engine: Engine, options: Options
) -> Callable[[TextBatch], Encoded]:
    split_special_tokens = options.get("split_special_tokens")
    if split_special_tokens is None:
        split_special_tokens = tokenizer.split_special_tokens
    # Whoever passes split words is after word ids.
    aligned = bool(options.get("is_split_into_words") or options.get("return_offsets_mapping"))
    recognize = Recognize.for_option(split_special_tokens)
    encode = partial(engine.encode, recognize=recognize, aligned=aligned)
    if tokenizer.chat_template and engine.corrects_spelling:
        encode_chats = partial(engine.without_correction().encode, recognize=recognize, aligned=aligned)
        encode = partial(encode_sparing_chats, encode, encode_chats, find_assistant_headers(tokenizer))
    if split_special_tokens and tokenizer._unsplittable_ids:
        encode = partial(encode_or_refuse, encode, tokenizer._unsplittable_ids)
    if tokenizer.trim_offsets:
        return lambda batch: with_trimmed_offsets(encode(batch), batch)
    return encode


def encode_or_refuse(encode: Callable[[TextBatch], Encoded], unsplittable_ids: list[int], batch: TextBatch) -> Encoded:
    """Encode untrusted text, and refuse it if it gives the id of a special token that cannot be read as plain text."""
    encoded = encode(batch)
    for index in unsplittable_ids:
        if index in encoded.ids:
            raise ValueError(
                f"A text holds a special token that cannot be split, since its id, {index}, is also that of its "
                "character. Remove that character from the text before you encode it."
            )
    return encoded


def _encode_chats(tokenizer: PreTrainedTokenizerBase, chats: Sequence[str]) -> Encoded:
    def refuse_alignment() -> Alignment:
        raise ValueError("A chat encoded with sanitize_control_tokens=True has no offsets or word ids.")

    ids, bounds = flatten([encode_marked_chat(tokenizer, chat) for chat in chats])
    return Encoded(ids, bounds, refuse_alignment)
