"""Reading, writing and upgrading saved folders and vocabulary files."""
