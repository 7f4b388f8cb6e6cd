"""What a model needs to write text, and where `generate` needs help."""
