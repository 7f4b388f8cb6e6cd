"""Text repair by ftfy, and which parts of a repaired text come from which of the original."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from rapidfuzz.distance import Indel

from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.validation import whole_number

# What ftfy rewrites as a whole is compared as a whole, so that the "t" of "&lt;" is not taken for a letter that stayed.
_SYMBOL = re.compile(
    r"""
    &(?:amp;){0,8}\#?[0-9A-Za-z]{1,24};  # an HTML entity
    | \x1b\[[0-9;]*[A-Za-z]              # a terminal escape
    | \xc2[\x80-\xbf]                    # mojibake that holds its own repair, as "Â£" holds "£"
    | \r\n
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
# Full-width and half-width forms come from here on. A lower character may be one byte of some mojibake.
_IDEOGRAPHIC_SPACE = "\u3000"
# Comparing takes quadratic time, so it looks only this many symbols ahead.
_WINDOW = 2048


class Repairer:
    """ftfy with every setting given, so that a change of its defaults changes no saved tokenizer."""

    def __init__(self, settings: Mapping[str, object]) -> None:
        try:
            import ftfy
        except ImportError:
            raise ImportError('repair_text needs ftfy: pip install ftfy, or ".[repair]"') from None
        if unknown := settings.keys() - ftfy.TextFixerConfig._fields:
            raise ValueError(f"ftfy has no setting {min(unknown)!r}.")
        self.settings: JsonObject = ftfy.TextFixerConfig(explain=False)._asdict() | dict(settings)
        whole_number("max_decode_length", self.settings["max_decode_length"], 1)  # at 0, ftfy would never end

    @classmethod
    def from_option(cls, option: object) -> "Repairer | None":
        """Make the repairer that a tokenizer's `repair_text` asks for, if any."""
        if isinstance(option, Mapping):
            return cls(option)
        if isinstance(option, bool):
            return cls({}) if option else None
        raise TypeError(f"repair_text is True, False, or ftfy's settings as a dict, not {option!r}.")

    def rewrite(self, batch: TextBatch) -> TextBatch:
        import ftfy

        config = ftfy.TextFixerConfig(**self.settings)
        return TextBatch.of(ftfy.fix_text(text, config) for text in batch.texts)

    def align(self, old: str, new: str) -> Iterator[tuple[int, int]]:
        """Cut a text and its repair into spans that correspond, and yield the two lengths of each."""
        old_symbols = _SYMBOL.findall(old)
        new_symbols = _SYMBOL.findall(new)
        old_lengths = list(map(len, old_symbols))
        new_lengths = list(map(len, new_symbols))
        old_done = 0
        new_done = 0
        for old_start, new_start, size in _find_shared_runs(_repair_symbols(old_symbols), _repair_symbols(new_symbols)):
            # First what changed before the run.
            yield sum(old_lengths[old_done:old_start]), sum(new_lengths[new_done:new_start])
            old_done = old_start + size
            new_done = new_start + size
            yield from zip(old_lengths[old_start:old_done], new_lengths[new_start:new_done], strict=True)
        yield sum(old_lengths[old_done:]), sum(new_lengths[new_done:])


def _repair_symbols(symbols: list[str]) -> list[str]:
    """Repair each symbol alone, so that "&lt;" and "＜" both find their "<"."""
    return [_repair_symbol(symbol) if len(symbol) > 1 or symbol >= _IDEOGRAPHIC_SPACE else symbol for symbol in symbols]


@lru_cache(maxsize=2**14)
def _repair_symbol(symbol: str) -> str:
    import ftfy

    return ftfy.fix_text(symbol)


def _find_shared_runs(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield the runs that both lists share, in order: where each starts in `old` and in `new`, and its size."""
    old_at = 0
    new_at = 0
    while old_at < len(old) and new_at < len(new):
        old_left = len(old) - old_at
        new_left = len(new) - new_at
        # Not Levenshtein: repair changes lengths freely, so all that counts is how many symbols stayed.
        opcodes = Indel.opcodes(old[old_at : old_at + _WINDOW], new[new_at : new_at + _WINDOW])
        runs = [opcode for opcode in opcodes if opcode.tag == "equal"]
        is_last_window = max(old_left, new_left) <= _WINDOW
        if not is_last_window:  # near its end, a window may lack the true partner of a symbol
            runs = [run for run in runs if max(run.src_start, run.dest_start) < _WINDOW // 2] or runs[:1]
        for run in runs:
            yield old_at + run.src_start, new_at + run.dest_start, run.src_end - run.src_start
        if is_last_window:
            return
        if runs:
            old_at += runs[-1].src_end
            new_at += runs[-1].dest_end
        else:  # skip the same share of what is left of each
            share = _WINDOW / 2 / max(old_left, new_left)
            old_at += int(share * old_left)
            new_at += int(share * new_left)
