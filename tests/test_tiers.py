import os
import re
import socket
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
