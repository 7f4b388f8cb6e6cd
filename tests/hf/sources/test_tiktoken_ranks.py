"""Wrapping tiktoken's encodings and files, with tiktoken as the oracle."""

import base64
import json
from functools import cache

import pytest
import tiktoken
from hypothesis import given

from hf_tokplug import SubwordTokenizer, load_tokenizer
from hf_tokplug.engines.subword.byte_tokens import byte_symbols
from hf_tokplug.hf.sources import single_file
from tests import strategies, suite

wrap = SubwordTokenizer.wrap
LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
# The patterns of tiktoken's own encodings, whose possessive counts and anchors mean something else to Oniguruma.
R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]"
    r"|\s+(?!\S)|\s"
)
TEXTS = [*suite.CORPUS, "12345 a  \n b\n\n"]


@cache
def ranks():
    byte_of = {symbol: byte for byte, symbol in enumerate(byte_symbols())}
    learned = suite.shared("byte-bpe")
    tokens = learned.convert_ids_to_tokens(list(range(4, learned.vocab_size)))
    entries = [bytes(map(byte_of.get, token)) for token in tokens] + [b"34", b"  ", b"  \n"]
    return {entry: rank for rank, entry in enumerate(dict.fromkeys(entries))}


def encoding(pattern, special_tokens=None):
    return tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks(), special_tokens=special_tokens or {})


def write_ranks(path, entries):
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(entry), rank) for entry, rank in entries.items()))


@pytest.mark.parametrize("pattern", [LLAMA_3, R50K, CL100K], ids=["llama-3", "r50k", "cl100k"])
def test_an_encoding_keeps_its_ids(pattern):
    source = encoding(pattern)
    wrapped = wrap(source)
    assert wrapped(TEXTS)["input_ids"] == list(map(source.encode, TEXTS))

    @given(strategies.texts)
    def check(text):
        assert wrapped.encode(text) == source.encode(text)
        assert wrapped.decode(wrapped.encode(text)) == text

    check()


def test_special_tokens_keep_ids_that_leave_gaps(tmp_path):
    size = len(ranks())
    source = encoding(CL100K, {"<|endoftext|>": size + 1, "<|é|>": size + 2, "<|endofprompt|>": size + 20})
    wrap(source).save_pretrained(tmp_path)
    wrapped = load_tokenizer(tmp_path)
    text = f"a<|endoftext|> b<|é|><|endofprompt|><|unused {size}|>"
    assert wrapped.encode(text) == source.encode(text, allowed_special="all")
    assert wrapped.encode(text, split_special_tokens=True) == source.encode_ordinary(text)
    assert wrapped.decode(wrapped.encode(text)) == text
    assert (len(wrapped), wrapped.eos_token_id) == (source.n_vocab, source.eot_token)


def test_a_llama_3_file_is_read_with_the_tokens_beside_it_and_never_from_a_stale_copy(tmp_path, monkeypatch):
    path = tmp_path / "tokenizer.model"
    write_ranks(path, {bytes([byte]): byte for byte in range(256)})
    monkeypatch.setattr(single_file, "_LLAMA_3_SIZE", 256)  # a vocabulary of the real size would take seconds
    assert load_tokenizer(tmp_path).encode("the") == list(b"the")

    write_ranks(path, ranks())
    size = len(ranks())
    monkeypatch.setattr(single_file, "_LLAMA_3_SIZE", size)
    tokens = {size: {"content": "<|begin_of_text|>", "special": True}, size + 9: {"content": "<|eot_id|>"}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": tokens}))
    wrapped = wrap(path)
    assert wrapped(TEXTS)["input_ids"] == list(map(encoding(LLAMA_3).encode, TEXTS))
    assert (wrapped.bos_token_id, wrapped.encode("<|eot_id|>")) == (size, [size + 9])


def test_what_would_give_other_ids_is_refused(tmp_path):
    write_ranks(tmp_path / "tokenizer.model", ranks())
    write_ranks(tmp_path / "cl100k.tiktoken", ranks())
    (tmp_path / "cut.model").write_text("YQ== 0\nYg")
    for source, message in [
        (encoding(r"\S+"), "splits .* otherwise"),  # tiktoken drops the spaces
        (encoding(R50K, {"<|far|>": 2**30}), "ids go up to 1,073,741,824"),
        (tiktoken.Encoding("few", pat_str=R50K, mergeable_ranks={b"a": 0}, special_tokens={}), "all 256 bytes"),
        (tmp_path / "tokenizer.model", r"Build a tiktoken\.Encoding"),  # not Llama 3's, so its pattern is unknown
        (tmp_path / "cl100k.tiktoken", r"Build a tiktoken\.Encoding"),
        (tmp_path / "cut.model", "Line 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            wrap(source)
