"""Progress on standard error: bars in a terminal or notebook, and plain lines in a log, since a run takes minutes."""

import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import length_hint
from typing import TypeVar

from hf_tokplug.core.progress import progress_bars

_SECONDS_BETWEEN_LINES = 30
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Progress:
    is_shown: bool

    def track(self, items: Iterable[_Item], stage: str) -> Iterator[_Item]:
        """Yield the items of one stage of the work, and show how many are done."""
        bars = progress_bars(self.is_shown)
        if not self.is_shown:
            yield from items
        elif bars.disable:
            yield from _log_lines(items, stage)
        else:
            with bars:
                yield from bars.track(items, description=stage)


def _log_lines(items: Iterable[_Item], stage: str) -> Iterator[_Item]:
    out_of = f" of {length_hint(items):,}" if length_hint(items) else ""
    print(stage, file=sys.stderr, flush=True)
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            print(f"{stage}: {done:,}{out_of}", file=sys.stderr, flush=True)
            last_line = time.monotonic()
        yield item
