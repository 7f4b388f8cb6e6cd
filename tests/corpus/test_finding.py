"""Which files a source gives, and the names of their groups."""

import gzip
import lzma
import pickle
import shutil
import zipfile
from pathlib import Path

import datasets
import pyarrow.dataset
import pyarrow.parquet
import pytest

from hf_tokplug import read_corpus
from hf_tokplug.corpus.reader import SAMPLE


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names):
    """Each file holds its own name."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def groups(source, **options):
    return [record.group for record in read_corpus(source, **options)]


def test_folders_as_groups():
    write("docs/0.txt", "docs/neg/1.txt", "docs/pos/1.txt", "docs/pos/2.txt", "more/pos/1.txt")
    shutil.make_archive("docs", "zip", "docs")
    for source in ("docs", "docs.zip", "docs/**/*.txt"):
        assert groups(source, group_by="folder") == ["docs", "neg", "pos", "pos"]
    assert groups(["docs/pos", "more/pos"], group_by="folder") == ["docs/pos", "docs/pos", "more/pos"]
    with pytest.raises(ValueError, match="either by a column or by folder"):
        read_corpus("docs", group_by="folder", group_column="label")


@pytest.mark.parametrize("source", ["docs", "docs.zip"])
def test_many_small_documents_share_shards_that_pickle(source):
    names = [f"docs/{number:04}.txt" for number in range(100)]
    write(*names)
    shutil.make_archive("docs", "zip", "docs")
    shards = pickle.loads(pickle.dumps(list(read_corpus(source, group_by="folder", text_unit="file").shards(1000))))
    assert [text for shard in shards for text in shard.texts()] == names
    assert 1 < len(shards) < 5


def test_an_archive_is_a_folder():
    write("data/eng.txt", "data/news/deu.txt", "data/README.md", "data/__MACOSX/eng.txt", "data/logo.png")
    shutil.make_archive("outer/data", "zip", "data")
    with pytest.warns(UserWarning, match=": README.md, __MACOSX/eng.txt, logo.png$"):
        assert groups(["outer/data.zip"]) == ["eng", "news/deu"]
    with pytest.warns(UserWarning, match=", data.zip/logo.png$"):
        assert groups("outer") == ["data.zip/eng", "data.zip/news/deu"]


def test_the_only_file_of_an_archive_needs_no_ending_and_damage_is_named():
    with zipfile.ZipFile("text8.zip", "w") as archive:
        archive.writestr("text8", "anarchism")
    assert list(read_corpus("text8.zip")) == [("anarchism", "text8", None, None)]
    content = Path("text8.zip").read_bytes()
    for damaged, message in [
        (content.replace(b"anarch", b"monarc"), "Bad CRC"),
        (content[:-9], "not a whole zip"),
        (content[3:], "cannot be unpacked"),
    ]:
        Path("damaged.zip").write_bytes(damaged)
        with pytest.raises(ValueError, match=rf"damaged\.zip.*{message}"):
            groups("damaged.zip")


def test_linked_folders_are_read_once():
    write("corpus/v2/a.txt", "elsewhere/b.txt", "neighbour.txt")
    links = {"corpus/latest": "v2", "corpus/more": "../elsewhere", "corpus/up": "..", "elsewhere/back": "../corpus"}
    for link, target in links.items():
        Path(link).symlink_to(target)
    with pytest.warns(UserWarning, match=": latest, more/back, up$"):
        assert groups("corpus") == ["more/b", "v2/a"]
    Path("corpus/gone.txt").symlink_to("nowhere")
    with pytest.raises(FileNotFoundError, match=r"gone\.txt is a link that leads nowhere"):
        read_corpus("corpus")


def test_patterns_are_expanded_unless_a_file_has_that_name(monkeypatch):
    write("g/a.txt", "g/b.txt", "g/sub/c.txt", "g/sub/[a].txt", "p.en", "p.de")
    assert groups("g/*.txt") == groups(["g/?.txt"]) == ["a", "b"]
    assert groups("g/**") == ["a", "b", "[a]", "c"]
    assert groups("g/sub/[a].txt") == ["[a]"]
    assert groups(["p.*"]) == ["de", "en"]
    monkeypatch.setenv("HOME", str(Path("g").absolute()))
    assert groups("~/a.txt") == ["a"]


@pytest.mark.parametrize("path", ["My Data/missing.txt", "Our Data/p.en", "g/*.txt", "*.parquet", "missing.zip"])
def test_a_path_to_nothing_is_not_read_as_a_text(path):
    Path("Our Data").mkdir()
    with pytest.raises(FileNotFoundError, match="There is no file or folder"):
        read_corpus([path])


@pytest.mark.parametrize(
    "paths",
    [["a.txt", "dcos"], ["b.txt", "dcos"], ["docs", "dcos"], ["my corpus.txt"], ["a.txt", "my dcos", "x", "y"]],
    ids=str,
)
def test_a_mistyped_path_in_a_list_is_refused_with_a_remedy_for_texts(paths):
    write("a.txt", "docs/a.txt")
    with pytest.raises(FileNotFoundError, match=r"There is no file or folder .* pass \{'name': texts\}"):
        read_corpus(paths)
    assert list(read_corpus({"name": paths}).texts()) == paths


@pytest.mark.parametrize("texts", [["the", "docs", "say"], ["Open notes.txt", "Then save it"], [".", ""]], ids=str)
def test_a_few_texts_that_look_like_paths_leave_a_list_of_texts(texts):
    write("docs/a.txt")
    assert list(read_corpus(texts).texts()) == list(filter(None, texts))


@pytest.mark.parametrize("text", ["Open notes.txt now", "this and/or that", "*", "what?", "/ is the root", "a / b"])
def test_a_text_is_not_read_as_a_path(text):
    write("whats")
    assert list(read_corpus([text]).texts()) == [text]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["p.en", "p.de"], ["en", "de"]),
        (["v7.de-en.de", "v7.de-en.en"], ["de", "en"]),
        (["eng.dev", "deu.dev"], ["eng", "deu"]),
        (["p.en", "p.de", "q.en", "q.de"], ["p.en", "p.de", "q.en", "q.de"]),
        (["p.en", "p.de", "en.txt"], ["p.en", "p.de", "en"]),
        (["p.1", "p.2"], ["p.1", "p.2"]),
        (["p.txt", "p.md"], ["p.txt", "p.md"]),
    ],
)
def test_files_that_differ_only_in_a_language_ending_are_named_after_it(names, expected):
    write(*names)
    assert groups(names) == expected


def test_a_slice_of_a_dataset_is_its_rows():
    split = datasets.Dataset.from_dict({"text": ["a", "b"], "id": ["x", "y"], "n": [0, 1], "pair": [{"de": "c"}] * 2})
    assert list(read_corpus(split[:2])) == list(read_corpus(split))
    assert groups(split[:2], group_column="n") == ["0", "1"]
    assert groups({"one": split[:1], "two": split[:2]}) == ["one", "two", "two"]
    assert list(read_corpus(split.select_columns("pair")[:1], text_column="pair.de").texts()) == ["c"]
    with pytest.raises(ValueError, match="could be columns or groups: id, text"):
        read_corpus(split.select_columns(["id", "text"])[:2])
    with pytest.raises(ValueError, match="there is no column 'text' among id, n"):
        groups(split.select_columns(["id", "n"])[:2])


def test_a_dict_of_groups_stays_one():
    assert groups({"text": ["a"]}) == ["text"]
    assert groups({"text": ["a"], "code": ["b", "c"]}) == ["text", "code", "code"]
    assert groups({"eng": [{"text": "a"}], "deu": [{"text": "b"}]}) == ["eng", "deu"]


@pytest.mark.filterwarnings("error")
def test_every_format_in_a_folder_is_read():
    write("corpus/notes.txt")
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a row"]}), "corpus/train.parquet")
    Path("corpus/deu.txt.xz").write_bytes(lzma.compress(b"eins"))
    with zipfile.ZipFile("corpus/more.zip", "w") as archive:
        archive.writestr("b.txt", "zipped")
    corpus = read_corpus("corpus")
    assert list(corpus.texts()) == ["eins", "zipped", "corpus/notes.txt", "a row"]
    assert [path.name for path in corpus.paths] == ["deu.txt.xz", "more.zip", "notes.txt", "train.parquet"]


@pytest.mark.parametrize("source", ["corpus", "corpus/*"])
@pytest.mark.parametrize("unpacked", ["a.txt", "b.txt", "original/b.txt"])
def test_a_file_beside_its_packed_copy_is_refused(unpacked, source):
    write("corpus/other.txt")
    Path("corpus/a.txt.gz").write_bytes(gzip.compress(b"a"))
    for name in ("original", "second"):
        with zipfile.ZipFile(f"corpus/{name}.zip", "w") as archive:
            archive.writestr("b.txt", "b")
    assert len(groups(source)) == 4
    write(f"corpus/{unpacked}")
    with pytest.raises(ValueError, match=f"corpus/{unpacked} and .* seem to be the same file"):
        read_corpus(source)


def test_whatever_a_folder_skips_is_named_and_can_be_read_by_name():
    skipped = [".notes.txt", "LICENSE-MIT.txt", "README.en.txt", "corpus.de", "license.txt", "requirements.txt"]
    write(*(f"corpus/{name}" for name in [*skipped, "eng.txt", "license_plates.txt"]))
    with pytest.warns(UserWarning, match=f": {', '.join(skipped)}$"):
        assert groups("corpus") == ["eng", "license_plates"]
    assert groups("corpus/license.txt") == ["license"]


@pytest.mark.filterwarnings("error")
def test_the_sample_corpus_has_nothing_to_skip():
    assert len(read_corpus(SAMPLE).named_groups) == 10


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_hive_partition_is_a_column(format):
    def partition(folder, languages):
        table = pyarrow.table({"text": ["a", "b", "c"], "year": [1, 1, 2], "lang": languages})
        pyarrow.dataset.write_dataset(
            table, folder, format=format, partitioning=["year", "lang"], partitioning_flavor="hive"
        )
        return [(record.text, record.group) for record in read_corpus(folder, group_column="lang")]

    assert partition("whole", ["en", "pt/BR é", "en"]) == [("a", "en"), ("b", "pt/BR é"), ("c", "en")]
    with pytest.raises(ValueError, match="the column 'lang' is empty"):
        partition("gaps", ["en", None, "en"])
