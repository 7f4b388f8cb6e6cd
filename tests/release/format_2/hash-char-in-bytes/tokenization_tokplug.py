from hf_tokplug import HashCharTokenizer  # noqa: F401
