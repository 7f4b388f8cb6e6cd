import gc
import os
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, settings

from tests import suite, tiers

# The models are tiny, and each core has a worker already. More threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=15)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Hide the libraries' millions of objects from the garbage collector, which takes a second to pass over them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in tiers.slow_cases(items):
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Not a fixture, since those of a module or a session have to be made offline too."""
    with tiers.offline() if tiers.is_quick(item) else nullcontext():
        return (yield)


@pytest.fixture(params=suite.NAMES)
def name(request):
    """Runs a test once for each kind of tokenizer."""
    return request.param


@pytest.fixture
def tokenizer(name):
    """A copy that the test may change."""
    return suite.fresh(name)


@pytest.fixture(autouse=True)
def same_environ_object():
    """`Dataset.map` with workers swaps `os.environ` for a copy, and rich would go on reading the old one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", os.environ)
        yield
