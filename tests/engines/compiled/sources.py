"""Stock tokenizers of every kind that the kernels cover, with small vocabularies that are trained at random."""

import json
import random
from functools import cache

from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import TokenizersBackend

from tests import suite
from tests.engines.compiled.texts import draw_text

# As the models' own files have them.
PATTERNS = {
    "llama3": r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",  # noqa: E501
    "qwen": r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",  # noqa: E501
    "o200k": r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",  # noqa: E501
    "tekken": r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",  # noqa: E501
    "words": r" ?\S+|\s+(?!\S)|\s+",
}
BYTE_LEVEL = ["gpt2", "smollm2", "unsplit", *PATTERNS]
KINDS = [
    *BYTE_LEVEL,
    "llama2",
    "llama2-legacy",
    "gemma",
    "end-of-word",
    "bert",
    "wordpiece",
    "xlmr",
    "t5-legacy",
    "unigram",
]
SPECIAL = ["<unk>", "<s>", "</s>", "<pad>"]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def make_source(kind, seed=0, added_tokens=0):
    rng = random.Random(f"{kind} {seed}")
    corpus = [*rng.sample(suite.CORPUS, 25), *(draw_text(rng) for _ in range(150))]
    backend = byte_level(kind, rng, corpus) if kind in BYTE_LEVEL else BUILDERS[kind](kind, rng, corpus)
    backend.add_special_tokens(SPECIAL)
    backend.post_processor = draw_post_processor(rng, backend)
    source = TokenizersBackend(tokenizer_object=backend, pad_token="<pad>", bos_token="<s>", eos_token="</s>")
    source.add_tokens([draw_added_token(rng, kind, backend) for _ in range(added_tokens)])
    return source


def flip(rng):
    return rng.random() < 0.5


def edit_model(backend, edit):
    description = json.loads(backend.to_str())
    edit(description["model"])
    return Tokenizer.from_str(json.dumps(description))


def train_bpe(backend, rng, corpus, **options):
    trainer = trainers.BpeTrainer(
        vocab_size=rng.choice([700, 1500]), special_tokens=SPECIAL, show_progress=False, **options
    )
    backend.train_from_iterator(corpus, trainer)
    if rng.random() < 0.2:  # some tokens are then out of their merges' reach
        return edit_model(backend, lambda model: rng.shuffle(model["merges"]))
    return backend


def byte_level(kind, rng, corpus):
    backend = Tokenizer(models.BPE(ignore_merges=flip(rng)))
    backend.normalizer = rng.choice([None, normalizers.NFC()])
    backend.decoder = decoders.ByteLevel()
    if kind in PATTERNS:
        split = pre_tokenizers.Split(Regex(PATTERNS[kind]), *rng.choice([("isolated", False), ("removed", True)]))
        steps = [split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    elif kind == "smollm2":
        steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    else:
        steps = [pre_tokenizers.ByteLevel(add_prefix_space=flip(rng), use_regex=kind == "gpt2")]
    backend.pre_tokenizer = pre_tokenizers.Sequence(steps)
    lacks_bytes = rng.random() < 0.3
    alphabet = {"limit_alphabet": 120} if lacks_bytes else {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    return train_bpe(backend, rng, corpus, **alphabet)


def sentencepiece_bpe(kind, rng, corpus):
    backend = Tokenizer(
        models.BPE(unk_token=rng.choice(["<unk>", None]), fuse_unk=flip(rng), byte_fallback=rng.random() < 0.8)
    )
    # Trained without a split, tokens reach across spaces.
    backend.pre_tokenizer = pre_tokenizers.Metaspace(split=rng.random() < 0.7)
    backend = train_bpe(backend, rng, corpus, limit_alphabet=250)
    byte_tokens = BYTE_TOKENS if rng.random() < 0.7 else rng.sample(BYTE_TOKENS, 240)
    backend = edit_model(
        backend, lambda model: [model["vocab"].setdefault(token, len(model["vocab"])) for token in byte_tokens]
    )

    mark_spaces = normalizers.Replace(" ", "▁")
    if kind == "llama2":
        scheme = rng.choice(["first", "always", "never"])
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme, split=rng.random() < 0.2)
    elif kind == "llama2-legacy":
        backend.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), mark_spaces])
        backend.pre_tokenizer = None
    else:
        backend.normalizer = mark_spaces
        backend.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    backend.decoder = decoders.Sequence(steps[: rng.choice([3, 4])])
    return backend


def end_of_word(_, rng, corpus):
    backend = Tokenizer(models.BPE(unk_token=rng.choice(["<unk>", None]), end_of_word_suffix="</w>"))
    backend.pre_tokenizer = rng.choice([pre_tokenizers.Whitespace(), pre_tokenizers.WhitespaceSplit()])
    backend.decoder = decoders.BPEDecoder()
    return train_bpe(backend, rng, corpus, end_of_word_suffix="</w>", limit_alphabet=250)


def draw_unicode_normalizer(rng):
    form = rng.choice([normalizers.NFC, normalizers.NFD, normalizers.NFKC, normalizers.NFKD])
    later = rng.sample([normalizers.Lowercase(), normalizers.StripAccents()], rng.randrange(3))
    return normalizers.Sequence([form(), *later])


def wordpiece(kind, rng, corpus):
    backend = Tokenizer(models.WordPiece(unk_token="<unk>", max_input_chars_per_word=rng.choice([8, 100])))
    if kind == "bert":
        backend.normalizer = normalizers.BertNormalizer(
            flip(rng), flip(rng), rng.choice([None, True, False]), flip(rng)
        )
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    else:
        backend.normalizer = draw_unicode_normalizer(rng)
        backend.pre_tokenizer = rng.choice([pre_tokenizers.Whitespace(), pre_tokenizers.BertPreTokenizer()])
    backend.decoder = decoders.WordPiece(cleanup=flip(rng))
    backend.train_from_iterator(
        corpus, trainers.WordPieceTrainer(vocab_size=2000, special_tokens=SPECIAL, show_progress=False)
    )
    return backend


@cache
def charsmap(rule):
    model = sentencepiece_model_pb2.ModelProto.FromString(
        suite.sentencepiece_processor(normalization_rule_name=rule).serialized_model_proto()
    )
    return model.normalizer_spec.precompiled_charsmap


def unigram(kind, rng, corpus):
    """Scores are drawn from a few values, so that splits tie."""
    marked = ["▁" + text.replace(" ", "▁") for text in corpus]
    pieces = {
        text[start : start + rng.choice([1, 1, 1, 2, 3, 5])]
        for text in marked
        for start in rng.choices(range(len(text)), k=25)
    }
    has_bytes = rng.random() < 0.3
    tokens = [*SPECIAL, *sorted(pieces | {"▁"}), *BYTE_TOKENS * has_bytes]
    backend = Tokenizer(
        models.Unigram([(token, -rng.choice([1, 2, 3, 0.1, 0.2, 0.3])) for token in tokens], 0, has_bytes)
    )

    precompiled = normalizers.Precompiled(charsmap(rng.choice(["nmt_nfkc", "nmt_nfkc_cf", "nfkc"])))
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=rng.choice(["always", "never"]), split=flip(rng))
    if kind == "xlmr":
        backend.normalizer = precompiled
        backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    elif kind == "t5-legacy":
        collapse = normalizers.Replace(Regex(" {2,}"), rng.choice(" ▁"))
        backend.normalizer = normalizers.Sequence(
            [precompiled, *[normalizers.Strip(False, True)] * flip(rng), collapse]
        )
    else:
        backend.normalizer = draw_unicode_normalizer(rng)
    backend.decoder = decoders.Metaspace(prepend_scheme=rng.choice(["always", "never"]))
    return backend


BUILDERS = {
    **dict.fromkeys(["llama2", "llama2-legacy", "gemma"], sentencepiece_bpe),
    **dict.fromkeys(["bert", "wordpiece"], wordpiece),
    **dict.fromkeys(["xlmr", "t5-legacy", "unigram"], unigram),
    "end-of-word": end_of_word,
}


def draw_post_processor(rng, backend):
    start, end = ((token, backend.token_to_id(token)) for token in ("<s>", "</s>"))
    byte_level = processors.ByteLevel(add_prefix_space=flip(rng), trim_offsets=flip(rng))
    single, pair = rng.choice(
        [("<s> $A </s>", "<s> $A </s> </s> $B </s>"), ("$A:1 </s>:2", "$A </s> $B:1 <s>:1"), ("$A", "$A $B:1")]
    )
    template = processors.TemplateProcessing(single, pair, [start, end])
    roberta = processors.RobertaProcessing(end, start, trim_offsets=flip(rng), add_prefix_space=flip(rng))
    return rng.choice(
        [
            byte_level,
            template,
            roberta,
            processors.BertProcessing(end, start),
            processors.Sequence([byte_level, template]),
        ]
    )


def draw_added_token(rng, kind, backend):
    content = rng.choice(
        ["ab", "abc", "A", "the", "é", "e\u0301", "  ", "\n", " a", "<|x|>", "<|x", "'s", "中", "▁", "ﬁ", "1", "Ġ"]
    )
    flags = {name: rng.random() < 0.3 for name in ("lstrip", "rstrip", "single_word", "special")}
    # Where the normalizer marks spaces, a normalized token that looks at the text beside it is left to Rust.
    looks_around = flags["lstrip"] or flags["rstrip"] or flags["single_word"]
    is_normalized = flip(rng) and not (looks_around and kind in ("llama2-legacy", "gemma"))
    # So is a token of the model's that the normalizer changes. The long run of the fuzzer would only count those.
    if backend.normalizer and backend.normalizer.normalize_str(content) != content:
        is_normalized &= backend.model.token_to_id(content) is None
    return AddedToken(content, normalized=is_normalized, **flags)
