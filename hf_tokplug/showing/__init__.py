"""What a tokenizer makes of one text, and drawing that in a notebook, a live page or a report."""
