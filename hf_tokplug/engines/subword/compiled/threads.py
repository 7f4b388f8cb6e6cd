"""How many threads a batch may use, by the variables that the Rust library follows."""

import os

_OFF = ("", "off", "false", "f", "no", "n", "0")


def count_threads() -> int:
    if os.environ.get("TOKENIZERS_PARALLELISM", "true").lower() in _OFF:
        return 1
    wanted = os.environ.get("RAYON_NUM_THREADS", "")
    if wanted.isdecimal() and 0 < int(wanted) < 2**16:
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
