import json
import resource
from pathlib import Path

import datasets
import pytest
from transformers import AutoTokenizer, BertTokenizer

from hf_tokplug import HashCharTokenizer, SubwordTokenizer, TrigramTokenizer, load_tokenizer
from tests import suite
from tests.corpora import ROOT
from tests.processes import python

TEXTS = ["Dr. Alvarez didn't expect<x> the internationalization.", "नमस्ते  世界 [MASK]"]
LOAD_ALL = """
{imports}
loaded = [AutoTokenizer.from_pretrained(folder, {options}) for folder in sys.argv[2:]]
print(json.dumps([[type(one).__name__, one(json.loads(sys.argv[1]), padding=True).data] for one in loaded]))
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Every kind of tokenizer, changed after it was made, and what each must give after loading."""
    folders, expected = [], []
    for name in suite.NAMES:
        tokenizer = suite.fresh(name)
        tokenizer.add_tokens(["<x>"])
        tokenizer.padding_side = "left"
        folders.append(tmp_path_factory.mktemp(name))
        tokenizer.save_pretrained(folders[-1])
        expected.append([type(tokenizer).__name__, tokenizer(TEXTS, padding=True).data])
    return folders, expected


@pytest.mark.slow
def test_every_kind_opens_in_a_fresh_process(saved):
    folders, expected = saved
    program = LOAD_ALL.format(imports="import hf_tokplug; from transformers import AutoTokenizer", options="")
    assert python(program, json.dumps(TEXTS), *folders) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("imports", "options"),
    [
        ("from transformers import AutoTokenizer; import hf_tokplug", ""),
        ("from hf_tokplug import SubwordTokenizer; from transformers import pipeline, AutoTokenizer", ""),
        ("from transformers import AutoTokenizer", "trust_remote_code=True"),
    ],
)
def test_every_class_opens_whatever_was_imported_first(saved, imports, options):
    """One folder of each class will do, and a subword one with and without a plain file. None needs spaCy or nltk."""
    names = ["hash-char", "trigram", "bytes", "plugin", "byte-bpe", "sentencepiece"]
    folders, expected = ([column[suite.NAMES.index(name)] for name in names] for column in saved)
    assert python(LOAD_ALL.format(imports=imports, options=options), json.dumps(TEXTS), *folders) == expected


@pytest.mark.parametrize("name", [*suite.ONE_PER_ENGINE, "byte-bpe", "bytes"])
def test_saving_again_gives_the_same_files_and_no_pickle(tokenizer, tmp_path):
    tokenizer.chat_template, tokenizer.model_max_length, tokenizer.mask_token = "{{ 1 }}", 77, None
    tokenizer.save_pretrained(tmp_path / "first")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "first", trust_remote_code=True)
    loaded.save_pretrained(tmp_path / "second")
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("first", "second")
    )
    assert first == second
    assert (loaded.chat_template, loaded.model_max_length, loaded.mask_token) == ("{{ 1 }}", 77, None)
    assert {name.rpartition(".")[2] for name in first} <= {"json", "spm", "jinja", "py", "md"}


def test_every_setting_is_saved_defaults_too(tmp_path):
    TrigramTokenizer(scheme="polynomial").save_pretrained(tmp_path)
    ours = json.loads((tmp_path / "tokenizer_config.json").read_text())["tokplug"]
    counts = {"num_hashes": 1, "lowercase_hashes": 0, "word_hashes": 0}
    words = {"max_word_length": 32, "spelling": "packed"}
    assert ours["settings"] == {"num_buckets": 8192, "scheme": "polynomial", **words, **counts}
    assert ours["format"] == 3


def test_options_override_on_loading(tmp_path):
    TrigramTokenizer().save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path, lexicon=["cat"], padding_side="left", dtype="auto")
    assert (loaded.encode("cat"), loaded.padding_side) == ([2, 1024, 3], "left")
    with pytest.raises(ValueError, match="add_prefix_space cannot change a saved tokenizer"):
        AutoTokenizer.from_pretrained(tmp_path, add_prefix_space=True)
    with pytest.raises(TypeError, match="Did you mean 'pre_tokenizer'"):
        AutoTokenizer.from_pretrained(tmp_path, pre_tokeniser="nltk")


@pytest.mark.parametrize(
    "make",
    [
        lambda: TrigramTokenizer(lexicon=["Zorbina"], chat_template={"default": "a", "tools": "b"}),
        lambda: load_tokenizer(ROOT / "tests/release/format_2/bpe-mending"),
        lambda: suite.shared("sentencepiece"),
        lambda: suite.shared("byte-bpe"),
        lambda: BertTokenizer(),
    ],
    ids=["lexicon", "word-counts", "sentencepiece", "plain", "stock"],
)
def test_saving_over_another_tokenizer_leaves_nothing_of_it_and_all_else(make, tmp_path):
    others = {"config.json", "model.safetensors", "README.md", "labels.txt"}
    make().save_pretrained(tmp_path)
    for name in others:
        (tmp_path / name).write_text("{}")
    saved = HashCharTokenizer().save_pretrained(tmp_path)
    assert set(tmp_path.iterdir()) == {*map(Path, saved), *(tmp_path / name for name in others)}
    assert {(tmp_path / name).read_text() for name in others} == {"{}"}


def test_a_file_that_no_tokenizer_saved_stays(tmp_path):
    for name in ("lexicon.json", "vocab.txt"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        HashCharTokenizer().save_pretrained(tmp_path)
    assert (tmp_path / "lexicon.json").read_text() == (tmp_path / "vocab.txt").read_text() == "mine"


@pytest.mark.parametrize("source", ["", "tokenizer.json"])
def test_a_wrapped_tokenizer_is_not_saved_over_its_source(source, tmp_path):
    BertTokenizer(vocab={"[UNK]": 0, "a": 1, "b": 2}).save_pretrained(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(FileExistsError, match="is the source's own file"):
        SubwordTokenizer.wrap(tmp_path / source, "nltk").save_pretrained(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_wrapped_tokenizer_is_not_saved_over_the_subfolder_that_it_came_from(tmp_path):
    BertTokenizer(vocab={"[UNK]": 0, "a": 1, "b": 2}).save_pretrained(tmp_path / "tokenizer")
    wrapped = SubwordTokenizer.wrap(BertTokenizer.from_pretrained(tmp_path, subfolder="tokenizer"))
    with pytest.raises(FileExistsError, match="is the source's own file"):
        wrapped.save_pretrained(tmp_path / "tokenizer")
    wrapped.save_pretrained(tmp_path / "wrapped")


def test_a_loaded_tokenizer_is_saved_back_and_its_files_keep_their_modes(tmp_path):
    for path in suite.shared("byte-bpe").save_pretrained(tmp_path):
        Path(path).chmod(0o600)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    tokenizer.add_tokens(["<x>"])
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize("<x>") == ["<x>"]
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_save_on_a_full_disk_leaves_the_old_tokenizer(tmp_path):
    HashCharTokenizer(chat_template="old").save_pretrained(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    new = suite.shared("byte-bpe")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, 3000, 12_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match="File too large"):
                new.save_pretrained(tmp_path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["chat_template.jinja", "additional_chat_templates/tools.jinja"])
def test_a_chat_template_may_be_edited_but_not_lost(name, tmp_path):
    TrigramTokenizer(chat_template={"default": "a", "tools": "b"}).save_pretrained(tmp_path)
    (tmp_path / name).write_text("edited")
    assert "edited" in AutoTokenizer.from_pretrained(tmp_path).chat_template.values()
    (tmp_path / name).write_text("\n")
    with pytest.raises(ValueError, match=f"{name} is empty"):
        AutoTokenizer.from_pretrained(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(ValueError, match=f"{name} is missing.*pass chat_template"):
        AutoTokenizer.from_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path, chat_template="mine").chat_template == "mine"


def test_a_token_that_was_named_but_never_added_stays_so(tmp_path):
    tokenizer = suite.fresh("wordpiece-spacy")
    tokenizer.pad_token = "th"
    tokenizer.save_pretrained(tmp_path)
    loaded = load_tokenizer(tmp_path)
    assert loaded(["with the", "a"], padding=True).data == tokenizer(["with the", "a"], padding=True).data


@pytest.mark.other_library
def test_a_fingerprint_is_the_same_in_a_second_process(saved):
    program = """
import datasets, hf_tokplug
print(json.dumps([datasets.fingerprint.Hasher.hash(hf_tokplug.load_tokenizer(folder)) for folder in sys.argv[1:]]))
"""
    here = [datasets.fingerprint.Hasher.hash(load_tokenizer(folder)) for folder in saved[0]]
    assert python(program, *saved[0], env={"PYTHONHASHSEED": "7"}) == here
    assert len(set(here)) == len(here)


def edit_config(change):
    def damage(folder):
        config = json.loads((folder / "tokenizer_config.json").read_text())
        change(config)
        (folder / "tokenizer_config.json").write_text(json.dumps(config))

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (edit_config(lambda config: config["tokplug"].update(format=4)), "has format 4.*Upgrade"),
        (edit_config(lambda config: config["tokplug"].pop("format")), "format version is None"),
        (edit_config(lambda config: config.pop("tokplug")), "not saved by hf_tokplug, or not to the end"),
        (edit_config(lambda config: config["tokplug"]["settings"].pop("num_buckets")), "lacks num_buckets"),
        (edit_config(lambda config: config["tokplug"]["settings"].update(salt=1)), "does not know: salt"),
        (edit_config(lambda config: config["tokplug"]["settings"].update(num_hashes=10**9)), "num_hashes must be"),
        (edit_config(lambda config: config["tokplug"]["sha256"].clear()), "no checksum for pre_tokenizer.json"),
        (edit_config(lambda config: config.pop("added_tokens_decoder")), "lacks added_tokens_decoder"),
        (lambda folder: (folder / "pre_tokenizer.json").unlink(), "pre_tokenizer.json is missing"),
        (lambda folder: (folder / "lexicon.json").write_text('["dog"]'), "lexicon.json is not the file that was saved"),
        (lambda folder: (folder / "tokenizer_config.json").write_text("{"), "tokenizer_config.json is not valid JSON"),
        (lambda folder: (folder / "tokenizer_config.json").unlink(), "tokenizer_config.json"),
    ],
)
@pytest.mark.parametrize("load", [TrigramTokenizer.from_pretrained, load_tokenizer])
def test_a_damaged_folder_names_the_cause(load, damage, message, tmp_path):
    TrigramTokenizer(lexicon=["cat"]).save_pretrained(tmp_path)
    damage(tmp_path)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        load(tmp_path)


@pytest.mark.parametrize(
    ("index", "content"), [("-3", "<x>"), ("x", "<x>"), (str(10**12), "<x>"), ("9", ""), ("9", 5), ("9", "<unk>")]
)
def test_an_impossible_added_token_in_a_folder_is_refused(index, content, tmp_path):
    suite.shared("sentencepiece").save_pretrained(tmp_path)
    edit_config(lambda config: config["added_tokens_decoder"].update({index: {"content": content}}))(tmp_path)
    with pytest.raises(ValueError, match="added token"):
        load_tokenizer(tmp_path)


def test_a_repair_setting_that_would_never_end_is_refused(tmp_path):
    suite.shared("bytes").save_pretrained(tmp_path)
    edit_config(lambda config: config["tokplug"]["settings"].update(repair_text={"max_decode_length": 0}))(tmp_path)
    with pytest.raises(ValueError, match="max_decode_length must be"):
        load_tokenizer(tmp_path)


@pytest.mark.parametrize("content", ["{", "[]", '{"model_type": "tokplug", "tokplug_format": 1}'])
def test_a_damaged_model_configuration_is_named(content, tmp_path):
    TrigramTokenizer().save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(ValueError, match=r"/config\.json is damaged"):
        TrigramTokenizer.from_pretrained(tmp_path)


def test_the_wrong_class_and_a_file_for_a_folder_are_refused(tmp_path):
    TrigramTokenizer().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="holds a TrigramTokenizer, not a HashCharTokenizer"):
        HashCharTokenizer.from_pretrained(tmp_path)
    with pytest.raises(NotADirectoryError, match="is a file"):
        TrigramTokenizer().save_pretrained(tmp_path / "lexicon.json")


def test_importing_and_encoding_load_no_heavy_library():
    program = """
import hf_tokplug, hf_tokplug.cli
at_import = [name for name in ("torch", "spacy", "nltk", "transformers") if name in sys.modules]
hf_tokplug.TrigramTokenizer()("a cat")
print(json.dumps([at_import, [name for name in ("torch", "spacy", "nltk") if name in sys.modules]]))
"""
    assert python(program) == [[], []]
