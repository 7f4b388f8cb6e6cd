"""Plug-in tokenizers for Hugging Face transformers.

Importing this package teaches the Auto classes to open its saved folders. `__init__.pyi` lists the public names, each
of which loads on first use.
"""

from importlib.util import find_spec

from lazy_loader import attach_stub

from hf_tokplug.integrations import install_hooks

__version__ = "0.3.0"

_HAS_TORCH = find_spec("torch") is not None
_load, _, _names = attach_stub(__name__, __file__)


def _lacks_torch_for(name: str) -> bool:
    is_for_models = name.startswith("Hashed") or name.endswith(("Embedding", "_vocabulary")) or name == "retrofit"
    return is_for_models and name in _names and not _HAS_TORCH


# `from hf_tokplug import *` must work without the extras.
__all__ = [name for name in _names if not _lacks_torch_for(name)]
if find_spec("sklearn") is None:
    __all__.remove("TrigramVectorizer")


def __getattr__(name: str) -> object:
    if _lacks_torch_for(name):
        raise ImportError(f'{name} needs PyTorch. Install hf_tokplug with its torch extra: pip install ".[torch]"')
    return _load(name)


def __dir__() -> list[str]:
    return list(__all__)


install_hooks(with_models=_HAS_TORCH)
