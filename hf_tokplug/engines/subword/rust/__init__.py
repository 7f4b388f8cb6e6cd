"""Subword models that the `tokenizers` library holds, and that our kernels run where they can."""
