"""Which files a source gives, and the names of their groups."""

import pickle
import shutil
import zipfile
from pathlib import Path

import datasets
import pytest

from hf_tokplug import read_corpus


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
    with pytest.warns(UserWarning, match="tell no format: logo.png$"):
        assert groups(["outer/data.zip"]) == ["eng", "news/deu"]
    with pytest.warns(UserWarning, match="tell no format: data.zip/logo.png$"):
        assert groups("outer") == ["data.zip/eng", "data.zip/news/deu"]


def test_the_only_file_of_an_archive_needs_no_ending_and_damage_is_named():
    with zipfile.ZipFile("text8.zip", "w") as archive:
        archive.writestr("text8", "anarchism")
    assert list(read_corpus("text8.zip")) == [("anarchism", "text8", None, None)]
    content = Path("text8.zip").read_bytes()
    for damaged, message in [(content.replace(b"anarch", b"monarc"), "Bad CRC"), (content[:-9], "not a whole zip")]:
        Path("damaged.zip").write_bytes(damaged)
        with pytest.raises(ValueError, match=rf"damaged\.zip.*{message}"):
            groups("damaged.zip")


def test_linked_folders_are_read_once():
    write("corpus/v2/a.txt", "elsewhere/b.txt", "neighbour.txt")
    links = {"corpus/latest": "v2", "corpus/more": "../elsewhere", "corpus/up": "..", "elsewhere/back": "../corpus"}
    for link, target in (links | {"corpus/gone.txt": "nowhere"}).items():
        Path(link).symlink_to(target)
    with pytest.warns(UserWarning, match="gone.txt, a link that leads nowhere"):
        assert groups("corpus") == ["more/b", "v2/a"]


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


@pytest.mark.parametrize("text", ["Open notes.txt", "this and/or that", "*", "what?", "/ is the root", "a / b"])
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
    with pytest.warns(UserWarning, match="read as columns"):
        assert list(read_corpus(split.select_columns(["id", "text"])[:2]).texts()) == ["a", "b"]
    with pytest.raises(ValueError, match="there is no column 'text' among id, n"):
        groups(split.select_columns(["id", "n"])[:2])


def test_a_dict_of_groups_stays_one():
    assert groups({"text": ["a"]}) == ["text"]
    assert groups({"text": ["a"], "code": ["b", "c"]}) == ["text", "code", "code"]
    assert groups({"eng": [{"text": "a"}], "deu": [{"text": "b"}]}) == ["eng", "deu"]


def test_an_archive_or_a_table_beside_plain_files_is_read_only_when_it_is_named():
    write("corpus/a.txt", "corpus/labels.parquet")
    with zipfile.ZipFile("corpus/original.zip", "w") as archive:
        archive.writestr("b.txt", "zipped")
    with pytest.warns(UserWarning, match=r"beside them: labels\.parquet, original\.zip"):
        assert list(read_corpus("corpus").texts()) == ["corpus/a.txt"]
    assert list(read_corpus(["corpus/a.txt", "corpus/original.zip"]).texts()) == ["corpus/a.txt", "zipped"]
