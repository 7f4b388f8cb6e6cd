import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from hf_tokplug import TrigramTokenizer
from tests.commands import output_of, tokplug
from tests.showing.toys import like_bert, like_smollm

COLOUR = {"FORCE_COLOR": "1", "TERM": "xterm"}


def test_it_splits_under_each_tokenizer():
    specs = ["-t", "trigram:scheme=polynomial", "-t", "hash-char"]
    lines = output_of("show", "An unforgettable cat", *specs, "--ids", "--buckets").splitlines()
    assert lines[:2] == ["trigram:scheme=polynomial  4 tokens in 3 positions", "An| unforgettable| cat"]
    assert ["▁cat", str(TrigramTokenizer().encode(" cat")[1]), "2002", "5665", "6052"] in map(str.split, lines)
    assert "hash-char  20 tokens" in lines


def test_it_colours_but_lets_no_text_steer_the_terminal():
    shown = tokplug("show", "[red]a\x1b[2J:smile:", "-t", "trigram:pre_tokenizer=whitespace", env=COLOUR).stdout
    assert re.sub(r"\x1b\[[\d;]*m", "", shown).splitlines()[1] == "[red]a\\x1b[2J:smile:"
    assert "m[red]a\x1b[0m" in shown


@pytest.mark.parametrize(("tokenizer", "plain"), [(like_bert, "[-a☃b-][UNK]"), (like_smollm, "a|[-☃-]|b")])
def test_lost_text_is_struck_out(tmp_path, tokenizer, plain):
    tokenizer().save(str(tmp_path / "tokenizer.json"))
    command = ["show", "a☃b", "-t", tmp_path / "tokenizer.json"]
    assert output_of(*command).splitlines()[1] == plain
    assert re.search(r"\x1b\[9;[\d;]+ma?☃b?\x1b\[0m", tokplug(*command, env=COLOUR).stdout)


def test_it_needs_a_text_or_the_page():
    assert tokplug("show").stderr == "tokplug: Give a text to show, or pass --serve and type it in your browser.\n"


@pytest.mark.slow
def test_the_page_is_served_until_ctrl_c():
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    program = "import signal; signal.signal(2, signal.default_int_handler); from hf_tokplug.cli import main; main()"
    command = [sys.executable, "-c", program, "show", "a first text", "-t", "bytes", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with build_opener(ProxyHandler({})).open(url) as page:
                assert "a first text</textarea>" in page.read().decode()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
