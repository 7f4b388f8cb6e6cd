"""Ids that spell words, and the hashes that turn characters and words into buckets."""
