"""Models that read hashed ids: embeddings, a wrapper for any backbone, and task heads."""
