"""Making the Python copy of a stock tokenizer's vocabulary quick to pickle.

Most of transformers' classes keep the vocabulary and the merges that they were built from. `datasets.map` finds its
cache by pickling the tokenizer's attributes in Python, item by item. For GPT-2 that takes as long as the kernels need
for 30 MB of text. These containers pickle as one string of bytes instead.
"""

import io
import pickle
from collections.abc import Iterable

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

_ATTRIBUTES = ("_merges", "_vocab", "_vocab_scores")


def pack_vocabulary(tokenizer: PreTrainedTokenizerBase) -> None:
    attributes = vars(tokenizer)
    for name in _ATTRIBUTES:
        value = attributes.get(name)
        if type(value) is list:
            attributes[name] = _PackedList(value)
        elif type(value) is dict:
            attributes[name] = _PackedDict(value)


class _PackedList(list[object]):
    def __reduce__(self) -> tuple[object, ...]:
        return _unpack, (_PackedList, _pack(self))


class _PackedDict(dict[str, int]):
    def __reduce__(self) -> tuple[object, ...]:
        return _unpack, (_PackedDict, _pack(sorted(self.items())))  # Rust lists a vocabulary in a random order


def _pack(items: Iterable[object]) -> bytes:
    file = io.BytesIO()
    pickler = pickle.Pickler(file, protocol=4)
    pickler.fast = True  # equal strings then give equal bytes, whether or not they are the same object
    pickler.dump(list(items))
    return file.getvalue()


def _unpack(container: type, content: bytes) -> object:
    return container(pickle.loads(content))
