"""Whether the hot loops are compiled. They are the modules that import `cython`, and they also run as plain Python."""

import warnings
from functools import cache

import cython
import numpy as np

COMPILED: bool = cython.compiled


def view(array: np.ndarray | bytearray) -> np.ndarray | bytearray | memoryview:
    """Return what a loop indexes in place of an array.

    Compiled code reads the array's memory. Plain Python gets a memoryview, whose items are ordinary ints: NumPy's own
    scalars are slower, and overflow.
    """
    if not cython.compiled:
        _warn_once()
        return memoryview(array)  # type: ignore[arg-type]  # NumPy declares its buffer from Python 3.12 on
    return array


@cache
def _warn_once() -> None:
    warnings.warn(
        "hf_tokplug was installed without a C compiler, so its loops run as plain Python: with the same ids, but many "
        "times slower. Install a compiler, and then reinstall hf_tokplug with pip's --no-cache-dir.",
        RuntimeWarning,
        stacklevel=1,
    )
