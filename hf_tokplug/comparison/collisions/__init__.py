"""Which characters or words a hashed tokenizer cannot tell apart."""
