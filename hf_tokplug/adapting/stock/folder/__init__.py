"""The saved folder, which is the source's own with only the necessary changes."""
