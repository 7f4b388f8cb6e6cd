"""Auditing a tokenizer for the traps that spoil training and serving."""
