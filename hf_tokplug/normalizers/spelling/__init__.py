"""A spelling corrector for English, which a subword tokenizer can run before its model."""
