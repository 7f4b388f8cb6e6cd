"""What changes a text before a subword model reads it: repair by ftfy, and spelling correction."""
