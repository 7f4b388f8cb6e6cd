"""The engine for models with a vocabulary, and the libraries that run them."""
