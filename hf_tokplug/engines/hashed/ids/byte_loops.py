"""From words to the byte ids of `byte_ids`, and back to code points. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong, uchar

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Flags, Ints
from hf_tokplug.core.text_batch import CODE_POINTS, TextBatch
from hf_tokplug.engines.hashed.ids.byte_ids import BYTE_VALUES, FIRST_INNER_BYTE, FIRST_LEXICON_ID, implies_space
from hf_tokplug.engines.hashed.ids.packed_loops import CodePointRows

REPLACEMENT = 0xFFFD

_BYTE_VALUES = cython.declare(longlong, BYTE_VALUES)
_FIRST_INNER_BYTE = cython.declare(longlong, FIRST_INNER_BYTE)
_FIRST_LEXICON_ID = cython.declare(longlong, FIRST_LEXICON_ID)
_CODE_POINTS = cython.declare(cython.int, CODE_POINTS)
_REPLACEMENT = cython.declare(cython.int, REPLACEMENT)
_SPACE = cython.declare(cython.int, ord(" "))


def encode(batch: TextBatch, marks: bytearray) -> tuple[Ints, Ints]:
    """Encode each word of a batch as its UTF-8 bytes.

    `marks` has a byte for each character, which is not 0 where a word starts.
    Returns the ids, and each text's bounds among them.
    """
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    starts_word: cython.const[uchar][::1] = view(marks)
    if len(starts_word) != len(codes):
        raise ValueError("A batch needs one mark for each character.")
    all_ids = np.empty(_count_bytes(codes), np.int64)
    ids: longlong[::1] = view(all_ids)
    all_bounds = np.zeros(len(bounds), np.int64)
    id_bounds: longlong[::1] = view(all_bounds)
    count: Py_ssize_t = 0
    text: Py_ssize_t
    for text in range(len(bounds) - 1):
        text_end: Py_ssize_t = bounds[text + 1]
        end: Py_ssize_t
        for end in range(bounds[text] + 1, text_end + 1):
            count = _write_character(codes[end - 1], ids, count)
            ends_word: bint = end == text_end or starts_word[end] != 0
            ids[count - 1] += _BYTE_VALUES * ends_word
        id_bounds[text + 1] = count
    return all_ids, all_bounds


@cython.cfunc
@cython.exceptval(-1, check=False)
def _count_bytes(codes: cython.const[cython.int][::1]) -> Py_ssize_t:
    count: Py_ssize_t = len(codes)
    position: Py_ssize_t
    for position in range(len(codes)):
        count += _count_followers(codes[position])
    return count


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _count_followers(code: cython.int) -> cython.int:
    """How many bytes of a character come after its first."""
    followers: cython.int = code >= 0x80
    followers += code >= 0x800
    followers += code >= 0x10000
    return followers


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def _write_character(code: cython.int, ids: longlong[::1], count: Py_ssize_t) -> Py_ssize_t:
    """Write a character's bytes in their inner form, after the first `count` ids. Returns the new count."""
    if code < 0x80:
        ids[count] = _FIRST_INNER_BYTE + code
        return count + 1
    followers: cython.int = _count_followers(code)
    index: Py_ssize_t
    for index in range(count + followers, count, -1):
        ids[index] = _FIRST_INNER_BYTE + (0x80 | code & 0x3F)
        code >>= 6
    length_bits: cython.int = 0xFF80 >> followers & 0xFF
    ids[count] = _FIRST_INNER_BYTE + (length_bits | code)
    return count + followers + 1


def read_words(
    flat_ids: Ints, word_bounds: Ints, small_ids: CodePointRows, with_spaces: bint
) -> tuple[CodePointRows, Flags]:
    """Return the code points that each word is hashed as, and which words of bytes have the implied space.

    A word that is no run of bytes reads as its row in `small_ids`. `with_spaces` keeps the implied space of the others.
    """
    ids: cython.const[longlong][:] = view(flat_ids)
    bounds: cython.const[longlong][:] = view(word_bounds)
    small_codes: cython.const[cython.int][::1] = view(small_ids.codes)
    small_bounds: cython.const[longlong][::1] = view(small_ids.bounds)
    is_after_implied_space: cython.const[uchar][::1] = view(implies_space().view(np.uint8))
    most_codes = len(ids) + (small_ids.bounds[flat_ids + 1] - small_ids.bounds[flat_ids]).sum()
    all_codes = np.empty(most_codes, np.int32)
    all_bounds = np.zeros(len(bounds), np.int64)
    all_spaces = np.zeros(len(bounds) - 1, np.uint8)
    codes: cython.int[::1] = view(all_codes)
    code_bounds: longlong[::1] = view(all_bounds)
    has_space: uchar[::1] = view(all_spaces)
    count: Py_ssize_t = 0
    word: Py_ssize_t
    index: Py_ssize_t
    for word in range(len(bounds) - 1):
        start: Py_ssize_t = bounds[word]
        word_end: Py_ssize_t = bounds[word + 1]
        token_id: longlong = ids[start]
        if not _FIRST_INNER_BYTE <= token_id < _FIRST_LEXICON_ID:
            for index in range(small_bounds[token_id], small_bounds[token_id + 1]):
                codes[count] = small_codes[index]
                count += 1
            start = word_end
        while start < word_end:
            end: Py_ssize_t = start + 1
            while end < word_end and ids[end] & 0xC0 == 0x80:
                end += 1
            code: cython.int = _read_character(ids, start, end)
            if start == bounds[word] + 1 and token_id & 0xFF == _SPACE and is_after_implied_space[code]:
                has_space[word] = True
                count -= not with_spaces
            codes[count] = code
            count += 1
            start = end
        code_bounds[word + 1] = count
    return CodePointRows(all_codes[:count], all_bounds), all_spaces.view(bool)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def _read_character(ids: cython.const[longlong][:], start: Py_ssize_t, end: Py_ssize_t) -> cython.int:
    """Decode a byte and the continuation bytes after it. If they are not as many as it announces, give U+FFFD.

    A byte is its id's lowest eight bits. `models/embeddings/code_points.py` has the same rule in torch.
    """
    first: cython.int = ids[start] & 0xFF
    followers: cython.int = first >= 0xC0
    followers += first >= 0xE0
    followers += first >= 0xF0
    if end - start != followers + 1 or 0x80 <= first < 0xC0:
        return _REPLACEMENT
    code: cython.int = first & 0x7F >> followers
    index: Py_ssize_t
    for index in range(start + 1, end):
        code = code << 6 | ids[index] & 0x3F
    return code if code < _CODE_POINTS else _REPLACEMENT
