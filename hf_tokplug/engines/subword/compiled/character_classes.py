"""The class of each character, as the Rust library sees it.

That library holds several versions of Unicode, one in each crate that it uses, and none need be Python's. So each class
comes from running the very step that uses it.
"""

from collections.abc import Callable
from functools import cache, partial

from tokenizers import Regex, normalizers, pre_tokenizers

from hf_tokplug.engines.subword.compiled.native import kernels

# Unicode's White_Space, which has not changed since version 6.3.
WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


@cache
def load_character_classes() -> "kernels.CharacterClasses":
    """Give the one table that all tokenizers share. It asks for a block when a text first has a character of it."""
    return kernels.CharacterClasses(_classify_block)


def list_block(first_code: int) -> str:
    return "".join(map(chr, range(first_code, first_code + kernels.BLOCK_SIZE)))


def _classify_block(first_code: int) -> bytes:
    block = list_block(first_code)
    classes = bytearray(len(block))
    for bit, select in enumerate(_list_selectors()):
        for character in select(block):
            classes[ord(character) - first_code] |= 1 << bit
    return bytes(classes)


@cache
def _list_selectors() -> list[Callable[[str], str]]:
    """List what picks each class out of a string, in the order of `CharacterClass` in character_table.h."""

    def matching(pattern: str) -> Callable[[str], str]:
        return normalizers.Replace(Regex(f"[^{pattern}]+"), "").normalize_str

    return [
        matching(r"\p{L}"),
        matching(r"\p{N}"),
        matching(r"\s"),
        matching(r"\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}"),
        matching(r"\p{Ll}\p{Lm}\p{Lo}\p{M}"),
        partial(_select_isolated, pre_tokenizers.Digits(individual_digits=True)),
        partial(_select_isolated, pre_tokenizers.BertPreTokenizer()),
        _select_word_characters,
    ]


def _select_isolated(pre_tokenizer: pre_tokenizers.PreTokenizer, characters: str) -> str:
    """Pick the characters that the pre-tokenizer cuts out from between letters."""
    words = pre_tokenizer.pre_tokenize_str("aa".join(["", *characters, ""]))
    return "".join(word for word, _ in words if len(word) == 1)


def _select_word_characters(characters: str) -> str:
    r"""Pick the characters of `\w`, which the Whitespace pre-tokenizer leaves in one word with letters."""
    words = pre_tokenizers.Whitespace().pre_tokenize_str("a".join(["", *characters, ""]))
    return "".join(word[1::2] for word, _ in words if word[0] == "a")
