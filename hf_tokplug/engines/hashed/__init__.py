"""The engines without a vocabulary, whose ids encode the text itself: characters, and words for trigram hashing."""
