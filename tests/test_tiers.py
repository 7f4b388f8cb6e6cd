import os
import re
import socket
from collections import Counter
from unittest.mock import Mock

import pytest
from huggingface_hub import is_offline_mode

from tests import tiers
from tests.corpora import ROOT


def test_a_test_without_a_marker_runs_offline():
    assert is_offline_mode()
    assert (os.environ["HF_HUB_OFFLINE"], os.environ["PIP_NO_INDEX"]) == ("1", "1")
    assert socket.getaddrinfo.__module__ == tiers.__name__


def test_offline_only_this_machine_is_looked_up(monkeypatch):
    look_up = Mock()
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with tiers.offline():
        with pytest.raises(pytest.fail.Exception, match="Mark it `hub`"):
            socket.getaddrinfo("elsewhere.invalid", 443)
        socket.getaddrinfo("127.0.0.1", 80)
    look_up.assert_called_once_with("127.0.0.1", 80)


def test_the_makefile_leaves_out_the_same_markers():
    [selection] = re.findall(r"^QUICK := (.*)$", (ROOT / "Makefile").read_text(), flags=re.MULTILINE)
    assert selection == f"not ({' or '.join(sorted(tiers.MARKERS))})"


def test_a_fifth_of_many_cases_stay_quick_and_at_least_one():
    def cases(name, count, marker):
        return [Mock(path="file", originalname=name, get_closest_marker={marker: True}.get) for _ in range(count)]

    items = cases("wide", 20, "many_cases") + cases("narrow", 2, "many_cases") + cases("other", 20, "hub")
    slow = list(tiers.slow_cases(items))
    assert Counter(item.originalname for item in slow) == {"wide": 16, "narrow": 1}
    assert slow == list(tiers.slow_cases(items))
