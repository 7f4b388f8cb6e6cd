"""Variants of a `tokenizers.Tokenizer`, made by editing its parts. They share its model wherever they can."""

import json
import secrets
from collections.abc import Mapping
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.template import Part, Template

# Two noncharacters, which normalisers leave alone. Put into the text, they are a boundary and then vanish.
BOUNDARY = "\ufdd0\ufdd1"
# Never saved or shown, so no text can spell a piece that starts with it.
_SECRET = f"{BOUNDARY}{secrets.token_hex(8)}"
_PARTS = ("normalizer", "pre_tokenizer", "post_processor", "decoder")


def load(content: bytes) -> Tokenizer:
    tokenizer = Tokenizer.from_buffer(content)
    if isinstance(tokenizer.model, models.Unigram):
        tokenizer.model = _exact_unigram(json.loads(content)["model"])
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _exact_unigram(model: dict[str, Any]) -> Any:
    """The library's JSON reader can be off in a score's last bit, which decides ties such as that in "....."."""
    return models.Unigram(list(map(tuple, model["vocab"])), model.get("unk_id"), model.get("byte_fallback", False))


def variant(source: Tokenizer, added_tokens: Mapping[int, Any], **parts: Any) -> Tokenizer:
    """A tokenizer like `source`, without its padding and truncation, and with these added tokens and parts."""
    tokenizer = Tokenizer(parts.get("model", source.model))
    for name in _PARTS:
        if (part := parts.get(name, getattr(source, name))) is not None:
            setattr(tokenizer, name, part)
    tokenizer.add_tokens(list(added_tokens.values()))
    return tokenizer


def state_of(tokenizer: Tokenizer) -> list[Any]:
    """All that a caller can edit, short of the vocabulary."""
    parts = [None if (part := getattr(tokenizer, name)) is None else part.__getstate__() for name in _PARTS]
    return [*parts, len(tokenizer.get_added_tokens_decoder()), getattr(tokenizer.model, "dropout", None)]


def restricted(source: Tokenizer, added_tokens: Mapping[int, Any], recognize: Recognize, **parts: Any) -> Tokenizer:
    """A variant from which text can get only the added tokens that `recognize` allows."""
    if recognize is not Recognize.ALL:
        hidden = {token.content: _hide(token.content) for token in added_tokens.values() if token.special}
        parts["model"] = _rename_pieces(source, hidden)
        # They stay as added tokens under names that no text spells, so that the tokens after them keep their ids.
        allowed = recognize.among(added_tokens)
        added_tokens = {
            index: token if index in allowed else AddedToken(_hide(token.content), special=True, normalized=False)
            for index, token in added_tokens.items()
            if index in allowed or source.model.token_to_id(token.content) is None
        }
    tokenizer = variant(source, added_tokens, **parts)
    tokenizer.encode_special_tokens = recognize is not Recognize.ALL
    return tokenizer


def _hide(piece: str) -> str:
    return f"{_SECRET}{piece}"


def with_boundaries(source: Tokenizer) -> Any:
    """The source's pre-tokenizer, made to cut at each BOUNDARY without adding a space there."""
    if source.normalizer is not None and BOUNDARY not in source.normalizer.normalize_str(f"a{BOUNDARY}b"):
        raise ValueError("No pre-tokenizer can go in front of this model: its normalizer removes boundary marks.")
    steps = _steps_of(source)
    for step in list(steps):
        if step["type"] == "ByteLevel" and step["add_prefix_space"]:
            # It would add a space after every cut, so add the one at the start beforehand.
            step["add_prefix_space"] = False
            steps.insert(0, {"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False})

    place, pattern = 0, BOUNDARY
    for index, step in enumerate(steps):
        if _prepends(step):
            place = index + 1
            if index:  # an earlier step may have left a mark alone, which then gained a false "▁"
                pattern = rf"\A\x{{{ord(step['replacement']):x}}}(?:{BOUNDARY})+\z|{BOUNDARY}"
    steps.insert(place, {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": False})
    return _load_part("pre_tokenizer", {"type": "Sequence", "pretokenizers": steps})


def adds_prefix(source: Tokenizer) -> bool:
    """Whether its pre-tokenizer puts a space or "▁" before each piece of text that it is given."""
    return any(_prepends(step) or step.get("add_prefix_space") for step in _steps_of(source))


def reads_chunks_alone(source: Tokenizer) -> bool:
    """Whether a text's ids are surely those of its chunks between white space, each encoded alone."""
    steps, normalizer = _steps_of(source), source.normalizer
    drops_spaces = bool(steps) and steps[0]["type"] in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit")
    tokens = [token.content for token in source.get_added_tokens_decoder().values()]
    return (
        drops_spaces
        and (normalizer is None or isinstance(normalizer, normalizers.BertNormalizer | normalizers.Lowercase))
        and all(token.isascii() and token.split() == [token] for token in tokens)
        and not (adds_prefix(source) or getattr(source.model, "dropout", None))
    )


def _prepends(step: dict[str, Any]) -> bool:
    return step["type"] == "Metaspace" and step["prepend_scheme"] != "never"


def _steps_of(source: Tokenizer) -> list[dict[str, Any]]:
    return [] if source.pre_tokenizer is None else _steps(json.loads(source.pre_tokenizer.__getstate__()))


def _steps(pre_tokenizer: dict[str, Any]) -> list[dict[str, Any]]:
    if pre_tokenizer["type"] != "Sequence":
        return [pre_tokenizer]
    return [step for inner in pre_tokenizer["pretokenizers"] for step in _steps(inner)]


def _load_part(name: str, description: dict[str, Any]) -> Any:
    empty_model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    return getattr(Tokenizer.from_str(json.dumps({"model": empty_model, name: description})), name)


def _rename_pieces(source: Tokenizer, names: Mapping[str, str]) -> Any:
    """The source's model, unable to spell these pieces. A Unigram model emits "</s>" for that plain text."""
    # A single character stays, since nothing else can spell it.
    hidden = {old: new for old, new in names.items() if len(old) > 1 and source.model.token_to_id(old) is not None}
    if not hidden:
        return source.model
    model = json.loads(source.model.__getstate__())
    if model["type"] == "Unigram":
        model["vocab"] = [[hidden.get(piece, piece), score] for piece, score in model["vocab"]]
    else:
        model["vocab"] = {hidden.get(piece, piece): index for piece, index in model["vocab"].items()}
        model["unk_token"] = hidden.get(model["unk_token"], model["unk_token"])
    if model["type"] == "BPE":
        prefix = model["continuing_subword_prefix"] or ""
        merges = model["merges"]
        model["merges"] = [[a, b] for a, b in merges if hidden.keys().isdisjoint([a, b, a + b.removeprefix(prefix)])]
    return _exact_unigram(model) if model["type"] == "Unigram" else _load_part("model", model)


def token_locator(source: Tokenizer, added_tokens: Mapping[int, Any]) -> Tokenizer:
    """Finds added tokens just as `source` does, after its normalizer, and gives all other text the id 0."""
    only_unknown = models.WordLevel({BOUNDARY: 0}, unk_token=BOUNDARY)
    return variant(source, added_tokens, model=only_unknown, pre_tokenizer=None, post_processor=None)


def read_template(source: Tokenizer, pair: bool) -> Template:
    """See what the post-processor does to texts of one token."""
    probe = Tokenizer(models.WordLevel({"a": 0}, unk_token="a"))
    if source.post_processor is not None:
        probe.post_processor = source.post_processor
    out = probe.encode("a", "a" if pair else None)
    columns = zip(out.special_tokens_mask, out.sequence_ids, out.ids, out.type_ids, strict=True)
    return tuple(Part(None if special else sequence, index, type_id) for special, sequence, index, type_id in columns)


def single_bytes(special_tokens: list[str]) -> Tokenizer:
    """Byte-level BPE without merges, with the bytes in their own order."""
    # A printable byte is its own symbol. The others take the symbols from U+0100 on, in order.
    symbols = set(pre_tokenizers.ByteLevel.alphabet())
    spare = iter(sorted(symbol for symbol in symbols if ord(symbol) > 255))
    entries = [*special_tokens, *(chr(byte) if chr(byte) in symbols else next(spare) for byte in range(256))]
    tokenizer = Tokenizer(models.BPE({entry: index for index, entry in enumerate(entries)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(special_tokens)
    return tokenizer
