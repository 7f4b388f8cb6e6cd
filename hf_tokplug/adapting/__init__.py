"""Changing the tokenizer of a model that is already trained."""
