"""Pre-tokenizers: each maps a text to spans of that same text, and is saved as a name and settings.

To add one, subclass `base.PreTokenizer` in a file of its own, as `icu_splitter.py` does, and give it a line in
`registry.BUILT_IN`. Saving, loading, pickling and the command line then know it.
"""
