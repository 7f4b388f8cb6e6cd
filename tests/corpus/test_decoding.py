"""From bytes to lines, paragraphs and whole files."""

import codecs
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import read_corpus
from hf_tokplug.corpus import compression, files
from hf_tokplug.corpus.decoding import TextStream
from hf_tokplug.corpus.parsers import plain_text
from hf_tokplug.corpus.records import ReadOptions

LINES = ["café au lait", "Привет, мир", "猫 🐈"]
TEXT = "\n".join(LINES) + "\n"


@pytest.fixture
def read(tmp_path):
    """The texts of a file, which must be the same from its shards."""

    def read(content, name="a.txt", **options):
        (tmp_path / name).write_bytes(content)
        corpus = read_corpus(tmp_path / name, **options)
        texts = list(corpus.texts())
        assert [record.text for shard in corpus.shards(max(8, len(content) // 9)) for record in shard] == texts
        return texts

    return read


@given(st.text("a é\r\n\ufeff🐈"), st.integers(6, 12), st.sampled_from(["utf-8", "utf-16"]))
def test_lines_do_not_depend_on_where_blocks_end(text, size, encoding):
    text = f"\n{text}"
    content = text.encode(encoding)
    blocks = [content[start : start + size] for start in range(0, len(content), size)]
    expected = [line.removesuffix("\n").removeprefix("\ufeff") for line in io.StringIO(text, newline=None)]
    assert list(TextStream(blocks, ReadOptions())) == expected


@pytest.mark.parametrize("named", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("actual", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_decides(actual, named, read):
    assert read(f"\ufeff{TEXT}".encode(actual), encoding=named) == LINES


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["plain old words", "Привет, мир, как твои дела"])
def test_wide_text_that_passes_for_utf8_is_refused_with_the_cause(text, encoding, read):
    with pytest.raises(ValueError, match="full of NULs, so this is a binary file, UTF-16 with no byte-order mark"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding=encoding) == [text]


def test_utf32_is_refused_and_not_read_as_utf16(read):
    with pytest.raises(ValueError, match=r"full of NULs, .* or UTF-32"):
        read("plain old words".encode("utf-32"))
    with pytest.raises(ValueError, match="iconv -f UTF-32"):
        read("plain old words".encode("utf-32"), encoding="utf-32")


def test_stray_nuls_and_padding_are_text(read):
    assert read(b"a\0\0\0\n" * 9) == ["a\0\0\0"] * 9
    assert read(b"a\0b\n") == ["a\0b"]


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.tsv", "text\n")])
def test_any_line_ends_in_any_mix(name, header, read, monkeypatch):
    monkeypatch.setattr(compression, "BLOCK_BYTES", 20)
    assert read((header + "{}\r\n{}\r{}\n".format(*LINES)).encode(), name) == LINES
    assert read((header + TEXT).replace("\n", "\r").encode(), name) == LINES


@pytest.mark.parametrize(
    ("encoding", "bad"), [("utf-8", b"\xff"), ("cp1252", b"\x81"), ("utf-16-le", b"\x00\xdc"), ("shift_jis", b"\xff")]
)
def test_a_bad_byte_is_named_by_its_line_or_replaced(encoding, bad, read, tmp_path):
    content = ("good line\n" * 15_000).encode(encoding) + bad + " line\nlast".encode(encoding)
    message = rf"a\.txt, line 15001: the byte 0x{bad[0]:02x} is not in the encoding {encoding}\. .*--encoding-errors"
    with pytest.raises(ValueError, match=message):
        read(content, encoding=encoding)
    with pytest.raises(ValueError, match=message):
        [list(shard) for shard in read_corpus(tmp_path, encoding=encoding).shards(70_000)]
    assert read(content, encoding=encoding, encoding_errors="replace")[-3:] == ["good line", "\ufffd line", "last"]


def test_bytes_like_a_mark_in_the_middle_of_a_file_change_no_encoding(read, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 10)
    content = b"good line\n" + codecs.BOM_UTF16_LE + b"next"
    assert read(content, encoding_errors="replace") == ["good line", "\ufffd\ufffdnext"]


def test_paragraphs_and_whole_files(read, monkeypatch):
    content = b"one\r\n  two\r\n \r\n\r\nthree\r\n"
    assert read(content, text_unit="paragraph") == ["one\n  two", "three"]
    assert read(content, text_unit="file") == ["one\n  two\n \n\nthree"]
    monkeypatch.setattr(plain_text, "MAX_TEXT_LENGTH", 9)
    with pytest.raises(ValueError, match="line 3: the text is longer than the limit of 9"):
        read(content, text_unit="file")


@pytest.mark.parametrize(
    "options", [{"encoding_errors": "ignore"}, {"text_unit": "page"}, {"group_by": "name"}, {"format": "xml"}], ids=str
)
def test_an_unknown_choice_is_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be one of"):
        read_corpus(["text"], **options)
