"""Subword models that sentencepiece runs, and their conversion to a tokenizer.json."""
