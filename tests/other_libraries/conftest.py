import pytest


@pytest.fixture(params=["trigram", "hash-char", "stock"])
def kind(request):
    """Runs a program on each hashed tokenizer with `spelling="bytes"`, and on a stock model as the control."""
    return request.param
