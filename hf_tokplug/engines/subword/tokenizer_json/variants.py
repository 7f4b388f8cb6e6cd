"""Variants of a `tokenizers.Tokenizer`, made by editing its parts. They share its model wherever they can."""

import secrets
from contextlib import suppress

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from hf_tokplug.batching.added_tokens import AddedTokens, Recognize
from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.byte_tokens import byte_symbols
from hf_tokplug.engines.subword.marks import BOUNDARY
from hf_tokplug.engines.subword.tokenizer_json.parts import (
    STEPS_KEY,
    CustomPart,
    RustPart,
    build,
    build_sequence,
    describe,
    list_steps,
)
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

# Never saved or shown, so no text can match a token that starts with it.
_SECRET = f"{BOUNDARY}{secrets.token_hex(8)}"
_CONTROL_CODES = (*range(0x20), *range(0x7F, 0xA0))


def variant(source: Tokenizer, added_tokens: AddedTokens, **parts: RustPart | None) -> Tokenizer:
    """Make a tokenizer like `source`, without its padding and truncation, and with these added tokens and parts."""
    tokenizer = Tokenizer(parts.get("model", source.model))
    for name in STEPS_KEY:
        part = parts.get(name, getattr(source, name))
        if part is not None:
            setattr(tokenizer, name, part)
    tokenizer.add_tokens(list(added_tokens.values()))
    return tokenizer


def copy_exactly(source: Tokenizer) -> Tokenizer:
    """Make a copy that shares only parts written in Python. The library's own copy can move Unigram's scores."""
    parts = {"model": build("model", describe(source.model))}
    for name in STEPS_KEY:
        with suppress(CustomPart):
            part = getattr(source, name)
            parts[name] = None if part is None else build(name, describe(part))
    added_tokens = dict(sorted(source.get_added_tokens_decoder().items()))
    # If a token is added twice, Rust remembers whether it was special or normalized the first time. So the copy gets
    # its tokens twice as well: first with what Rust remembers, and then as they are now.
    special = list_special_tokens(source)
    at_first = {
        index: AddedToken(
            token.content,
            special=token.content in special,
            normalized=source.id_to_token(index) != token.content,
        )
        for index, token in added_tokens.items()
    }
    twin = variant(source, at_first, **parts)
    twin.add_tokens(list(added_tokens.values()))
    if twin.get_added_tokens_decoder() != added_tokens:
        raise ValueError("The added tokens no longer fit the model, so a copy would give them other ids.")
    if isinstance(source.model, models.Unigram):
        twin.model.alpha = source.model.alpha
        twin.model.nbest_size = source.model.nbest_size
    if source.truncation is not None:
        twin.enable_truncation(**source.truncation)
    if source.padding is not None:
        twin.enable_padding(**source.padding)
    twin.encode_special_tokens = source.encode_special_tokens
    return twin


def list_special_tokens(tokenizer: Tokenizer) -> set[str]:
    """List the strings that Rust treats as special. One that was special stays so, even if added anew as plain."""

    tokens = tokenizer.get_added_tokens_decoder()
    special = {token.content for token in tokens.values() if token.special}
    for index, token in tokens.items():
        if not token.special:  # only decoding shows whether it once was
            skipping = tokenizer.decode([index], skip_special_tokens=True)
            if skipping != tokenizer.decode([index], skip_special_tokens=False):
                special.add(tokenizer.id_to_token(index))
    return special


def read_sampling(model: models.Model) -> float:
    """Read the dropout of BPE or the alpha of Unigram, or else return 0."""
    amount = getattr(model, "dropout", None) or getattr(model, "alpha", None) or 0.0
    return float(f"{amount:.7g}")  # the library holds a dropout of 0.1 as 0.10000000149


def copy_for_sampling(model: models.BPE | models.Unigram, sampling: float) -> models.Model:
    """Make a copy that samples. The model itself is shared with tokenizers that must not."""
    sampler = build("model", describe(model))
    setattr(sampler, "dropout" if isinstance(model, models.BPE) else "alpha", sampling)
    return sampler


def restrict(source: Tokenizer, added_tokens: AddedTokens, recognize: Recognize, **parts: RustPart) -> Tokenizer:
    """Make a variant from which text can get only the added tokens that `recognize` allows."""
    if recognize is Recognize.ALL:
        return variant(source, added_tokens, **parts)
    allowed = recognize.among(added_tokens)
    kept = {}
    for index, token in added_tokens.items():
        if index in allowed:
            kept[index] = token
        elif source.model.token_to_id(token.content) is None:
            # It stays under a name that no text holds, so that the tokens after it keep their ids.
            kept[index] = AddedToken(_SECRET + token.content, special=True, normalized=False)
    special_tokens = [token.content for token in added_tokens.values() if token.special]
    tokenizer = variant(source, kept, model=_hide_tokens(source.model, special_tokens), **parts)
    tokenizer.encode_special_tokens = True
    return tokenizer


def _hide_tokens(model: models.Model, tokens: list[str]) -> models.Model:
    """Keep the model itself from emitting these tokens. Unigram would give the id of "</s>" for that plain text."""
    # A single character stays, since no other token can encode it.
    hidden = {token: _SECRET + token for token in tokens if len(token) > 1 and model.token_to_id(token) is not None}
    if not hidden:
        return model
    return build("model", Vocabulary.of(Tokenizer(model)).rename(hidden).model)


def correct_offsets(normalizer: normalizers.Normalizer | None) -> normalizers.Normalizer | None:
    """Return the normalizer, with right offsets for a text that starts with a character that it deletes.

    SentencePiece's rules, as in T5 and XLM-R, delete control characters. At the start of a text the library does not
    count those, and every later offset is too low. `Replace` counts them, so it deletes them first.
    """
    steps = list(normalizer) if isinstance(normalizer, normalizers.Sequence) else [normalizer]
    # After any step that strips the text, which must see those characters as it did before.
    position = next((index for index, step in enumerate(steps) if isinstance(step, normalizers.Precompiled)), None)
    if normalizer is None or position is None:
        return normalizer
    deleted = [code for code in _CONTROL_CODES if normalizer.normalize_str(f"-{chr(code)}-").endswith("--")]
    if not deleted:
        return normalizer
    any_deleted = "".join(rf"\x{{{code:x}}}" for code in deleted)
    delete_first = normalizers.Replace(Regex(rf"\A[{any_deleted}]+"), "")
    return normalizers.Sequence([*steps[:position], delete_first, *steps[position:]])


def check_keeps_boundaries(source: Tokenizer) -> None:
    if source.normalizer is not None and BOUNDARY not in source.normalizer.normalize_str(f"a{BOUNDARY}b"):
        raise ValueError("No pre-tokenizer can go in front of this model: its normalizer removes boundary marks.")


def split_at_boundaries(source: Tokenizer) -> pre_tokenizers.PreTokenizer:
    """Make a pre-tokenizer like the source's that also cuts at each BOUNDARY, without adding a space there."""
    check_keeps_boundaries(source)
    steps = list_steps(source, "pre_tokenizer")
    for step in list(steps):
        if step["type"] == "ByteLevel" and step["add_prefix_space"]:
            # It would add a space after every cut, so add the one at the start beforehand.
            step["add_prefix_space"] = False
            steps.insert(0, {"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False})

    position = 0
    pattern = BOUNDARY
    for index, step in enumerate(steps):
        if _prepends(step):
            position = index + 1
            if index:  # an earlier step may have left a mark alone, which then gained a false "▁"
                pattern = rf"\A\x{{{ord(step['replacement']):x}}}(?:{BOUNDARY})+\z|{BOUNDARY}"
    steps.insert(position, {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": False})
    return build_sequence("pre_tokenizer", steps)


def adds_prefix(source: Tokenizer) -> bool:
    """Tell whether the pre-tokenizer puts a space or "▁" before each piece of text that it is given."""
    return any(_prepends(step) or step.get("add_prefix_space") for step in list_steps(source, "pre_tokenizer"))


def _prepends(step: JsonObject) -> bool:
    return step["type"] == "Metaspace" and step["prepend_scheme"] != "never"


def reads_chunks_alone(source: Tokenizer) -> bool:
    """Tell whether a text's ids are surely those of its chunks between white space, each encoded alone."""
    steps = list_steps(source, "pre_tokenizer")
    drops_spaces = bool(steps) and steps[0]["type"] in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit")
    normalizer = source.normalizer
    normalizes_alone = normalizer is None or isinstance(normalizer, normalizers.BertNormalizer | normalizers.Lowercase)
    tokens = [token.content for token in source.get_added_tokens_decoder().values()]
    tokens_fit_in_chunks = all(token.isascii() and token.split() == [token] for token in tokens)
    return drops_spaces and normalizes_alone and tokens_fit_in_chunks and not adds_prefix(source)


def build_token_locator(source: Tokenizer, added_tokens: AddedTokens) -> Tokenizer:
    """Make a variant that finds added tokens just as `source` does. It numbers them from 1, and other text gets 0."""
    return variant(
        source,
        added_tokens,
        model=models.WordLevel({BOUNDARY: 0}, unk_token=BOUNDARY),
        normalizer=correct_offsets(source.normalizer),
        pre_tokenizer=None,
        post_processor=None,
    )


def build_byte_tokenizer(special_tokens: list[str]) -> Tokenizer:
    """Make a byte-level BPE without merges, with the bytes in their own order."""
    tokens = [*special_tokens, *byte_symbols()]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(special_tokens)
    return tokenizer
