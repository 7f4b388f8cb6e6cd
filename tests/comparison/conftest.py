import pytest

from hf_tokplug import compare
from hf_tokplug.corpus.reader import SAMPLE
from tests import suite
from tests.showing.browser import browser, open_page, spare_pages  # noqa: F401
from tests.showing.toys import HOSTILE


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
