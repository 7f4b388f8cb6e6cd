"""A saved folder, opened by a program that cannot import this package. One fresh process opens them all."""

import json

import pytest
from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerFast

from hf_tokplug import ByteTokenizer, SubwordTokenizer, TrigramTokenizer
from tests import suite
from tests.processes import python

wrap = SubwordTokenizer.wrap
TEXTS = [*suite.CORPUS[::8], "a<x> [MASK]  didn't</s>-------\n", " <tool>b", ""]
MODEL_TYPES = ["bert", "gpt2", "modernbert", "qwen2", "mistral", "t5"]
LIKE_LLAMA = {"model_type": "bpe", "byte_fallback": True, "remove_extra_whitespaces": False, "vocab_size": 1400}
PLAIN = {
    "bytes": ByteTokenizer,
    "bpe": lambda: suite.trained("bpe", "unicode"),
    "unigram": lambda: suite.fresh("trained-unigram"),
    "wrapped": lambda: suite.fresh("byte-bpe"),
    "llama": lambda: wrap(suite.sentencepiece_processor(normalization_rule_name="identity", **LIKE_LLAMA)),
}
NOT_PLAIN = ["trigram", "byte-bpe-nltk", "sentencepiece"]
PROGRAM = """
sys.modules["hf_tokplug"] = None  # so importing it fails
from transformers import AutoTokenizer

def outcome(folder, trust):
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust)
    except Exception as error:
        return str(error)
    texts = json.loads(sys.argv[1])
    return [tokenizer(texts)["input_ids"], tokenizer(texts, texts[::-1])["input_ids"], len(tokenizer)]

print("\\n" + json.dumps({folder: [outcome(folder, None), outcome(folder, True)] for folder in sys.argv[2:]}))
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("folders")


@pytest.fixture(scope="module")
def plain(root):
    tokenizers = {name: make() for name, make in PLAIN.items()}
    for name, tokenizer in tokenizers.items():
        tokenizer.add_tokens(["<x>"])
        tokenizer.add_special_tokens({"extra_special_tokens": ["<tool>"]})
        tokenizer.save_pretrained(root / name)
    return tokenizers


@pytest.fixture(scope="module")
def beside_models(root, plain):
    """Folders that hold another model's configuration and vocabulary, from which a stock class could be built."""
    for model_type in MODEL_TYPES:
        for kind, tokenizer in (("plain", plain["bpe"]), ("hashed", TrigramTokenizer())):
            folder = root / f"{kind}-{model_type}"
            AutoConfig.for_model(model_type).save_pretrained(folder)
            suite.byte_bpe().save(str(folder / "tokenizer.json"))
            tokenizer.save_pretrained(folder)
    for model_type in ("gemma", "qwen2", "mistral"):
        for name in ("tokenizer.model", "tekken.json", "tiktoken.model"):
            folder = root / f"leftover-{model_type}-{name}"
            AutoConfig.for_model(model_type).save_pretrained(folder)
            (folder / name).write_bytes(suite.sentencepiece_processor().serialized_model_proto())
            TrigramTokenizer().save_pretrained(folder)


@pytest.fixture(scope="module")
def outcomes(root, beside_models, tmp_path_factory):
    """By the folder's name: the ids or the error, without and with trust_remote_code."""
    for name in NOT_PLAIN:
        suite.shared(name).save_pretrained(root / name)
    environment = {"HF_MODULES_CACHE": str(tmp_path_factory.mktemp("modules"))}
    found = python(PROGRAM, json.dumps(TEXTS), *root.iterdir(), env=environment)
    return {folder.name: found[str(folder)] for folder in root.iterdir()}


def results_of(tokenizer):
    return [tokenizer(TEXTS)["input_ids"], tokenizer(TEXTS, TEXTS[::-1])["input_ids"], len(tokenizer)]


@pytest.mark.slow
def test_a_tokenizer_that_can_be_exported_opens_with_the_same_ids(plain, outcomes):
    for name, tokenizer in plain.items():
        assert outcomes[name] == [results_of(tokenizer)] * 2, name
    for model_type in MODEL_TYPES:
        assert outcomes[f"plain-{model_type}"] == [results_of(plain["bpe"])] * 2, model_type


@pytest.mark.slow
def test_any_other_tokenizer_is_an_error_that_says_what_is_needed(outcomes):
    for name in [*NOT_PLAIN, *(f"hashed-{model_type}" for model_type in MODEL_TYPES)]:
        untrusted, trusted = outcomes[name]
        assert "trust_remote_code=True" in untrusted or "needs hf_tokplug. See README" in untrusted, name
        assert trusted.startswith("This folder needs the Python package hf_tokplug. It is not on PyPI"), name
    assert all(isinstance(found[0], str) for name, found in outcomes.items() if name.startswith("leftover"))


@pytest.mark.slow
def test_with_the_package_a_folder_opens_as_its_own_class_beside_any_model(root, beside_models):
    for kind, expected in {"plain": SubwordTokenizer, "hashed": TrigramTokenizer, "leftover": TrigramTokenizer}.items():
        assert {type(AutoTokenizer.from_pretrained(folder)) for folder in root.glob(f"{kind}-*")} == {expected}


def test_a_converted_model_keeps_its_own_added_tokens(tmp_path):
    tokenizer = PLAIN["llama"]()
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).added_tokens_decoder == tokenizer.added_tokens_decoder


@pytest.mark.parametrize("destination", ["", "again"])
def test_what_a_stock_class_saves_again_is_a_stock_folder(destination, tmp_path):
    ByteTokenizer().save_pretrained(tmp_path)
    stock = PreTrainedTokenizerFast.from_pretrained(tmp_path)
    stock.add_tokens(["<x>"])
    stock.save_pretrained(tmp_path / destination)
    assert AutoTokenizer.from_pretrained(tmp_path / destination).encode("a<x>") == [2, 102, 261, 3]


def test_what_transformers_4_saves_again_is_a_stock_folder(tmp_path):
    """It keeps our class name and keys, adds this one, and writes only the two stock files."""
    ByteTokenizer().save_pretrained(tmp_path / "ours")
    config = json.loads((tmp_path / "ours" / "tokenizer_config.json").read_bytes())
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config | {"extra_special_tokens": {}}))
    (tmp_path / "ours" / "tokenizer.json").rename(tmp_path / "tokenizer.json")
    assert AutoTokenizer.from_pretrained(tmp_path).encode("a") == [2, 102, 3]


def test_an_edited_plain_file_is_refused_since_it_would_give_others_other_ids(tmp_path):
    ByteTokenizer().save_pretrained(tmp_path)
    suite.byte_bpe().save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(ValueError, match=r"tokenizer\.json is not the file that was saved"):
        AutoTokenizer.from_pretrained(tmp_path)


class Lowering(ByteTokenizer):
    def __call__(self, text, **options):
        return super().__call__(text.lower(), **options)


def with_ordinary_pad_token():
    tokenizer = suite.fresh("byte-bpe")
    tokenizer.pad_token = "th"
    return tokenizer


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (TrigramTokenizer, "its ids are computed in Python"),
        (lambda: suite.shared("byte-bpe-nltk"), "the pre-tokenizer nltk runs in Python"),
        (Lowering, "the class Lowering changes the ids"),
        (with_ordinary_pad_token, "a stock class would make the ordinary token 'th' a special one"),
    ],
)
def test_a_folder_without_a_plain_file_says_why_in_its_readme(make, reason, tmp_path):
    make().save_pretrained(tmp_path)
    assert not (tmp_path / "tokenizer.json").exists()
    assert f"You need that package, because {reason}" in (tmp_path / "README.tokenizer.md").read_text()
