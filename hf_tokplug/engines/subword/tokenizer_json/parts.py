"""The parts of a `tokenizers.Tokenizer` as JSON, which is the only form in which all of them can be read and built."""

import json
from typing import TypeAlias

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from hf_tokplug.core.files import JsonObject

RustPart: TypeAlias = (
    models.Model | normalizers.Normalizer | pre_tokenizers.PreTokenizer | processors.PostProcessor | decoders.Decoder
)

# The key under which a Sequence lists its steps, by the name of the part.
STEPS_KEY = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


class CustomPart(ValueError):
    """A part is written in Python, so it has no JSON."""


def load(content: bytes) -> Tokenizer:
    """Read a tokenizer.json, without its padding and truncation, and with Unigram's scores exact to the last bit."""
    tokenizer = load_as_servers_do(content)
    if isinstance(tokenizer.model, models.Unigram):
        tokenizer.model = build("model", json.loads(content)["model"] | {"type": "Unigram"})
    return tokenizer


def load_as_servers_do(content: bytes) -> Tokenizer:
    """Read a tokenizer.json with the library's own reader, which can be off in the last bit of a Unigram score."""
    tokenizer = Tokenizer.from_buffer(content)
    tokenizer.no_padding()  # transformers sets both anew for each call
    tokenizer.no_truncation()
    return tokenizer


def differ_beyond_ties(tokenizer: Tokenizer | None, ids: list[int], other_ids: list[int]) -> bool:
    """Tell whether two encodings of a text differ by more than the order of tokens that tie.

    Unigram scores "---", "-" the same as "-", "---". Rounding then decides, and Rust reads some scores from a file
    one bit off. No setting is to blame for that, and none would cure it.
    """
    if tokenizer is not None and isinstance(tokenizer.model, models.Unigram):
        return sorted(ids) != sorted(other_ids)
    return ids != other_ids


def serialize(part: RustPart) -> bytes:
    try:
        return part.__getstate__()
    except Exception as error:  # the library raises nothing more specific
        raise CustomPart(str(error)) from None


def describe(part: RustPart) -> JsonObject:
    return json.loads(serialize(part))


def build(name: str, description: JsonObject) -> RustPart:
    """Build the "model", or a part that `STEPS_KEY` names, from its JSON."""
    if name == "model" and description["type"] == "Unigram":
        # The library's JSON reader can be off in a score's last bit, which decides ties such as that in ".....".
        pieces = list(map(tuple, description["vocab"]))
        return models.Unigram(pieces, description.get("unk_id"), description.get("byte_fallback", False))
    empty_model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    holder = Tokenizer.from_str(json.dumps({"model": empty_model, name: description}))
    return getattr(holder, name)


def list_steps(tokenizer: Tokenizer, name: str) -> list[JsonObject]:
    """List one part's steps in order, with every Sequence unpacked. A part that is absent has no steps."""
    part = getattr(tokenizer, name)
    return [] if part is None else _unpack(describe(part), STEPS_KEY[name])


def build_sequence(name: str, steps: list[JsonObject]) -> RustPart:
    return build(name, {"type": "Sequence", STEPS_KEY[name]: steps})


def has_step(tokenizer: Tokenizer, name: str, kind: str) -> bool:
    return any(step["type"] == kind for step in list_steps(tokenizer, name))


def _unpack(description: JsonObject, key: str) -> list[JsonObject]:
    if description["type"] != "Sequence":
        return [description]
    return [step for inner in description[key] for step in _unpack(inner, key)]
