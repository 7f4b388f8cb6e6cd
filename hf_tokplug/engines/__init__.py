"""One immutable object for each kind of tokenizer, from texts to flat ids and back. None knows of transformers."""
