"""Stock models and tokenizers: reading their vocabulary, and building them anew around another."""
