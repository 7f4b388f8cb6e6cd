import gzip
import json

import datasets
import pytest

from hf_tokplug import read_corpus
from hf_tokplug.corpus import decoding

TEXTS = ["café, s'il vous plaît", 'she said "go"; we went', "a\u2028b\x85c\x0cd"]
CSV = 'text,lang\n"café, s\'il vous plaît",fr\n"she said ""go""; we went",en\na\u2028b\x85c\x0cd,en\n'
FILES = {
    "a.txt": "\n".join(TEXTS),
    "a.jsonl": "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in TEXTS),
    "a.csv": CSV,
    "a.tsv": 'id\ttext\n1\tcafé, s\'il vous plaît\n2\tshe said "go"; we went\n3\ta\u2028b\x85c\x0cd\n',
}
CONLLU = """# text = Vámonos al mar.
1-2	Vámonos	_	_	_	_	_	_	_	_
1	Vamos	ir	VERB	_	_	0	root	_	_
2	nos	yo	PRON	_	_	1	obj	_	_
3-4	al	_	_	_	_	_	_	_	_
3	a	a	ADP	_	_	5	case	_	_
4	el	el	DET	_	_	5	det	_	_
5	mar	mar	NOUN	_	_	1	obl	_	SpaceAfter=No
5.1	x	_	_	_	_	_	_	_	_
6	.	.	PUNCT	_	_	1	punct	_	_
"""


def texts_of(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_corpus(folder / name, **options).texts())


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "save",
    [
        lambda content: content,
        lambda content: "\ufeff" + content,
        lambda content: content.replace("\n", "\r\n"),
        lambda content: "\n" + content.replace("\n", "\n \n\n"),
        lambda content: content.replace("text", "Text"),
    ],
    ids=["clean", "byte-order mark", "crlf", "blank rows", "header case"],
)
def test_a_file_as_users_save_it_gives_the_clean_result(name, save, tmp_path):
    assert texts_of(tmp_path, name, save(FILES[name])) == TEXTS


@pytest.mark.parametrize("name", FILES)
def test_gzip_and_other_encodings(name, tmp_path):
    assert texts_of(tmp_path, f"{name}.gz", gzip.compress(FILES[name].encode())) == TEXTS
    assert texts_of(tmp_path, name, FILES[name].encode("utf-16"), encoding="utf-16") == TEXTS
    with pytest.raises(ValueError, match=r"is not in the encoding utf-8.*Name its encoding"):
        texts_of(tmp_path, name, FILES[name].encode("cp1252", "ignore"))


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "Survey text, March\n,\n" + CSV,
        "sep=;\n" + CSV.replace("text,", "text;").replace(",fr", ";fr").replace(",en", ";en"),
        CSV.replace("\n", ",,\n") + ",,,\n",
        CSV.replace("text,lang", " TEXT , Lang"),
        CSV.replace(",fr\n", ",fr\ntext,lang\n"),
    ],
    ids=["clean", "title", "semicolons", "empty columns", "padded header", "joined files"],
)
def test_tables_as_spreadsheets_save_them(content, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    records = read_corpus(tmp_path / "a.csv", group_column="lang")
    assert [(record.text, record.group) for record in records] == list(zip(TEXTS, ["fr", "en", "en"], strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "id,type,body\n1,image,a cat\n2,text,Hello\n3,video,a film\n",
        ",type,body\n0,text,Hello\n1,video,a film\n",
        "id, type, body\n1, text, Hello\n2, video, a film\n",
        "variable,meaning\n\ntext,The review\nlabel,Its stars\n",
        "type\nimage\ntext\nvideo\n",
        "type\r\r\nimage\r\r\ntext\r\r\nvideo\r\r\n",
        "id;body\n1;Send sound, text, or film\n2;Red, green, or blue\n",
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(content, tmp_path):
    with pytest.raises(ValueError, match="no header has the column 'text'"):
        texts_of(tmp_path, "a.csv", content)


@pytest.mark.parametrize(
    "top",
    [
        "Reviews\n\ntext\na",
        "sep=,\n# Exported today\ntext\na",
        "Reviews,,\nExported,2024-01-31,\nid,text,n\n1,a,2",
        "Reviews, March\nid;text\n1;a",
    ],
)
def test_a_title_above_a_real_header(top, tmp_path):
    assert texts_of(tmp_path, "a.csv", top) == ["a"]


def test_a_cell_may_hold_a_line_feed_or_quotes(tmp_path):
    assert texts_of(tmp_path, "a.csv", 'text\r\n"a\r\n\r\nb"\r\n') == ["a\n\nb"]
    assert texts_of(tmp_path, "a.tsv", 'text\n"Go," she said\n', format="plain-tsv") == ['"Go," she said']


@pytest.mark.parametrize("content", [CONLLU, CONLLU.partition("\n")[2]], ids=["with text", "without"])
def test_conllu(content, tmp_path):
    (tmp_path / "es.conllu").write_text(f"{content}\n{content}")
    words, tags = ["Vamos", "nos", "a", "el", "mar", "."], ["VERB", "PRON", "ADP", "DET", "NOUN", "PUNCT"]
    assert list(read_corpus(tmp_path)) == [("Vámonos al mar.", "es", words, tags)] * 2


@pytest.mark.filterwarnings("ignore:Skipped in")
def test_groups_are_named_after_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("x/eng.txt", "x/news/deu.txt", "x/README.md", "x/.hidden/a.txt", "y/eng.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("a")
    assert [record.group for record in read_corpus("x")] == ["eng", "news/deu"]
    assert [record.group for record in read_corpus(["x/eng.txt", "y"])] == ["x/eng.txt", "y/eng.txt"]
    assert [record.group for record in read_corpus({"all": tmp_path / "x"})] == ["all", "all"]
    assert list(read_corpus(["x", "marks the spot"]).texts()) == ["x", "marks the spot"]


def test_a_link_is_read_by_its_own_name_and_skipped_files_are_named(tmp_path):
    (tmp_path / "blob").write_text('{"text": "a"}')
    (tmp_path / "a.jsonl").symlink_to(tmp_path / "blob")
    with pytest.warns(UserWarning, match=r"name one to read it\): blob$"):
        assert [list(shard.texts()) for shard in read_corpus(tmp_path).shards(100)] == [["a"]]


def test_spaces_after_delimiters_and_a_text_that_is_the_word_text(tmp_path):
    assert texts_of(tmp_path, "a.csv", 'id, text\n1, "a, b"') == ["a, b"]
    assert texts_of(tmp_path, "a.csv", "text\ntext\nb") == ["text", "b"]
    with (tmp_path / "a.csv").open() as file:
        assert list(read_corpus(file).texts()) == ["text", "text", "b"]


def test_iterables_and_datasets():
    split = datasets.Dataset.from_dict({"sentence": ["a", None, "b"], "label": [0, 0, 1]})
    records = read_corpus(split, text_column="sentence", group_column="label")
    assert [(record.text, record.group) for record in records] == [("a", "0"), ("b", "1")]
    assert list(read_corpus(datasets.DatasetDict(train=split), text_column="sentence").texts()) == ["a", "b"]
    assert list(read_corpus(iter(TEXTS)).texts()) == TEXTS


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("size", [1, 7, 40, 1000])
def test_shards_hold_each_record_once(name, size, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    assert [text for shard in read_corpus(tmp_path).shards(size) for text in shard.texts()] == TEXTS


def test_a_fault_in_a_shard_is_named_by_its_line_in_the_file(tmp_path):
    (tmp_path / "a.jsonl").write_text('"a text"\n' * 50 + "{\n")
    with pytest.raises(ValueError, match="line 51: this is not valid JSON"):
        [list(shard) for shard in read_corpus(tmp_path).shards(64)]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "sentence\na", {}, "no header has the column 'text'; the table starts with 'sentence'"),
        ("a.csv", "", {}, "the table is empty"),
        ("a.jsonl", '"a"\n"b",', {}, r"line 2: this is not valid JSON \(Expecting value, near"),
        ("a.csv", "text\na, b", {}, "line 2: the row has 2 cells, the header 1"),
        ("a.csv", "text,lang\na,en\nTotal: 1", {}, "line 3: the row has 1 cells"),
        ("a.csv", 'text\n"a\nb', {}, "a quote is out of place"),
        ("a.csv", "Text,TEXT\na,b", {}, "more than one column is named 'text'"),
        ("a.csv", "id,text,\n1,Hello, world", {}, "the row has 3 cells, the header 2"),
        ("a.csv", "Reviews, text, 2024\nid,lang,text\n1,en,a", {}, "could both be the header"),
        ("a.csv", 'text\n"a\nb\nc\n', {}, "line 4: .* the row that starts 2 lines above"),
        ("a.tsv", 'id\ttext\n1\t"Hello\n2\t6 ft 2"', {}, "swallowed whole rows"),
        ("a.tsv", 'text\tid\n"Hello\t1\n6 ft 2"\t2', {}, "swallowed whole rows"),
        ("a.csv", "text,lang\na,", {"group_column": "lang"}, "the column 'lang' is empty"),
        ("a.tsv", 'text\n"Go," she said', {}, "use the format plain-tsv"),
        ("a.jsonl", '{"body": "a"}', {}, "line 1: there is no column 'text' among body"),
        ("a.jsonl", '{"text": 5}', {}, "holds 5, not a text"),
        ("a.json", '[["a"]]', {}, "item 1: expected a text or a row"),
        ("a.conllu", "1 a b", {}, "has 3 cells, where a word's line has 10"),
        ("a.txt", "a", {"group_column": "lang"}, "has no columns"),
        ("a.txt", "a", {"encoding": "utf-9"}, "Unknown encoding"),
        ("a.txt", "a" * 101, {}, "line 1: the line is longer than the limit of 100"),
        ("a.txt.gz", gzip.compress(b"a" * 50, mtime=0)[:-9], {}, "not a whole gz file"),
        ("a.pdf", "%PDF-1.7", {}, "this is a PDF"),
        ("a.txt", "id\treview\n1\ta", {"text_column": "review"}, "Pass --format tsv"),
        ("a.conllu", CONLLU + CONLLU, {}, "line 12: expected the number of the next word, or a blank line"),
    ],
)
@pytest.mark.filterwarnings("ignore:The column 'review' is ignored")
def test_faults_are_named(name, content, options, message, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_TEXT_LENGTH", 100)
    with pytest.raises(ValueError, match=message):
        texts_of(tmp_path, name, content, **options)


def test_wrong_sources_are_named(tmp_path):
    for source, message in [
        (["data/mistyped.txt"], "There is no file or folder"),
        (tmp_path, "holds no corpus files"),
        ({"eng": "one text"}, "must be a list of texts"),
        (["a.txt", "mistyped name.txt"], "There is no file or folder"),
        (datasets.Dataset.from_dict({"text": ["a"]}).to_pandas(), "data frame"),
        ([5], "Item 1 of 'corpus': expected a text or a row"),
    ]:
        with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
            list(read_corpus(source))
