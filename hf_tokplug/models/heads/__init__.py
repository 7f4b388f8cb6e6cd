"""The task heads over a hashed model."""
