try:
    from hf_tokplug import TrigramTokenizer  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "hf_tokplug":
        raise
    raise ImportError("This folder needs the Python package hf_tokplug. It is not on PyPI: run `pip install .` in a clone of its repository.") from error
