import pytest

from hf_tokplug import compare
from hf_tokplug.corpus.reader import SAMPLE
from tests import suite

HOSTILE = "=1+1 <img src=x onerror=alert(1)> | *a* [b](c) $x$ \x1b[2J"
SHOWN = HOSTILE.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def result():
    tokenizers = {
        "trigram": "trigram",
        "tiny": "hash-char:num_buckets=32,scheme=canine",
        "words": suite.shared("trained-word"),
    }
    return compare(tokenizers | {"bytes": "bytes"}, SAMPLE, parallel=True, reference="eng")


@pytest.fixture(scope="module")
def hostile():
    return compare({HOSTILE: "hash-char:num_buckets=1", "b": "trigram"}, {HOSTILE: [HOSTILE]}, parallel=True)
