from hf_tokplug import ByteTokenizer  # noqa: F401
