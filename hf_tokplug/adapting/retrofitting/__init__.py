"""Moving a pretrained encoder onto trigrams."""
