"""Each format, as the library that people write it with writes it."""

import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile

import datasets
import openpyxl
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import read_corpus
from hf_tokplug.corpus import compression
from hf_tokplug.corpus.decoding import TextStream
from hf_tokplug.corpus.parsers import json_values
from hf_tokplug.corpus.records import ReadOptions
from tests.corpus.writing import write_workbook
from tests.processes import python

ROWS = [
    {"id": 1, "lang": "fr", "text": "café,\nau lait", "pair": {"de": "Kaffee", "en": "coffee"}},
    {"id": 2, "lang": "en", "text": None, "pair": None},
    {"id": 3, "lang": "ja", "text": '"猫" 🐈', "pair": {"de": "Katze", "en": None}},
]
RECORDS = [("café,\nau lait", "fr", None, None), ('"猫" 🐈', "ja", None, None)]
SPLIT = datasets.Dataset.from_list(ROWS)


WRITERS = {
    "a.parquet": lambda path: pyarrow.parquet.write_table(SPLIT.data.table, path, row_group_size=2),
    "a.feather": lambda path: pyarrow.feather.write_feather(SPLIT.data.table, path, chunksize=2),
    "a.arrow": lambda path: write_arrow_stream(SPLIT.data.table, path),
    "lines.json": lambda path: SPLIT.to_json(path),
    "array.json": lambda path: path.write_text(json.dumps(ROWS)),
    "indented.json": lambda path: path.write_text(json.dumps(ROWS, indent=2, ensure_ascii=False), "utf-16"),
    "objects.jsonl": lambda path: path.write_text("\n".join(json.dumps(row, indent=2) for row in ROWS)),
    "a.xlsx": lambda path: write_workbook(path, one=[["lang", "text"], *([row["lang"], row["text"]] for row in ROWS)]),
}


def write_arrow_stream(table, path):
    with pyarrow.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)


def zipped(name, content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr(name, content)
    return archive.getvalue()


COMPRESSORS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lambda content: lzma.compress(content, preset=0),
    ".zst": lambda content: pyarrow.compress(content, "zstd", asbytes=True),
}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_records_however_it_is_packed(name, written, tmp_path):
    content = (written / name).read_bytes()
    packed = {name + ending: compress(content) for ending, compress in COMPRESSORS.items()}
    for packed_name, packed_content in (packed | {name: content, "a.zip": zipped(name, content)}).items():
        (tmp_path / packed_name).write_bytes(packed_content)
        corpus = read_corpus(tmp_path / packed_name, group_column="LANG")
        assert list(corpus) == RECORDS, packed_name
        for size in (1, 10**6):
            assert [record for shard in corpus.shards(size) for record in shard] == RECORDS, packed_name


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "a.xlsx"])
def test_nested_columns(name, written):
    records = read_corpus(written / name, text_column="pair.de", group_column="id")
    assert [(record.text, record.group) for record in records] == [("Kaffee", "1"), ("Katze", "3")]
    with pytest.raises(ValueError, match=r"there is no column 'pair\.fr' among .*pair\.de, pair\.en"):
        list(read_corpus(written / name, text_column="pair.fr"))
    with pytest.raises(ValueError, match=r"not a text\. Name a part of it, such as 'pair\.de'"):
        list(read_corpus(written / name, text_column="pair"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_missing_column_or_a_cut_file_is_refused_by_name(name, written, tmp_path):
    with pytest.raises(ValueError, match=rf"{name}.*column 'body'.*lang"):
        list(read_corpus(written / name, text_column="body"))
    (tmp_path / name).write_bytes((written / name).read_bytes()[:-30])
    with pytest.raises(ValueError, match=rf"{name}.*(not a whole|JSON)"):
        list(read_corpus(tmp_path / name))


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_joined_and_cut_compressed_files(ending, tmp_path):
    path = tmp_path / f"a.txt{ending.upper()}"
    path.write_bytes(COMPRESSORS[ending](b"one\n") + COMPRESSORS[ending](b"two\n"))
    assert list(read_corpus(path)) == [("one", "a", None, None), ("two", "a", None, None)]
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(ValueError, match=r"is not a whole \w+ file"):
        list(read_corpus(path))


@pytest.mark.parametrize("padding", [4, 2**17])
def test_xz_streams_with_padding(padding, tmp_path):
    streams = [COMPRESSORS[".xz"](line) + bytes(padding) for line in (b"one\n" * 50_000, b"two\n")]
    (tmp_path / "a.txt.xz").write_bytes(b"".join(streams))
    assert list(read_corpus(tmp_path).texts()) == ["one"] * 50_000 + ["two"]


@pytest.mark.parametrize(("ending", "damaged_byte"), [*((end, 0) for end in COMPRESSORS), (".bz2", 14), (".xz", 14)])
def test_a_damaged_second_stream_is_refused(ending, damaged_byte, tmp_path):
    second = bytearray(COMPRESSORS[ending](b"two\n" * 99))
    second[damaged_byte] ^= 0xFF
    (tmp_path / f"a.txt{ending}").write_bytes(COMPRESSORS[ending](b"one\n") + second)
    with pytest.raises(ValueError, match="is not a whole"):
        list(read_corpus(tmp_path))


@pytest.mark.parametrize(
    ("name", "source", "compress"),
    [
        ("a.jsonl", "lines.json", gzip.compress),
        ("a.parquet", "a.parquet", bz2.compress),
        ("a.jsonl.gz", "lines.json", bytes),
        ("df.parquet.gzip", "a.parquet", bytes),
        ("a.xlsm", "a.xlsx", bytes),
    ],
)
def test_the_content_tells_the_compression(name, source, compress, written, tmp_path):
    (tmp_path / name).write_bytes(compress((written / source).read_bytes()))
    corpus = read_corpus(tmp_path, group_column="lang")
    assert list(corpus) == [record for shard in corpus.shards(10) for record in shard] == RECORDS


@pytest.mark.parametrize("name", ["train.txt", "train.csv", "train.parquet", "train.jsonl.gz"])
def test_a_git_lfs_pointer_is_refused(name, tmp_path):
    (tmp_path / name).write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n")
    with pytest.raises(ValueError, match=r"Git LFS pointer\. Fetch its data"):
        list(read_corpus(tmp_path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(gzip.compress(b"a")), "compressed twice"),
        (bz2.compress(lzma.compress(b"a")), "compressed twice"),
        (lzma.compress(b"a", lzma.FORMAT_ALONE), "Decompress it first"),
        (pyarrow.compress(b"a", "lz4", asbytes=True), "Decompress it first"),
    ],
    ids=["gzip twice", "xz in bzip2", "lzma", "lz4"],
)
def test_a_compression_that_is_not_read_is_not_blamed_on_the_encoding(content, cause, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        list(read_corpus(tmp_path, encoding_errors="replace"))


@pytest.mark.parametrize("inner", [[{"text": "no"}, {"text": "no"}], ["no", "no"]])
def test_what_is_nested_in_the_items_of_a_long_array_is_not_taken_for_items(inner, tmp_path):
    texts = [f'{number}, "' for number in range(9000)]
    rows = [text if number % 3 else {"text": text, "inner": inner} for number, text in enumerate(texts)]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    assert list(read_corpus(tmp_path).texts()) == texts


@pytest.mark.parametrize("faulty", [2, 7, 3000])
def test_a_fault_far_into_a_json_array_is_located(faulty, tmp_path):
    rows = [json.dumps({"text": 5 if number == faulty else "a}, b" * 5}) for number in range(1, 4000)]
    (tmp_path / "a.json").write_text("[\n" + ",\n".join(rows) + "]")
    with pytest.raises(ValueError, match=f"line {faulty + 1}, item {faulty}: "):
        list(read_corpus(tmp_path))


@pytest.mark.parametrize(("name", "mode"), [("a.tbz2", "w:bz2"), ("a.tar", "w"), ("a.txt.gz", "w:gz")])
@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_archive_is_refused_under_any_name(name, mode, format, written, tmp_path):
    with tarfile.open(tmp_path / name, mode, format=format) as archive:
        archive.add(written / "lines.json", "lines.json")
    with pytest.raises(ValueError, match="Unpack it first"):
        list(read_corpus(tmp_path / name))


@pytest.mark.parametrize(
    ("source", "format"), [("a.parquet", "parquet"), ("a.arrow", "arrow"), ("a.feather", "arrow"), ("a.xlsx", "xlsx")]
)
def test_a_binary_file_under_another_name_is_not_blamed_on_its_encoding(source, format, written, tmp_path):
    (tmp_path / "data.bin").write_bytes((written / source).read_bytes())
    with pytest.raises(ValueError, match=f"Pass --format {format}"):
        list(read_corpus(tmp_path / "data.bin"))
    assert list(read_corpus(tmp_path / "data.bin", format=format, group_column="lang")) == RECORDS


def test_a_text_that_starts_as_bzip2_does_is_text(tmp_path):
    (tmp_path / "a.txt").write_text("BZh is Brittany")
    assert list(read_corpus(tmp_path).texts()) == ["BZh is Brittany"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_saved_datasets_are_read_without_their_caches(tmp_path):
    datasets.DatasetDict(train=SPLIT, test=SPLIT.select([2])).save_to_disk(
        tmp_path / "saved", num_shards={"train": 2, "test": 1}
    )
    datasets.load_from_disk(tmp_path / "saved/train").map(lambda row: {"text": "cached"})
    assert list((tmp_path / "saved/train").glob("cache-*.arrow"))

    assert [record.group for record in read_corpus(tmp_path / "saved")] == ["test", "train", "train"]
    assert list(read_corpus(tmp_path / "saved/train")) == [(text, "train", None, None) for text, *_ in RECORDS]
    (tmp_path / "saved/train/data-00001-of-00002.arrow").unlink()
    with pytest.raises(FileNotFoundError, match=r"data-00001-of-00002\.arrow, which is missing"):
        read_corpus(tmp_path / "saved")


def test_parquet_keeps_gold_words_and_names_the_row_of_a_fault(tmp_path):
    rows = {"tokens": [["EU", "rejects"], ["it"]], "upos": [["PROPN", "VERB"], ["PRON"]], "lang": ["en", None]}
    datasets.Dataset.from_dict(rows).to_parquet(tmp_path / "a.parquet")
    assert next(iter(read_corpus(tmp_path))) == ("EU rejects", "a", ["EU", "rejects"], ["PROPN", "VERB"])
    with pytest.raises(ValueError, match=r"a\.parquet, row 2: the column 'lang' is empty"):
        list(read_corpus(tmp_path, group_column="lang"))


@pytest.mark.parametrize("kind", [pyarrow.binary(), pyarrow.large_binary()], ids=str)
def test_parquet_strings_that_are_stored_as_bytes(kind, tmp_path):
    columns = {"text": ["köysi".encode(), b"\xff"], "lang": [b"fi", b"fi"]}
    table = pyarrow.table({name: pyarrow.array(cells, kind) for name, cells in columns.items()})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    records = iter(read_corpus(tmp_path, group_column="lang"))
    assert next(records) == ("köysi", "fi", None, None)
    with pytest.raises(ValueError, match=r"row 2: the cell .* is not text in the encoding utf-8"):
        next(records)


def test_a_table_whose_rows_hold_either_a_text_or_a_chat(tmp_path):
    columns = {"text": ["plain", None], "messages": [None, [{"role": "user", "content": "Hi"}]]}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    assert list(read_corpus(tmp_path).texts()) == ["plain", "Hi"]


CHAT = [
    {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "What is this?"}]},
    {"role": "assistant", "content": None, "tool_calls": [{"name": "look"}]},
    {"role": "assistant", "content": "A cat."},
]


@pytest.mark.parametrize(
    ("row", "column", "text"),
    [
        ({"messages": CHAT}, "text", "What is this?\nA cat."),
        ({"chosen": CHAT}, "chosen", "What is this?\nA cat."),
        ({"messages": CHAT}, "messages.2.content", "A cat."),
        ({"messages": CHAT, "text": "its own"}, "text", "its own"),
        ({"text": None, "messages": CHAT}, "text", "What is this?\nA cat."),
        ({"text": " ", "messages": CHAT}, "text", "What is this?\nA cat."),
        ({"text": "", "tokens": 1, "messages": CHAT}, "text", "What is this?\nA cat."),
        ({"text": "", "messages": None, "tokens": ["EU"]}, "text", "EU"),
        ({"messages": [{"role": "user", "content": None, "value": "Hi"}]}, "text", "Hi"),
        ({"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}, "text", "Hi\nHello"),
        ({"tokens": ["EU", "rejects"], "ner_tags": [3, 0]}, "text", "EU rejects"),
        ({"a.b": "flat", "a": {"b": "nested"}}, "a.b", "flat"),
    ],
)
def test_the_text_of_a_row(row, column, text):
    assert list(read_corpus([row], text_column=column).texts()) == [text]


def test_a_mistyped_column_is_not_replaced_and_other_lists_are_no_chats():
    with pytest.raises(ValueError, match="no column 'promt' among messages"):
        list(read_corpus([{"messages": CHAT}], text_column="promt"))
    for message in ({"text": "a row of its own"}, {"role": "user", "body": "not to be lost"}):
        with pytest.raises(ValueError, match="expected a chat message"):
            list(read_corpus([{"text": [message]}]))


@pytest.mark.parametrize("content", [{"parts": ["not to be lost"]}, [{"type": "text", "value": "not to be lost"}]])
def test_a_message_whose_text_is_under_another_key_is_refused(content):
    with pytest.raises(ValueError, match="expected a part of a message with a text"):
        list(read_corpus([{"messages": [{"role": "user", "content": content}]}]))


def test_a_blank_text_beside_token_ids_is_blank():
    assert list(read_corpus([{"text": "", "tokens": [50256]}, {"text": None, "tokens": 0}])) == []


def test_arrow_streams_that_were_joined_are_refused(written, tmp_path):
    (tmp_path / "a.arrow").write_bytes((written / "a.arrow").read_bytes() * 2)
    with pytest.raises(ValueError, match="more data follows the end"):
        list(read_corpus(tmp_path))


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.xlsx"])
def test_an_empty_binary_file_is_refused(name, tmp_path):
    (tmp_path / name).touch()
    with pytest.raises(ValueError, match="is not a whole"):
        list(read_corpus(tmp_path))


def test_group_names_that_look_the_same_are_one_but_texts_stay_as_they_are():
    rows = [{"text": name, "lang": name} for name in ("fran\u00e7ais", "franc\u0327ais ")]
    assert list(read_corpus(rows, group_column="lang")) == [(row["text"], "fran\u00e7ais", None, None) for row in rows]


def test_workbooks_as_people_keep_them(tmp_path):
    first = [["Reviews"], [], [None, "Review\ntext", "stars"], [None, "good_x000A_tea", 5], [None, 1984], [], ["Total"]]
    write_workbook(tmp_path / "a.xlsx", Notes=[["about"]], First=first, Empty=[], Second=[["review text"], ["bad"]])
    with pytest.warns(UserWarning, match="lack the column 'review text': 'Notes'$"):
        assert list(read_corpus(tmp_path, text_column="review text").texts()) == ["good\ntea", "1984", "bad"]
    with pytest.raises(ValueError, match="sheet 'First', row 5: the column 'stars' is empty"):
        list(read_corpus(tmp_path, text_column="review text", group_column="stars"))


def test_a_codebook_is_no_data_and_a_hidden_sheet_is_named(tmp_path):
    codebook = [["variable", "meaning"], ["id", "Its number"], ["text", "The review"], ["label", "Its stars"]]
    write_workbook(tmp_path / "a.xlsx", Codebook=codebook)
    with pytest.raises(ValueError, match="no header has the column 'text'; the table starts with 'variable, meaning'"):
        list(read_corpus(tmp_path))

    write_workbook(tmp_path / "a.xlsx", Codebook=codebook, Data=[["text"], ["good"]], Old=[["text"], ["old"]])
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(UserWarning, match="hidden or lack the column 'text': 'Codebook', 'Old'$"):
        assert list(read_corpus(tmp_path).texts()) == ["good"]


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ('<c r="A3" t="str"><f>B3</f><v>saved</v></c>', ["first", "saved", "last"]),
        ('<c r="A3" t="str"><f t="array" ref="A3">B3</f><v>saved</v></c>', ["first", "saved", "last"]),
        ('<c r="A3" t="str"><f>""</f><v></v></c>', ["first", "last"]),
        ('<c r="A3" t="inlineStr"><is><t>=) thanks</t></is></c>', ["first", "=) thanks", "last"]),
        ('<c r="A3"><f>) thanks</f><v/></c>', None),
        ('<c r="A3"><f>) thanks</f><v>0</v></c>', None),
        ('<c r="A3" t="e"><f>-thanks</f><v>#NAME?</v></c>', None),
    ],
    ids=["saved", "array", "saved blank", "string", "pandas with openpyxl", "pandas with XlsxWriter", "error"],
)
def test_a_formula_gives_its_saved_text_or_is_refused(cell, texts, tmp_path):
    write_workbook(blank := io.BytesIO(), Data=[["text"], ["first"], [7], ["last"]])
    with zipfile.ZipFile(blank) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb'<c r="A3".*?</c>', cell.encode(), source.read(name)))
    if texts:
        assert list(read_corpus(tmp_path).texts()) == texts
    else:
        with pytest.raises(ValueError, match=r"row 3: the cell '=.*thanks' is stored as a formula"):
            list(read_corpus(tmp_path))


@pytest.mark.parametrize(
    "header", ['"Row\nnumber",text,note', 'id,text,"Note\n(optional)"', 'Title\n"a;\nb","TEXT\n",c'], ids=repr
)
def test_a_quoted_line_break_in_a_header(header, tmp_path):
    (tmp_path / "a.csv").write_text(f"{header}\n1,one,\n2,two,too,many\n")
    texts = read_corpus(tmp_path).texts()
    assert next(texts) == "one"
    with pytest.raises(ValueError, match=f"line {len(header.splitlines()) + 2}: the row has 4 cells"):
        next(texts)


@pytest.mark.parametrize(
    "content",
    [
        "-DOCSTART- -X- -X- O\n\nEU NNP B-NP B-ORG\nrejects VBZ B-VP O\n\n# # O O\n1 CD B-NP O\n",
        "# id 7f3a\tdomain=en\nEU\tB-ORG\nrejects\tO\n\t\n#\tO\n1\tO",
        "# sent_id = 1\n1\tEU\tB-ORG\n2\trejects\tO\n\n1\t#\tO\n2\t1\tO\n",
    ],
    ids=["2003", "tabs", "numbered"],
)
def test_conll_columns(content, tmp_path):
    (tmp_path / "a.conll").write_text(content)
    assert list(read_corpus(tmp_path)) == [("EU rejects", "a", ["EU", "rejects"], None), ("# 1", "a", ["#", "1"], None)]
    (tmp_path / "a.conll").write_text(f"{content}\n\nstray\n")
    with pytest.raises(ValueError, match="the line has 1 cells"):
        list(read_corpus(tmp_path))


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.conllup", "# global.columns = ID FORM NER\n# text = Go.\n1\tGo\tO\n2\t.\tO\n", ["Go."]),
        ("a.conll", "# global.columns = FORM ID MISC\nGo\t1\tSpaceAfter=No\n.\t2\t_\n", ["Go."]),
        ("a.conll", "#\thttp://example.org\t[2020]\n1\tDie\tO\tO\n\n#\tquelle\tx\ty\n1\t#\tO\tO\n", ["Die", "#"]),
        ("a.conll", "ferry\tO\n\n#id\tO\ncheck\tO\n", ["ferry", "#id check"]),
        ("a.conll", "#newdoc O\n\n#a=b O\nok O\n\n#sent_id = 3\nend O\n", ["#newdoc", "#a=b ok", "end"]),
        ("a.conll", "1\tShips\t_\tA0\n2\tsail\tsail.01\t_\n\n1\tAhoy\t_\n", ["Ships sail", "Ahoy"]),
        ("a.conll", "Ahoy UH -\n\nShips NNS - A0\nsail VBP sail V\n", ["Ahoy", "Ships sail"]),
        ("a.conllu", "1\tAhoy" + "\t_" * 8 + "\n\n1\tSail" + "\t_" * 9, ["Ahoy", "Sail"]),
    ],
)
def test_conll_dialects(name, content, texts, tmp_path):
    (tmp_path / name).write_text(content)
    assert list(read_corpus(tmp_path).texts()) == texts


@pytest.mark.parametrize("name", ["a.conllu", "a.conll"])
@pytest.mark.parametrize(("misc", "text"), [("CorrectSpaceAfter=No", "any one"), ("A=b|SpaceAfter=No", "anyone")])
def test_only_space_after_joins_tokens(name, misc, text, tmp_path):
    rest = "\t_" * 7
    (tmp_path / name).write_text(f"1\tany{rest}\t{misc}\n2\tone{rest}\t_\n")
    assert list(read_corpus(tmp_path).texts()) == [text]


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ('{"text": "a b"}\n', "jsonl"),
        ('[\n {\n  "text": "a b"}]', "json"),
        ('id,"text"\r\n1,a b\r\n', "csv"),
        ("text\tlabel\na b\t1\n", "tsv"),
        ("# global.columns = ID FORM\n1\ta\n2\tb\n", "conllu"),
        ("# text = a b\n1\ta" + "\t_" * 8, "conllu"),
    ],
)
def test_a_file_whose_name_tells_nothing_is_not_read_with_its_syntax(content, format, tmp_path):
    path = tmp_path / "part-00000"
    path.write_text(content)
    with pytest.raises(ValueError, match=f"Pass --format {format}, or --format text"):
        list(read_corpus(path).texts())
    assert list(read_corpus(path, format=format).texts()) == ["a b"]
    assert list(read_corpus(path, format="text").texts()) == content.splitlines()


@pytest.mark.parametrize("line", ["{braces} and [brackets]", "Plain,simple, and,text", "text", '["a list"]'])
def test_prose_in_such_a_file_is_text(line, tmp_path):
    (tmp_path / "notes").write_text(line)
    with pytest.warns(UserWarning, match="'review' is ignored"):
        read_corpus(tmp_path / "notes", text_column="review")
    assert list(read_corpus(tmp_path / "notes").texts()) == [line]


def test_a_json_array_streams_past_the_limit_for_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_TEXT_LENGTH", 100)
    monkeypatch.setattr(compression, "BLOCK_BYTES", 16)
    (tmp_path / "a.json").write_text(json.dumps(["é" * 20] * 20, ensure_ascii=False)[:-1] + ", oops]", "utf-8")
    texts = read_corpus(tmp_path).texts()
    assert [next(texts) for _ in range(20)] == ["é" * 20] * 20
    with pytest.raises(ValueError, match="item 21: this is not valid JSON"):
        next(texts)


@given(st.lists(st.lists(st.text('a"\\\n[,]é🐈'))), st.integers(1, 9), st.sampled_from([None, 1]))
def test_json_values_do_not_depend_on_where_blocks_end(arrays, size, indent):
    values = [value for texts in arrays for value in (texts, *({"n": 1.5e10, "text": text} for text in texts))]
    content = "".join(json.dumps(value, indent=indent) for value in values).encode()
    stream = TextStream((content[start : start + size] for start in range(0, len(content), size)), ReadOptions())
    texts = [record.text for record in json_values.parse_json(stream, "", ReadOptions())]
    assert texts == [text for array in arrays for text in array * 2]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('["a"]\n{"text": "b"}\n"c"', ["a", "b", "c"]),
        ('{"text": "a"}\n[{"text": "b", "score": NaN}]', ["a", "b"]),
        ('["\\ud83d\\u00e9"]', ["\ufffdé"]),
        ('{"text": "\\udc08 \\ud83d\\udc08"}', ["\ufffd 🐈"]),
    ],
)
def test_json_is_read_to_its_end_and_as_written(content, texts, tmp_path):
    (tmp_path / "a.json").write_text(content)
    assert list(read_corpus(tmp_path).texts()) == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"text": "a", "n": ' + "1" * 5000 + "}]", "item 1: this JSON cannot be read"),
        ("[" * 5000, "this JSON cannot be read"),
        (f'["a", "{"b" * 6000}"]', "item 2: no value ends within the limit of 6,000"),
        (f'{{\n"text": "{"b" * 100_000}"}}', "line 1: no value ends within the limit of 6,000"),
        ('["a" "b"]', "item 1: this is not valid JSON"),
        ('"a"\n{"text": "cut\n' + '"b"\n' * 50_000, "line 2: this is not valid JSON"),
    ],
    ids=["integer", "depth", "long item", "long object", "comma", "cut line"],
)
def test_faults_in_json_are_named(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_TEXT_LENGTH", 6000)
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        list(read_corpus(tmp_path))


@pytest.mark.parametrize("column", ["text", "data"])
@pytest.mark.parametrize("orient", ["columns", "index", "table"])
def test_rows_inside_one_json_object_get_advice_that_reads_them_all(orient, column, tmp_path):
    frame = datasets.Dataset.from_dict({"text": ["a", "b"]}).to_pandas()
    frame.to_json(tmp_path / "a.json", orient=orient)
    with pytest.raises(ValueError, match=r"jq -c .* to_json\(orient='records', lines=True\)") as caught:
        list(read_corpus(tmp_path, text_column=column))
    assert "Name a part" not in str(caught.value)
    frame.to_json(tmp_path / "a.json", orient="records", lines=True)
    assert list(read_corpus(tmp_path).texts()) == ["a", "b"]


def test_a_library_is_imported_only_for_its_format_and_standard_input_may_be_binary(written):
    program = """
import os
from hf_tokplug import read_corpus
def imported():
    return sorted({"pyarrow", "openpyxl", "datasets", "transformers"} & sys.modules.keys())
list(read_corpus(sys.argv[1] + "/lines.json"))
before = imported()
read_end, write_end = os.pipe()
os.write(write_end, open(sys.argv[1] + "/a.parquet", "rb").read())
os.close(write_end)
os.dup2(read_end, 0)
print(json.dumps([before, list(read_corpus("-", format="parquet").texts()), imported()]))
"""
    assert python(program, written) == [[], [text for text, *_ in RECORDS], ["pyarrow"]]
