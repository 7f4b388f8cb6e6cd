"""Learning the embeddings of new tokens from the model itself."""
