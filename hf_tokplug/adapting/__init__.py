"""Changing the tokenizer of a model that is already trained.

Extend, trim, transplant and retrofit are one job with four targets: choose the tokenizer, copy the rows that stay,
learn the others from the model itself, judge the result on held-out text, and save it. The modules here hold the steps
that all four share. `stock/` serves the first three, whose result is a stock model.
"""
