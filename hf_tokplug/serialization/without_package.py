"""What a saved folder offers to a program that does not have this package, or has not imported it.

Where a plain tokenizer.json gives the same ids, the folder holds one and opens as a stock tokenizer. Any other folder
must not open as one, which would silently give other ids, and its errors say what is needed.
"""

from collections.abc import Iterable
from pathlib import Path

from hf_tokplug.core.files import JsonObject
from hf_tokplug.serialization.folder import PLAIN_CLASS, README_FILE, SHIM_FILE

_HOW_TO_INSTALL = "It is not on PyPI: run `pip install .` in a clone of its repository."


def build_config(class_name: str, is_plain: bool) -> JsonObject:
    """Give the keys of tokenizer_config.json that steer `AutoTokenizer`."""
    # Without auto_map, AutoTokenizer ignores tokenizer_class beside many model types.
    auto_map = {"AutoTokenizer": [f"{Path(SHIM_FILE).stem}.{class_name}", None]}
    if is_plain:  # it knows this class, so it does not ask to run the shim
        return {"tokenizer_class": PLAIN_CLASS, "auto_map": auto_map}
    return {
        "tokenizer_class": class_name,
        "auto_map": auto_map,
        # Where it does not know our class, it builds a stock one from any vocabulary that it finds. The first key hides
        # a tokenizer.json, and every stock class refuses the second, which names one of its methods.
        "fast_tokenizer_files": ["tokenizer.0.json"],
        "from_pretrained": "Import hf_tokplug first, or pass trust_remote_code=True.",
        # Without a vocabulary, the error would advise installing sentencepiece. With an empty one, the stock class gets
        # as far as this invalid value, which its error quotes.
        "vocab": {},
        "tokenizer_truncation": {"max_length": 1, "strategy": f"This tokenizer needs hf_tokplug. See {README_FILE}"},
    }


def build_shim(names: Iterable[str], is_plain: bool = False) -> str:
    """Write the module through which `trust_remote_code=True` finds these classes in the installed package.

    For an import outside `try`, transformers would advise `pip install hf_tokplug`, a name that is not ours on PyPI.
    """
    imported = ", ".join(names)
    if is_plain:
        # Not the stock class itself: once registered for remote code, it would copy its source into every save.
        fallback = f"""from transformers import {PLAIN_CLASS}

    class {imported}:
        from_pretrained = {PLAIN_CLASS}.from_pretrained
        register_for_auto_class = staticmethod(lambda: None)"""
    else:
        message = f"This folder needs the Python package hf_tokplug. {_HOW_TO_INSTALL}"
        fallback = f'raise ImportError("{message}") from error'
    return f"""try:
    from hf_tokplug import {imported}  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "hf_tokplug":
        raise
    {fallback}
"""


def build_readme(class_name: str, obstacle: str | None) -> str:
    """Tell whoever gets the folder how to open it. `obstacle` is why it has no plain tokenizer.json, or None."""
    if obstacle is None:
        needs = (
            "You do not need that package. `AutoTokenizer`, and any program that reads `tokenizer.json`, gives the "
            "same ids without it. Offsets, word ids and the spaces between words that come split may differ."
        )
    else:
        needs = (
            f"You need that package, because {obstacle}, so no plain `tokenizer.json` gives the same ids. "
            f"{_HOW_TO_INSTALL} Then `import hf_tokplug` before you call `AutoTokenizer.from_pretrained`."
        )
    return f"# Tokenizer\n\nThis is a `{class_name}`, saved by the Python package hf_tokplug.\n\n{needs}\n"
