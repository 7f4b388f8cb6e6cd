import pytest
import torch

torch.set_num_threads(1)  # the models are tiny, and the tests already use both cores


@pytest.fixture(params=["trigram", "hash-char", "stock"])
def kind(request):
    """Runs a program on each hashed tokenizer with `spelling="bytes"`, and on a stock model as the control."""
    return request.param
