"""Pre-tokenizers: each maps a text to spans of that same text, and is saved as a name and settings."""
