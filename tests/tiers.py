"""`make test` runs the tests that have none of these markers. Such a test may download nothing, and cannot."""

import math
import os
import random
import socket
from collections import defaultdict
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from huggingface_hub import constants

MARKERS = {"browser", "hub", "other_library", "slow"}
_THIS_MACHINE = (None, "", "localhost", "127.0.0.1", "::1")


def is_quick(item):
    return MARKERS.isdisjoint(marker.name for marker in item.iter_markers())


def slow_cases(items):
    """All but a fifth of the cases of each test marked `many_cases`. They are drawn, so that every axis varies."""
    cases_of = defaultdict(list)
    for item in items:
        if item.get_closest_marker("many_cases"):
            cases_of[item.path, item.originalname].append(item)
    for cases in cases_of.values():
        quick_count = math.ceil(len(cases) / 5)
        yield from random.Random(0).sample(cases, len(cases) - quick_count)


@contextmanager
def offline():
    """The Hub client and pip are told so, also in child processes. Any other look-up of a host fails the test."""
    look_up = socket.getaddrinfo

    def look_up_this_machine(host, *arguments, **options):
        if host not in _THIS_MACHINE:  # unlike an ordinary error, no library catches this one
            pytest.fail(f"A quick test asked for {host}. Mark it `hub`, or `slow` if it installs packages.")
        return look_up(host, *arguments, **options)

    with (
        patch.dict(os.environ, HF_HUB_OFFLINE="1", PIP_NO_INDEX="1"),
        patch.object(constants, "HF_HUB_OFFLINE", True),  # it was read from the environment on import
        patch.object(socket, "getaddrinfo", look_up_this_machine),
    ):
        yield
