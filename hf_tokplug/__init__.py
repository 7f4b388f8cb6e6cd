"""Plug-in tokenizers for Hugging Face transformers.

Importing this package teaches the Auto classes to open its saved folders. The names below load on first use.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

if TYPE_CHECKING:
    from hf_tokplug.adapting.retrofitting.retrofit import retrofit as retrofit
    from hf_tokplug.comparison.collisions import collisions as collisions
    from hf_tokplug.comparison.compare import compare as compare
    from hf_tokplug.comparison.result import Comparison as Comparison
    from hf_tokplug.corpus.reader import read_corpus as read_corpus
    from hf_tokplug.hf.byte import ByteTokenizer as ByteTokenizer
    from hf_tokplug.hf.hash_char import HashCharTokenizer as HashCharTokenizer
    from hf_tokplug.hf.specs import load_tokenizer as load_tokenizer
    from hf_tokplug.hf.subword import SubwordTokenizer as SubwordTokenizer
    from hf_tokplug.hf.trigram import TrigramTokenizer as TrigramTokenizer
    from hf_tokplug.modeling.classifiers import HashedForSequenceClassification as HashedForSequenceClassification
    from hf_tokplug.modeling.classifiers import HashedForTokenClassification as HashedForTokenClassification
    from hf_tokplug.modeling.config import HashedConfig as HashedConfig
    from hf_tokplug.modeling.embeddings import HashCharEmbedding as HashCharEmbedding
    from hf_tokplug.modeling.embeddings import TrigramEmbedding as TrigramEmbedding
    from hf_tokplug.modeling.language_models import HashedForCausalLM as HashedForCausalLM
    from hf_tokplug.modeling.language_models import HashedForMaskedLM as HashedForMaskedLM
    from hf_tokplug.modeling.model import HashedModel as HashedModel
    from hf_tokplug.splitting.registry import get_pre_tokenizer as get_pre_tokenizer
    from hf_tokplug.text.typos import add_typos as add_typos
    from hf_tokplug.training.lexicon import build_lexicon as build_lexicon
    from hf_tokplug.training.train import train_tokenizer as train_tokenizer

__version__ = "0.1.0"

_MODULES = {
    "ByteTokenizer": "hf.byte",
    "Comparison": "comparison.result",
    "HashCharTokenizer": "hf.hash_char",
    "SubwordTokenizer": "hf.subword",
    "TrigramTokenizer": "hf.trigram",
    "add_typos": "text.typos",
    "build_lexicon": "training.lexicon",
    "collisions": "comparison.collisions",
    "compare": "comparison.compare",
    "get_pre_tokenizer": "splitting.registry",
    "load_tokenizer": "hf.specs",
    "read_corpus": "corpus.reader",
    "train_tokenizer": "training.train",
}
_MODULES_WITH_TORCH = {
    "HashCharEmbedding": "modeling.embeddings",
    "HashedConfig": "modeling.config",
    "HashedForCausalLM": "modeling.language_models",
    "HashedForMaskedLM": "modeling.language_models",
    "HashedForSequenceClassification": "modeling.classifiers",
    "HashedForTokenClassification": "modeling.classifiers",
    "HashedModel": "modeling.model",
    "TrigramEmbedding": "modeling.embeddings",
    "retrofit": "adapting.retrofitting.retrofit",
}
_HAS_TORCH = find_spec("torch") is not None
__all__ = [*_MODULES, *(_MODULES_WITH_TORCH if _HAS_TORCH else [])]


def __getattr__(name: str) -> Any:
    if name in _MODULES_WITH_TORCH and not _HAS_TORCH:
        raise ImportError(f'{name} needs PyTorch. Install hf_tokplug with its torch extra: pip install ".[torch]"')
    if (module := (_MODULES | _MODULES_WITH_TORCH).get(name)) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)


def _register_after(theirs: str, ours: str) -> None:
    """Importing an Auto class takes seconds and loads torch, so wait until the program does it."""
    register_post_import_hook(lambda _: import_module(f"{__name__}.{ours}"), f"transformers.{theirs}")


_register_after("models.auto.tokenization_auto", "hf.registration")
_register_after("models.auto.configuration_auto", "modeling.config")
if _HAS_TORCH:
    _register_after("models.auto.modeling_auto", "modeling.registration")
    _register_after("pipelines.base", "modeling.pipeline_check")
