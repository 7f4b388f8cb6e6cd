try:
    from hf_tokplug import SubwordTokenizer  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "hf_tokplug":
        raise
    from transformers import PreTrainedTokenizerFast

    class SubwordTokenizer:
        from_pretrained = PreTrainedTokenizerFast.from_pretrained
        register_for_auto_class = staticmethod(lambda: None)
