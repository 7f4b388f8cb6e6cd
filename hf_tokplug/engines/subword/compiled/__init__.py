"""Compiled kernels that give what a `tokenizers.Tokenizer` gives. These modules read its steps, and C++ runs them."""
