"""How a hashed tokenizer's ids encode text: packed into 64 bits, or one for each byte."""
