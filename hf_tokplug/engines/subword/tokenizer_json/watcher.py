"""Noticing when somebody edits a `tokenizers.Tokenizer` that we have compiled or copied.

The library cannot make a tokenizer read-only, allows no subclass, and does not tell whether two handles are the same
part. Comparing the parts on each call would take longer than the call: XLM-R's normalizer alone is 300 KB. So the
library's classes get hooks, which do just what the methods did before and then tell the watchers.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any
from weakref import ref

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from hf_tokplug.engines.subword.tokenizer_json.parts import STEPS_KEY, CustomPart, serialize
from hf_tokplug.engines.subword.tokenizer_json.variants import list_special_tokens

PARTS = ("model", "added_tokens", *STEPS_KEY)

_PARTS_BY_METHOD = {
    "add_tokens": ("added_tokens",),
    "add_special_tokens": ("added_tokens",),
    "train": ("added_tokens",),
    "train_from_iterator": ("added_tokens",),
    "__setstate__": PARTS,
}
_MODULE_BY_PART = {
    "model": (models, models.Model),
    "normalizer": (normalizers, normalizers.Normalizer),
    "pre_tokenizer": (pre_tokenizers, pre_tokenizers.PreTokenizer),
    "post_processor": (processors, processors.PostProcessor),
    "decoder": (decoders, decoders.Decoder),
}
_MODEL_SETTINGS = (
    "alpha",
    "byte_fallback",
    "continuing_subword_prefix",
    "dropout",
    "end_of_word_suffix",
    "fuse_unk",
    "ignore_merges",
    "max_input_chars_per_word",
    "unk_token",
)

# Not a WeakSet, which would need a lock, and a fork can copy a lock while it is held.
_watchers: "set[ref[Watcher]]" = set()


class Watcher:
    """Keeps a stamp for each part of one tokenizer. As long as its stamp is the same, a part does the same."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        _install_hooks()
        self.tokenizer = tokenizer
        self.version = 0  # as long as this is the same, so are all stamps
        self._edit_counts = dict.fromkeys(PARTS, 0)
        self._replacement_counts = dict.fromkeys(PARTS, 0)
        self._stamps: dict[str, tuple[int, object]] = {}  # each with the edit count at which it was made
        _watchers.add(ref(self, _watchers.discard))

    def read_stamp(self, part: str) -> object:
        edits = self._edit_counts[part]
        if part not in self._stamps or self._stamps[part][0] != edits:
            self._stamps[part] = edits, self._make_stamp(part)
        return self._stamps[part][1]

    def note_edit(self, part: str, is_replaced: bool) -> None:
        self._replacement_counts[part] += is_replaced
        self._edit_counts[part] += 1
        self.version += 1

    def _make_stamp(self, part: str) -> object:
        """Make a value that changes when the part does.

        A vocabulary is too large to compare, so a model's stamp holds its settings and how often it was replaced.
        """
        if part == "added_tokens":
            # Programs often add a token that is there already, which must not cost a new compilation.
            tokens = self.tokenizer.get_added_tokens_decoder()
            strings = {index: self.tokenizer.id_to_token(index) for index in tokens}  # as they were normalized
            return tokens, strings, list_special_tokens(self.tokenizer)
        if part == "model":
            model = self.tokenizer.model
            return self._replacement_counts[part], *(getattr(model, name, None) for name in _MODEL_SETTINGS)
        step = getattr(self.tokenizer, part)
        try:
            return None if step is None else serialize(step)
        except CustomPart:
            return self._replacement_counts[part]


@cache
def _install_hooks() -> None:
    def on_assignment(tokenizer: Tokenizer, name: str, *_: object) -> None:
        if name in PARTS:
            _note_replaced(tokenizer, (name,))

    _call_after(Tokenizer, "__setattr__", on_assignment)
    for method, parts in _PARTS_BY_METHOD.items():
        _call_after(Tokenizer, method, lambda tokenizer, *_, parts=parts: _note_replaced(tokenizer, parts))

    # A part that is edited in place may belong to any tokenizer. That includes a model that is trained.
    for method in ("train", "train_from_iterator"):
        _call_after(Tokenizer, method, lambda *_: _note_edited("model", is_replaced=True))
    for part, (module, base) in _MODULE_BY_PART.items():
        editors = [(base, "__setattr__"), (getattr(module, "Sequence", None), "__setitem__")]
        for kind, method in editors:
            if hasattr(kind, method):
                _call_after(kind, method, lambda *_, part=part: _note_edited(part))


def _call_after(kind: Any, method: str, hook: Callable[..., None]) -> None:
    original = getattr(kind, method)

    @wraps(original)
    def call_and_tell(*args: object, **kwargs: object) -> object:
        try:
            return original(*args, **kwargs)
        finally:
            hook(*args)

    setattr(kind, method, call_and_tell)


def _list_watchers() -> list[Watcher]:
    return [watcher for link in _watchers.copy() if (watcher := link())]


def _note_replaced(tokenizer: Tokenizer, parts: tuple[str, ...]) -> None:
    for watcher in _list_watchers():
        if watcher.tokenizer is tokenizer:
            for part in parts:
                watcher.note_edit(part, is_replaced=True)


def _note_edited(part: str, is_replaced: bool = False) -> None:
    for watcher in _list_watchers():
        watcher.note_edit(part, is_replaced)
