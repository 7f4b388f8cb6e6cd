"""Bare vocabulary files. They say less than a whole tokenizer, so the rest follows the format's own convention."""

import base64
import json
import re
from pathlib import Path

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.rust.longest_match import END_OF_WORD
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.serialization.folder import CONFIG_FILE
from hf_tokplug.serialization.settings_files import MODEL_CONFIG_FILE, read_json_object, read_text

_USUAL_NAMES = {
    "unk_token": ("[UNK]", "<unk>", "<|endoftext|>"),
    "pad_token": ("[PAD]", "<pad>"),
    "cls_token": ("[CLS]", "<s>"),
    "sep_token": ("[SEP]", "</s>"),
    "mask_token": ("[MASK]", "<mask>"),
    "bos_token": ("<s>", "<|endoftext|>", "<|begin_of_text|>"),
    "eos_token": ("</s>", "<|endoftext|>", "<|end_of_text|>"),
}
SENTENCEPIECE_SUFFIXES = (".model", ".spm")
_RANK_LINE = re.compile(rb"([A-Za-z0-9+/]+={0,2}) (\d+)\s*")


def find_vocabulary_file(path: Path) -> Path | None:
    """Give the file itself, or the vocabulary in a folder that has no configuration for transformers to go by."""
    if path.is_file():
        return path
    if not path.is_dir() or (path / CONFIG_FILE).exists() or (path / MODEL_CONFIG_FILE).exists():
        return None
    files = [path / name for name in ("tokenizer.json", "vocab.txt", "vocab.json")] + sorted(path.glob("*.model"))
    return next(filter(Path.is_file, files), None)


def read_rust_model(path: Path, settings: JsonObject) -> tuple[RustModel, JsonObject]:
    """Read a tokenizer.json, a vocab.txt or a vocab.json, with the options that the file itself holds."""
    if path.suffix == ".txt":
        return RustModel(_build_wordpiece(read_vocabulary(path), settings)), {}
    text = read_text(path)
    content = json.loads(text)
    if isinstance(content, dict) and isinstance(content.get("model"), dict):
        model = RustModel.from_bytes(text.encode())
        return model, convert_layout_options(model, content.get("padding"), content.get("truncation"))
    if not isinstance(content, dict) or not all(type(index) is int and index >= 0 for index in content.values()):
        raise ValueError("It is neither a tokenizer.json nor a vocab.json that maps tokens to ids.")
    merges_path = path.with_name(path.stem.replace("vocab", "merges") + ".txt")
    return RustModel(_build_bpe(content, _read_merges(merges_path, content), settings)), {}


def read_vocabulary(path: Path) -> dict[str, int]:
    """Read the id of each token from a vocab.txt or a vocab.json."""
    if path.suffix != ".txt":
        return read_json_object(path)
    lines = read_text(path).removesuffix("\n").split("\n")
    tokens = {line.rstrip(" \t"): index for index, line in enumerate(lines)}
    tokens.pop("", None)
    return tokens


def holds_ranks(content: bytes) -> bool:
    """Tell a file in tiktoken's format from a SentencePiece model. Both are called tokenizer.model."""
    return _RANK_LINE.fullmatch(content.partition(b"\n")[0]) is not None


def read_ranks(content: bytes) -> dict[bytes, int]:
    """Read the rank of each token from a file in tiktoken's format."""
    ranks = {}
    for number, line in enumerate(content.splitlines(), start=1):
        match = _RANK_LINE.fullmatch(line)
        if match:
            ranks[base64.b64decode(match[1])] = int(match[2])
        elif line.strip():
            raise ValueError(f"Line {number} is not a token in base64 followed by its rank: {line!r:.60}")
    return ranks


def find_special_token_roles(model: RustModel) -> dict[str, str]:
    """Give roles, such as `pad_token`, to the special tokens that have a usual name, such as "[PAD]"."""
    special = {token.content for token in model.added_tokens.values() if token.special}
    found = {role: [token for token in usual if token in special] for role, usual in _USUAL_NAMES.items()}
    return {role: tokens[0] for role, tokens in found.items() if tokens}


def convert_layout_options(model: RustModel, padding: JsonObject | None, truncation: JsonObject | None) -> JsonObject:
    """Turn the padding and truncation of a `tokenizers.Tokenizer` or its file into transformers' options."""
    options: JsonObject = {}
    if padding is not None:
        options["padding_side"] = padding["direction"].lower()
        options["pad_token_type_id"] = padding["pad_type_id"]
        # The library pads with the id, and never checks that it is the token's.
        is_known = model.tokenizer.token_to_id(padding["pad_token"]) is not None
        options["pad_token"] = padding["pad_token"] if is_known else model.token_of(padding["pad_id"])
    if truncation is not None:
        options["truncation_side"] = truncation.get("direction", "right").lower()
        options["model_max_length"] = truncation["max_length"]
    return options


def _build_wordpiece(vocabulary: dict[str, int], settings: JsonObject) -> Tokenizer:
    """Build BERT's tokenizer, which is uncased if no token has a capital letter."""
    unknown = _find_unknown_token(vocabulary)
    if unknown is None:
        raise ValueError("A WordPiece vocab.txt has one token a line, and [UNK] among them.")
    words = "".join(token for token in vocabulary if not token.startswith(("[", "<")))
    tokenizer = _add_usual_tokens(Tokenizer(models.WordPiece(vocabulary, unk_token=unknown)))
    tokenizer.normalizer = normalizers.BertNormalizer(
        lowercase=settings.get("do_lower_case", words == words.lower()),
        strip_accents=settings.get("strip_accents"),
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    if "[CLS]" in vocabulary and "[SEP]" in vocabulary:
        ends = [(token, vocabulary[token]) for token in ("[SEP]", "[CLS]")]
        tokenizer.post_processor = processors.BertProcessing(*ends)
    return tokenizer


def _read_merges(path: Path, vocabulary: dict[str, int]) -> list[tuple[str, str]]:
    if not path.is_file():
        raise FileNotFoundError(f"A vocab.json needs its merges beside it, and {path} is missing.")
    merges = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip() or (number == 1 and line.startswith("#version")):
            continue
        pair = line.strip(" ").split(" ")
        if len(pair) != 2 or not all(piece in vocabulary for piece in (*pair, "".join(pair))):
            raise ValueError(f"Line {number} of {path.name} is not a merge of two of its tokens: {line!r:.60}")
        merges.append((pair[0], pair[1]))
    return merges


def _build_bpe(vocabulary: dict[str, int], merges: list[tuple[str, str]], settings: JsonObject) -> Tokenizer:
    """Build GPT-2's or RoBERTa's BPE if every byte is a token, and otherwise BPE over words, perhaps with </w>."""
    has_suffix = sum(token.endswith(END_OF_WORD) for token in vocabulary) > 1
    has_bytes = all(symbol in vocabulary for symbol in pre_tokenizers.ByteLevel.alphabet())
    if has_bytes and has_suffix:
        raise ValueError("A byte-level vocabulary with </w>, such as CLIP's, needs its tokenizer.json or its folder.")
    if has_bytes:
        return _build_byte_level_bpe(vocabulary, merges, add_prefix_space=settings.get("add_prefix_space", False))
    unknown = _find_unknown_token(vocabulary)
    if unknown is None:
        raise ValueError("It has neither all 256 bytes nor an unknown token, so it would silently drop characters.")
    suffix = {"end_of_word_suffix": END_OF_WORD} if has_suffix else {}
    tokenizer = _add_usual_tokens(Tokenizer(models.BPE(vocabulary, merges, unk_token=unknown, **suffix)))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    if has_suffix:
        tokenizer.decoder = decoders.BPEDecoder(END_OF_WORD)
    return tokenizer


def _build_byte_level_bpe(
    vocabulary: dict[str, int], merges: list[tuple[str, str]], add_prefix_space: bool
) -> Tokenizer:
    tokenizer = _add_usual_tokens(Tokenizer(models.BPE(vocabulary, merges)))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    tokenizer.decoder = decoders.ByteLevel()
    if "<s>" in vocabulary and "</s>" in vocabulary:
        ends = [(token, vocabulary[token]) for token in ("</s>", "<s>")]
        tokenizer.post_processor = processors.RobertaProcessing(*ends, add_prefix_space=add_prefix_space)
    return tokenizer


def _find_unknown_token(vocabulary: dict[str, int]) -> str | None:
    return next((token for token in ("[UNK]", "<unk>") if token in vocabulary), None)


def _add_usual_tokens(tokenizer: Tokenizer) -> Tokenizer:
    usual = sorted({token for tokens in _USUAL_NAMES.values() for token in tokens})
    present = [token for token in usual if tokenizer.token_to_id(token) is not None]
    tokenizer.add_special_tokens([AddedToken(token, lstrip=token == "<mask>", normalized=False) for token in present])
    return tokenizer
