import json
import re

import pytest

from tests import processes
from tests.commands import tokplug


def test_with_no_arguments_it_compares_the_built_ins_on_the_sample():
    done = tokplug("compare", "--all")
    lines = list(map(str.split, done.stdout.splitlines()))
    assert lines[0] == ["tokenizer", "group", "texts", "characters", "bytes", "words", "ids", "positions", "premium"]
    assert [line[0] for line in lines if line[1:2] == ["eng"] and line[-1] == "1.00"] == [
        "hash-char",
        "trigram",
        "bytes",
    ]
    assert "model-written" in done.stderr


def test_json_from_standard_input_and_a_report(tmp_path):
    options = [
        "--format",
        "csv",
        "--group-column",
        "lang",
        "--parallel",
        "--reference",
        "en",
        "--html",
        tmp_path / "r.html",
    ]
    done = tokplug("compare", "-", "-t", "bytes", "--json", *options, input="text;lang\nééé;fr\naa;en\n")
    output = json.loads(done.stdout)
    assert (output["format"], [(row["group"], row["premium"]) for row in output["rows"]]) == (1, [("fr", 3), ("en", 1)])
    assert (tmp_path / "r.html").read_text().endswith("</html>")


def test_the_overview_says_where_its_report_is(tmp_path):
    done = tokplug("compare", "-t", "bytes", "--html", tmp_path / "r.html", env={"COLUMNS": "400"})
    assert done.stdout.endswith(f"The report is in {tmp_path / 'r.html'}.\n")


def test_a_group_name_stays_text_in_the_terminal():
    rows = json.dumps({"text": "abc", "g": "[red]\x1b[2J:smile:"})
    done = tokplug("compare", "-", "-t", "bytes", "--format", "jsonl", "--group-column", "g", "-m", "ids", input=rows)
    assert done.stdout.splitlines()[2].split() == ["[red]\\x1b[2J:smile:", "3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "There is no file or folder 'missing.txt'."),
        (["-t", "trigram:num_buckets=0"], "num_buckets must be a whole number"),
        (["--html", "missing/report.html"], "Cannot write missing/report.html"),
        (["--html", __file__], "--html would overwrite"),
        (["--json", "--csv"], "Choose one of"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message):
    done = tokplug("compare", *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[-1].startswith(f"tokplug: {message}")


def test_collisions_in_a_corpus():
    command = ["collisions", "-", "-t", "hash-char:scheme=canine", "-t", "trigram", "--buckets", "8", "--hashes", "1"]
    characters, words = json.loads(tokplug(*command, "--json", input="AA 䁁").stdout)["rows"]
    assert (characters["groups"], characters["smallest_table"], words["groups"]) == ([{"A": 2, "䁁": 1}], 5, [])
    assert "  'A' ×2 = '䁁' ×1" in tokplug(*command, input="AA 䁁").stdout.splitlines()


def test_the_default_output_fits_one_screen():
    """As installed, where whatever an import prints counts too."""
    done = processes.tokplug("compare", env={"COLUMNS": "80"})
    lines = (done.stderr + done.stdout).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert ["eng", "389", "(1.00)", "86", "(1.00)", "389", "(1.00)"] in map(str.split, lines)


@pytest.mark.parametrize(("options", "marks"), [([], 2), (["--all"], 13), (["-m", "fertility"], 1)])
def test_a_cheap_figure_that_loses_text_is_marked(tmp_path, options, marks):
    (tmp_path / "vocab.txt").write_text("[UNK]\na")
    (tmp_path / "kept.txt").write_text("a a")
    (tmp_path / "lost.txt").write_text("zebra")
    corpus = [tmp_path / name for name in ("kept.txt", "lost.txt")]
    done = tokplug("compare", *corpus, "-t", tmp_path / "vocab.txt", "-t", "bytes", *options)
    assert len(re.findall(r"![\d.]+", done.stdout)) == marks
    assert not re.search(r"\bkept\b.*!", done.stdout)
    assert "! loses more than 0.1% of the characters" in done.stdout
