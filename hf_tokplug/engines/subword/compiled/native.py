"""The C++ kernels, which an install without a compiler lacks."""

try:
    from hf_tokplug.engines.subword.compiled import _kernels as kernels
except ImportError:
    kernels = None  # type: ignore[assignment]

HAS_KERNELS = kernels is not None


class Unsupported(Exception):
    """No kernel does exactly what a step of this tokenizer does, so Rust has to run it."""
