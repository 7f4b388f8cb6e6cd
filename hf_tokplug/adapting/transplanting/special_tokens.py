"""Giving a model's special tokens their place in another vocabulary."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tokenizers import Tokenizer

from hf_tokplug.adapting.stock.prompts import list_chat_templates, list_prompts
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.stock.token_bytes import is_byte_level
from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.byte_tokens import byte_symbols
from hf_tokplug.engines.subword.tokenizer_json.post_processors import read_template
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

ROLES = ("eos_token", "bos_token", "unk_token", "sep_token", "cls_token", "mask_token", "pad_token")  # by priority
_NEVER_IN_UTF8 = (0xC0, 0xC1, *range(0xF5, 0x100))
_PLAIN_SPECIAL = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}


class Placement(NamedTuple):
    vocabulary: Vocabulary  # the new one, with all these tokens, and framing a text as the source's does
    names: dict[str, str]  # the new string for each of the source's special tokens, by priority


def place_special_tokens(source: Source, target: Vocabulary, target_roles: Mapping[str, str]) -> Placement:
    """Find the counterpart of each special token that the model needs, or else add the token.

    The counterpart has the same string, or else the same role. Two tokens never share one for their roles' sake: GPT-2
    starts and ends with one token, but a chat model must tell the start of a turn from its end.
    """
    roles = {role: source.tokenizer.special_tokens_map.get(role) for role in ROLES}
    named = source.find_named_ids()
    templates = "".join(list_chat_templates(source))
    prompts = "".join(list_prompts(source))  # a template may build a marker, as in "<|" + role + "|>"
    others = [token for token, index in source.vocabulary.added_ids.items() if index in named or token in prompts]
    names: dict[str, str] = {}
    for token in dict.fromkeys([*filter(None, roles.values()), *filter(str.strip, others)]):
        # A classifier pools the last token that is no padding, so its end token must not become its padding.
        taken = {*names.values(), *(() if source.is_causal else roles.values())}
        by_role = (target_roles[role] for role in ROLES if roles[role] == token and role in target_roles)
        free = (name for name in by_role if name not in taken and name not in templates)
        names[token] = token if token in target.ids else next(free, token)

    old_tokens = {token["content"]: token for token in source.vocabulary.description["added_tokens"]}
    missing = [name for name in dict.fromkeys(names.values()) if name not in target.added_ids]
    vocabulary = _add_tokens(target, [old_tokens.get(name, _PLAIN_SPECIAL) | {"content": name} for name in missing])
    post_processor = _copy_framing(source.vocabulary.tokenizer, vocabulary, names)
    steps = {"post_processor": post_processor, "padding": None, "truncation": None}
    return Placement(Vocabulary(vocabulary.description | steps), names)


def rename_in_text(text: str, names: Mapping[str, str]) -> str:
    """Replace the old strings of the special tokens, as in a chat template."""
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(pattern, lambda match: names[match[0]], text) if names else text


def _add_tokens(vocabulary: Vocabulary, tokens: list[JsonObject]) -> Vocabulary:
    """Add them without changing the vocabulary's size, if possible, since a draft model needs its target's size.

    A byte-level vocabulary has tokens for thirteen bytes that never occur in UTF-8. Their ids are free.
    """
    symbols = [byte_symbols()[byte] for byte in _NEVER_IN_UTF8] if is_byte_level(vocabulary) else []
    free = [symbol for symbol in symbols if symbol in vocabulary.model["vocab"]]
    absent = [token["content"] for token in tokens if token["content"] not in vocabulary.ids]
    vocabulary = vocabulary.rename(dict(zip(free, absent, strict=False)))
    ids = vocabulary.ids | {name: index for index, name in enumerate(absent[len(free) :], start=vocabulary.size)}
    added = [*vocabulary.description["added_tokens"], *(token | {"id": ids[token["content"]]} for token in tokens)]
    return Vocabulary(vocabulary.description | {"added_tokens": sorted(added, key=lambda token: token["id"])})


def _copy_framing(old: Tokenizer, new: Vocabulary, names: Mapping[str, str]) -> JsonObject:
    """Describe a post-processor that puts the counterparts of the source's tokens around a text and a pair."""
    description: JsonObject = {"type": "TemplateProcessing", "special_tokens": {}}
    for kind in ("single", "pair"):
        description[kind] = []
        for part in read_template(old, pair=kind == "pair"):
            if part.sequence is None:
                name = names[old.id_to_token(part.token_id)]
                description["special_tokens"][name] = {"id": name, "ids": [new.ids[name]], "tokens": [name]}
                description[kind].append({"SpecialToken": {"id": name, "type_id": part.type_id}})
            else:
                description[kind].append({"Sequence": {"id": "AB"[part.sequence], "type_id": part.type_id}})
    return description
