"""What `SubwordTokenizer.wrap` can open: Hub names, folders, loaded tokenizers and single vocabulary files."""
