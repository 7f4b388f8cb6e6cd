"""From hashed ids to vectors."""
