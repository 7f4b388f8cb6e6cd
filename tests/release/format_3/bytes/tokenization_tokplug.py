try:
    from hf_tokplug import ByteTokenizer  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "hf_tokplug":
        raise
    from transformers import PreTrainedTokenizerFast

    class ByteTokenizer:
        from_pretrained = PreTrainedTokenizerFast.from_pretrained
        register_for_auto_class = staticmethod(lambda: None)
