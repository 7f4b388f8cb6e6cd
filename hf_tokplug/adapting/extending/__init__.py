"""Giving a pretrained model more entries, so that a language or a domain takes fewer tokens."""
