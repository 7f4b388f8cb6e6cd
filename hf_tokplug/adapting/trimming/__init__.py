"""Dropping the tokens of a pretrained model that a corpus never needs."""
