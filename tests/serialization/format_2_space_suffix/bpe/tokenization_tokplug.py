from hf_tokplug import SubwordTokenizer  # noqa: F401
