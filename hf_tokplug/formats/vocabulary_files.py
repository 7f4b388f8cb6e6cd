"""Bare vocabulary files. They say less than a whole tokenizer, so the rest follows the format's own convention."""

import json
import warnings
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from hf_tokplug.engines.subwords.longest_match import END_OF_WORD
from hf_tokplug.engines.subwords.model import SubwordModel
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.engines.subwords.sentencepiece_model import SentencePieceModel
from hf_tokplug.formats.folder import CONFIG_FILE

_USUAL_NAMES = {
    "unk_token": ("[UNK]", "<unk>", "<|endoftext|>"),
    "pad_token": ("[PAD]", "<pad>"),
    "cls_token": ("[CLS]", "<s>"),
    "sep_token": ("[SEP]", "</s>"),
    "mask_token": ("[MASK]", "<mask>"),
    "bos_token": ("<s>", "<|endoftext|>"),
    "eos_token": ("</s>", "<|endoftext|>"),
}


def find_vocabulary_file(path: Path) -> Path | None:
    """The file itself, or the vocabulary in a folder that has no configuration for transformers to go by."""
    if path.is_file():
        return path
    if not path.is_dir() or (path / CONFIG_FILE).exists() or (path / "config.json").exists():
        return None
    files = [path / name for name in ("tokenizer.json", "vocab.txt", "vocab.json")] + sorted(path.glob("*.model"))
    return next(filter(Path.is_file, files), None)


def read_vocabulary_file(path: Path) -> tuple[SubwordModel, dict[str, Any]]:
    """The files that transformers saves beside it settle what the file leaves open."""
    try:
        if path.suffix in (".model", ".spm"):
            pieces = SentencePieceModel.from_bytes(path.read_bytes())
            if path.with_name(CONFIG_FILE).is_file():
                warnings.warn(
                    f"{path} gives sentencepiece's own ids. For its checkpoint's, use the folder.", stacklevel=2
                )
            return pieces, pieces.named_tokens()
        if path.suffix not in (".txt", ".json"):
            raise ValueError("Expected a tokenizer.json, a vocab.txt, a vocab.json or a SentencePiece .model file.")
        config = json.loads(_read(beside)) if (beside := path.with_name(CONFIG_FILE)).is_file() else {}
        text = _read(path)
        if path.suffix == ".txt":
            model = RustModel(_wordpiece(text.removesuffix("\n").split("\n"), config))
        elif isinstance(content := json.loads(text), dict) and isinstance(content.get("model"), dict):
            model = RustModel.from_bytes(text.encode())
        else:
            model = RustModel(_bpe(content, path.with_name(path.stem.replace("vocab", "merges") + ".txt"), config))
        model = model.with_added_tokens(dict(sorted((model.added_tokens | _added_tokens(path, config)).items())))
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. {error}") from None

    options: dict[str, Any] = named_tokens(model)
    for name in _USUAL_NAMES:
        token = config[name].get("content") if isinstance(config.get(name), dict) else config.get(name)
        if token and model.tokenizer.token_to_id(token) is not None:
            options[name] = token
    options |= {name: config[name] for name in ("model_max_length", "chat_template") if name in config}
    if (template := path.with_name("chat_template.jinja")).is_file():
        options["chat_template"] = _read(template)
    if any(part.type_id for part in model.template(pair=True)) and isinstance(model.tokenizer.model, models.WordPiece):
        options["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    return model, options


def named_tokens(model: RustModel) -> dict[str, str]:
    """Name the special tokens that have a usual spelling."""
    special = {token.content for token in model.added_tokens.values() if token.special}
    found = {name: [token for token in usual if token in special] for name, usual in _USUAL_NAMES.items()}
    return {name: tokens[0] for name, tokens in found.items() if tokens}


def _added_tokens(path: Path, config: dict[str, Any]) -> dict[int, Any]:
    if "added_tokens_decoder" in config:
        return {int(index): AddedToken(**token) for index, token in config["added_tokens_decoder"].items()}
    listed = json.loads(_read(beside)) if (beside := path.with_name("added_tokens.json")).is_file() else {}
    return {index: AddedToken(content) for content, index in listed.items()}


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig")


def _wordpiece(entries: list[str], config: dict[str, Any]) -> Tokenizer:
    """As in BERT. It is uncased if no entry has a capital letter."""
    vocabulary = {entry.rstrip(" \t"): index for index, entry in enumerate(entries)}
    vocabulary.pop("", None)
    unknown = next((token for token in ("[UNK]", "<unk>") if token in vocabulary), None)
    if unknown is None:
        raise ValueError("A WordPiece vocab.txt has one entry a line, and [UNK] among them.")
    words = "".join(entry for entry in vocabulary if not entry.startswith(("[", "<")))
    tokenizer = _with_usual_tokens(Tokenizer(models.WordPiece(vocabulary, unk_token=unknown)))
    tokenizer.normalizer = normalizers.BertNormalizer(
        lowercase=config.get("do_lower_case", words == words.lower()),
        strip_accents=config.get("strip_accents"),
        handle_chinese_chars=config.get("tokenize_chinese_chars", True),
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    if "[CLS]" in vocabulary and "[SEP]" in vocabulary:
        ends = [(token, vocabulary[token]) for token in ("[SEP]", "[CLS]")]
        tokenizer.post_processor = processors.BertProcessing(*ends)
    return tokenizer


def _bpe(vocabulary: Any, merges_path: Path, config: dict[str, Any]) -> Tokenizer:
    """Byte-level as in GPT-2 and RoBERTa if every byte is an entry, and otherwise over words, perhaps with </w>."""
    if not isinstance(vocabulary, dict) or not all(type(index) is int and index >= 0 for index in vocabulary.values()):
        raise ValueError("It is neither a tokenizer.json nor a vocab.json that maps tokens to ids.")
    if not merges_path.is_file():
        raise FileNotFoundError(f"A vocab.json needs its merges beside it, and {merges_path} is missing.")
    merges = []
    for number, line in enumerate(_read(merges_path).split("\n"), start=1):
        if not line.strip() or (number == 1 and line.startswith("#version")):
            continue
        pair = line.strip(" ").split(" ")
        if len(pair) != 2 or not all(piece in vocabulary for piece in (*pair, "".join(pair))):
            raise ValueError(f"Line {number} of {merges_path.name} is no merge of two of its entries: {line!r:.60}")
        merges.append((pair[0], pair[1]))

    has_suffix = sum(entry.endswith(END_OF_WORD) for entry in vocabulary) > 1
    has_bytes = all(symbol in vocabulary for symbol in pre_tokenizers.ByteLevel.alphabet())
    if has_bytes and has_suffix:
        raise ValueError("A byte-level vocabulary with </w>, such as CLIP's, needs its tokenizer.json or its folder.")
    if has_bytes:
        return _byte_level_bpe(vocabulary, merges, add_prefix_space=config.get("add_prefix_space", False))
    unknown = next((token for token in ("[UNK]", "<unk>") if token in vocabulary), None)
    if unknown is None:
        raise ValueError("It has neither all 256 bytes nor an unknown token, so it would drop characters in silence.")
    suffix = {"end_of_word_suffix": END_OF_WORD} if has_suffix else {}
    tokenizer = _with_usual_tokens(Tokenizer(models.BPE(vocabulary, merges, unk_token=unknown, **suffix)))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    if has_suffix:
        tokenizer.decoder = decoders.BPEDecoder(END_OF_WORD)
    return tokenizer


def _byte_level_bpe(vocabulary: dict[str, int], merges: list[tuple[str, str]], add_prefix_space: bool) -> Tokenizer:
    tokenizer = _with_usual_tokens(Tokenizer(models.BPE(vocabulary, merges)))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    tokenizer.decoder = decoders.ByteLevel()
    if "<s>" in vocabulary and "</s>" in vocabulary:
        ends = [(token, vocabulary[token]) for token in ("</s>", "<s>")]
        tokenizer.post_processor = processors.RobertaProcessing(*ends, add_prefix_space=add_prefix_space)
    return tokenizer


def _with_usual_tokens(tokenizer: Tokenizer) -> Tokenizer:
    usual = sorted({token for tokens in _USUAL_NAMES.values() for token in tokens})
    present = [token for token in usual if tokenizer.token_to_id(token) is not None]
    tokenizer.add_special_tokens([AddedToken(token, lstrip=token == "<mask>", normalized=False) for token in present])
    return tokenizer
