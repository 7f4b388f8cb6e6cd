"""Reading and editing a `tokenizers.Tokenizer` through its JSON."""
