"""The `PreTrainedTokenizer` subclasses, and each workaround for transformers with its reason."""
