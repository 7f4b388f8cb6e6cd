"""Moving a pretrained model onto another subword tokenizer."""
