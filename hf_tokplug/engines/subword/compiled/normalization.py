"""From a Rust normalizer to the table and the few further steps that the kernels run in its place."""

import json
import struct
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import regex
from tokenizers import PreTokenizedString, normalizers, pre_tokenizers

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.compiled.character_classes import list_block
from hf_tokplug.engines.subword.compiled.native import Unsupported, kernels
from hf_tokplug.engines.subword.tokenizer_json.parts import build_sequence
from hf_tokplug.engines.subword.tokenizer_json.variants import correct_offsets

_UNICODE_FORMS = ("NFC", "NFD", "NFKC", "NFKD")
_CHARACTER_BY_CHARACTER = ("Lowercase", "StripAccents")
_LONGEST_REPLACEMENT = 14
_REPLACEMENT = struct.Struct(f"{_LONGEST_REPLACEMENT}sBB")
_EACH_CHARACTER = pre_tokenizers.FixedLength(1)

_EXTENDS_GRAPHEME = regex.compile(r"[\p{M}\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}\p{GCB=L}\p{GCB=V}\p{GCB=T}]")
_MAY_JOIN_ANYTHING = regex.compile(r"[\p{GCB=Prepend}\p{Unassigned}]")


class _Flag:
    """The bits of `NormalizationFlag` in normalizer.h."""

    ALWAYS_ASK = 1
    EXTENDS = 2
    REACTS = 4
    REACTIVE = 8
    GLUES_NEXT = 16
    ASK_WHOLE = 32
    ASK_WHOLE_IF_FIRST = 64


class Normalization(NamedTuple):
    kernel: "kernels.Normalization"
    space_mark: str  # what the normalizer turns spaces into, if anything. The kernels leave that to their last step.
    changes_characters: bool


def compile_normalization(steps: list[JsonObject], corrects_offsets: bool) -> Normalization:
    """Read a normalizer's steps, which must come in the order in which they are taken here.

    `corrects_offsets` asks for the offsets of `correct_offsets`, and not for Rust's own.
    """
    steps = list(steps)

    def take(*kinds: str, **settings: object) -> JsonObject:
        fits = steps and steps[0]["type"] in kinds and settings.items() <= steps[0].items()
        return steps.pop(0) if fits else {}

    by_table = [step] if (step := take("BertNormalizer", "Precompiled", *_UNICODE_FORMS)) else []
    while step := take(*_CHARACTER_BY_CHARACTER):
        by_table.append(step)
    strip = take("Strip", strip_left=False, strip_right=True)
    collapse = take("Replace", pattern={"Regex": " {2,}"})
    prepend = take("Prepend")
    mark_spaces = take("Replace", pattern={"String": " "})
    mark = mark_spaces.get("content", "")
    collapsed = collapse.get("content", "")
    changes_characters = bool(by_table or strip or collapse)

    is_mark_known = len(mark) == 1 and not changes_characters and prepend.get("prepend", mark) == mark
    if steps or (collapse and not collapsed) or ((mark_spaces or prepend) and not is_mark_known):
        raise Unsupported("normalizer")
    if mark:  # from here on a mark and a space are the same, and a space is what the kernels cut at
        by_table = [{"type": "Replace", "pattern": {"String": mark}, "content": " "}]

    table = _build_table(json.dumps(by_table), corrects_offsets) if by_table else None
    kernel = kernels.Normalization(table, bool(strip), collapsed, bool(prepend))
    return Normalization(kernel, mark, changes_characters)


@lru_cache(maxsize=8)
def _build_table(steps_as_json: str, corrects_offsets: bool) -> "kernels.TableNormalizer":
    steps = json.loads(steps_as_json)
    normalizer = build_sequence("normalizer", steps)
    fetch = partial(_describe_block, normalizer, _choose_flags(steps))
    asked = correct_offsets(normalizer) if corrects_offsets else normalizer
    return kernels.TableNormalizer(fetch, partial(_ask, asked))


def _describe_block(
    normalizer: normalizers.Normalizer, find_flags: Callable[[str, str], int], first_code: int
) -> bytes:
    entries = []
    for character in list_block(first_code):
        normalized = normalizer.normalize_str(character)
        flags = find_flags(character, normalized)
        replacement = normalized.encode()
        if len(replacement) > _LONGEST_REPLACEMENT:
            replacement = b""
            flags |= _Flag.ALWAYS_ASK
        entries.append(_REPLACEMENT.pack(replacement, len(replacement), flags))
    return b"".join(entries)


def _ask(normalizer: normalizers.Normalizer, text: str, aligned: bool) -> list[int]:
    """List each normalized character's code point, followed by the index of the character that it came from."""
    if not aligned:
        return [value for character in normalizer.normalize_str(text) for value in (ord(character), 0)]
    string = PreTokenizedString(text)
    string.normalize(normalizer.normalize)
    _EACH_CHARACTER.pre_tokenize(string)
    return [value for character, (start, _), _ in string.get_splits() for value in (ord(character), start)]


# Where neighbours can act on each other. A flag too many costs only time, so a newer Unicode than Rust's does no harm.


def _choose_flags(steps: list[JsonObject]) -> Callable[[str, str], int]:
    first = steps[0]
    if first["type"] in _UNICODE_FORMS:
        return partial(_flag_for_unicode_form, first["type"])
    if first["type"] == "Precompiled":
        return partial(_flag_for_precompiled, build_sequence("normalizer", [first]))
    if first["type"] == "BertNormalizer":
        strips_accents = first["lowercase"] if first["strip_accents"] is None else first["strip_accents"]
        if strips_accents:
            return _flag_for_stripped_accents
    return lambda *_: 0


def _flag_for_unicode_form(form: str, character: str, _: str) -> int:
    """Marks are sorted among themselves, and some characters compose with what stands before them."""
    decomposed = unicodedata.normalize(form[:-1] + "D", character)  # type: ignore[arg-type]
    flags = _Flag.REACTIVE if unicodedata.combining(decomposed[-1]) else 0
    if unicodedata.combining(decomposed[0]):
        flags |= _Flag.EXTENDS | _Flag.REACTS
    if form.endswith("C") and not character.isascii() and decomposed[0] in _list_composing_characters():
        flags |= _Flag.EXTENDS | _Flag.ALWAYS_ASK
    return flags


@cache
def _list_composing_characters() -> frozenset[str]:
    """List the characters that NFC can join to one before them."""
    hangul_vowels_and_finals = map(chr, range(0x1161, 0x11C3))
    pairs = [character for character in map(chr, range(0x20000)) if " " in unicodedata.decomposition(character)]
    composed = [character for character in pairs if unicodedata.is_normalized("NFC", character)]
    decompositions = [unicodedata.normalize("NFD", character) for character in composed]
    return frozenset([*hangul_vowels_and_finals, *"".join(decomposed[1:] for decomposed in decompositions)])


def _flag_for_stripped_accents(_: str, normalized: str) -> int:
    """BERT sorts marks and then drops them, so their order shows only in the rare mark that it does not drop."""
    return _Flag.ASK_WHOLE if any(map(unicodedata.combining, normalized)) else 0


def _flag_for_precompiled(rules: normalizers.Normalizer, character: str, normalized: str) -> int:
    """`Precompiled` looks up a grapheme cluster as a whole if it has fewer than 6 bytes, and otherwise each character.

    It also charges a deleted character to the one before it. At the start of a text there is none, and all offsets
    after it shift.
    """
    is_short = len(character.encode()) <= 2
    flags = _Flag.REACTIVE if is_short else 0
    if _MAY_JOIN_ANYTHING.match(character):
        flags |= _Flag.EXTENDS | _Flag.ALWAYS_ASK | _Flag.GLUES_NEXT
    if _EXTENDS_GRAPHEME.match(character):
        flags |= _Flag.EXTENDS | (_Flag.ALWAYS_ASK if is_short else _Flag.REACTS | _Flag.GLUES_NEXT)
    if character == "\r":  # with a line feed it is one cluster
        flags |= _Flag.ALWAYS_ASK | _Flag.GLUES_NEXT
    if not normalized and not rules.normalize_str(character):
        flags |= _Flag.EXTENDS | _Flag.ALWAYS_ASK | _Flag.ASK_WHOLE_IF_FIRST
    return flags
