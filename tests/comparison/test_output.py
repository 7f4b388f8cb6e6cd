import csv
import io
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from hf_tokplug import compare
from hf_tokplug.corpus.reader import SAMPLE
from tests import suite
from tests.showing.toys import SHOWN


def test_json_and_csv_hold_every_figure(result):
    assert json.loads(result.to_json())["rows"] == result.rows
    expected = [{key: "" if value is None else str(value) for key, value in row.items()} for row in result.rows]
    assert list(csv.DictReader(io.StringIO(result.to_csv()))) == expected


def test_text_stays_text_in_csv_and_markdown(hostile):
    assert list(csv.reader(io.StringIO(hostile.to_csv())))[1][:2] == ["'" + SHOWN] * 2
    cells = [
        token.children for token in MarkdownIt().enable("table").parse(hostile.to_markdown()) if "a+b" in token.content
    ]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [[("text", SHOWN)]] * 3


def test_the_advice_follows_the_figures():
    def advice(tokenizers):
        return compare(tokenizers, {"eng": ["the zebra"]}).advice

    lossy = {"words": suite.shared("trained-word"), "bytes": "bytes"}
    assert advice(lossy)[0].startswith("For a model that you train yourself, start with bytes")
    assert "bytes has the fewest embedding parameters: 200,448 against 6,291,456." in advice(["bytes", "trigram"])
    assert "words loses 62.5% of the characters in eng (English). A model never sees them." in advice(lossy)
    assert "start with trigram:" in advice(["bytes", "trigram"])[0]
    assert "start with bytes:" in advice(["hash-char", "bytes"])[0]  # as short, with fewer parameters
    assert (
        "But it changes texts"
        in compare({"a": suite.shared("trained-word"), "b": "bytes"}, {"a": ["the  library"]}).advice[0]
    )
    phrases = compare(["trigram:pre_tokenizer=whitespace", "trigram"], SAMPLE / "cmn.txt").advice
    assert "start with trigram:" in phrases[0]
    assert "takes phrases for words" in " ".join(phrases)


def test_an_interrupted_write_leaves_the_old_report(result, tmp_path, monkeypatch):
    def write_half(path, content):
        with open(path, "wb") as file:
            file.write(content[:100])
        raise KeyboardInterrupt

    (tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(KeyboardInterrupt):
        result.to_html(tmp_path / "report.html")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "old")]
