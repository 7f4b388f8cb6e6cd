"""The hashes that turn characters and words into buckets."""
