"""Dropping the entries of a pretrained model that a corpus never needs."""
