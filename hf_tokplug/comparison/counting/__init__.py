"""The one pass over a corpus, which gives counts that add up across shards."""
