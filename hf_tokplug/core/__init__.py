"""What every other package builds on: ragged arrays, batches of text, Unicode tables and input checks."""
