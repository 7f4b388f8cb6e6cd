"""Tiny tokenizers with the habits of well-known ones."""

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from hf_tokplug import ByteTokenizer

HOSTILE = '=a+b <img src=x onerror="alert()"> | *a* [b](c) $x$ &amp; \x1b[J'
SHOWN = HOSTILE.replace("\x1b", "\\x1b")


def like_bert(normalizer=None):
    """It drops controls and joiners, and has an unknown token."""
    tokens = ["[UNK]", "the", "cat", "cafe", "café", "##s"]
    backend = Tokenizer(models.WordPiece({token: index for index, token in enumerate(tokens)}, unk_token="[UNK]"))
    backend.normalizer = normalizer or normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.add_special_tokens(["[UNK]"])
    return backend


def like_xlm_r():
    """Its word marker can be a token of its own, which then has the offsets of the word's first character."""
    backend = Tokenizer(models.Unigram([(token, -1.0) for token in ["<unk>", "▁", "すべての", "▁a", "人"]], unk_id=0))
    backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    backend.decoder = decoders.Metaspace()
    return backend


def like_smollm():
    """It has no token for most bytes and no unknown token, so they vanish, and the offsets after them shift."""
    backend = Tokenizer(models.BPE({"a": 0, "b": 1, "!": 2, "?": 3, "Ġ": 4}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    return backend


def with_chat_template():
    tokenizer = ByteTokenizer()
    tokenizer.add_special_tokens({"extra_special_tokens": ["<user>", "<assistant>"]})
    tokenizer.chat_template = (
        "{% for message in messages %}"
        "{% if message.role == 'system' %}{{ raise_exception('<b>No system role</b>') }}{% endif %}"
        "<{{ message.role }}>{{ message.content }}{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}"
    )
    return tokenizer
