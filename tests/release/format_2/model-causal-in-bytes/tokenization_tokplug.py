from hf_tokplug import TrigramTokenizer  # noqa: F401
