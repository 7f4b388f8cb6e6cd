"""The source tokenizer's files, around another vocabulary."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from tokenizers import Tokenizer
from transformers import AutoTokenizer
from transformers.configuration_utils import PreTrainedConfig
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.stock.folder.json_files import carry_changes, encode_json
from hf_tokplug.adapting.stock.folder.sentencepiece_file import is_sentencepiece_model, replace_pieces
from hf_tokplug.adapting.stock.folder.source_folder import (
    TOKENIZER_PATTERNS,
    Files,
    find_tokenizer_folder,
    read_files,
    write_files,
)
from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary
from hf_tokplug.serialization import chat_templates
from hf_tokplug.serialization.folder import CONFIG_FILE

PLAIN_CLASS = "PreTrainedTokenizerFast"  # takes all of tokenizer.json as it is, in transformers 4 and 5
_PIPELINE = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
_NOT_SAVED_BY_DEFAULT = ("model_input_names", "padding_side", "truncation_side")
_ABOUT_LOADING = ("is_local", "local_files_only", "auto_map", "fast_tokenizer_files", "added_tokens_decoder")


class OpenedTokenizer(NamedTuple):
    tokenizer: PreTrainedTokenizerBase
    files: Files


@dataclass(frozen=True)
class TokenizerFiles:
    """A tokenizer as it is to be saved.

    Attributes:
        vocabulary: The content of tokenizer.json. Servers obey its steps, although a tokenizer class may not.
        settings: The content of tokenizer_config.json.
        plain_settings: The same with all that the class takes for granted, for a class that takes nothing for granted.
        others: The other files. Those that hold a vocabulary only show which such files to write.
        name: The Hub name or the folder that the tokenizer came from.
    """

    vocabulary: Vocabulary
    settings: JsonObject
    plain_settings: JsonObject
    others: Files
    name: str

    @classmethod
    def describe(cls, tokenizer: PreTrainedTokenizerBase, stored: Files) -> Self:
        """Take the files that a tokenizer was loaded from, with whatever has been changed in memory since."""
        settings, saved = _save(tokenizer)
        vocabulary = Vocabulary.of(tokenizer.backend_tokenizer)
        plain_settings = settings | {"tokenizer_class": PLAIN_CLASS}
        name = str(tokenizer.name_or_path)
        if not stored:
            return cls(vocabulary, settings, plain_settings, saved, name)

        with TemporaryDirectory() as folder:
            write_files(stored, Path(folder))
            as_stored = type(tokenizer).from_pretrained(folder)
        old_settings, _ = _save(as_stored)
        stored_settings = json.loads(stored.get(CONFIG_FILE, b"{}"))
        stored_settings.pop("fast_tokenizer_files", None)
        settings = carry_changes(stored_settings, old_settings, settings)
        others = dict(stored)
        if tokenizer.all_special_tokens != as_stored.all_special_tokens or (
            tokenizer.special_tokens_map != as_stored.special_tokens_map
        ):
            others.pop("special_tokens_map.json", None)  # it would override the settings
            settings |= tokenizer.special_tokens_map
            if isinstance(settings.get("extra_special_tokens"), list):  # transformers 4 would take it for a dict
                del settings["extra_special_tokens"]
            settings["additional_special_tokens"] = list(map(str, tokenizer.extra_special_tokens))
        if tokenizer.chat_template != as_stored.chat_template:
            others = {path: content for path, content in others.items() if not chat_templates.is_template(path)}
            settings["chat_template"] = list_templates(tokenizer.chat_template)
        if "tokenizer.json" in stored:
            vocabulary = _restore_steps(
                vocabulary, Vocabulary.of(as_stored.backend_tokenizer), stored["tokenizer.json"]
            )
        return cls(vocabulary, settings, plain_settings, others, name)

    def render(self) -> Files:
        """Give all the files. One that holds the old vocabulary in a format that we do not write is left out."""
        vocabulary = self.vocabulary
        in_order = dict(sorted(vocabulary.ids.items(), key=lambda item: item[1]))
        added = {
            token: index for token, index in vocabulary.added_ids.items() if token not in vocabulary.model["vocab"]
        }
        rewritten = {
            "vocab.json": encode_json({token: index for token, index in in_order.items() if token not in added}),
            "vocab.txt": "".join(f"{token}\n" for token in in_order if token not in added).encode(),
            "merges.txt": "".join(
                f"{left} {right}\n" for left, right in [("#version:", "0.2"), *vocabulary.merges]
            ).encode(),
            "added_tokens.json": encode_json(added),
        }
        files = {}
        for name, content in self.others.items():
            if name in rewritten:
                files[name] = rewritten[name]
            elif name.endswith(".model") and is_sentencepiece_model(content):
                files[name] = replace_pieces(content, vocabulary)
            elif name == "special_tokens_map.json" or chat_templates.is_template(name):
                files[name] = content

        settings = dict(self.settings)
        if "added_tokens_decoder" in settings:
            tokens = vocabulary.description["added_tokens"]
            settings["added_tokens_decoder"] = {
                str(token["id"]): {key: value for key, value in token.items() if key != "id"} for token in tokens
            }
        if "vocab_size" in settings:
            settings["vocab_size"] = vocabulary.size
        return files | {CONFIG_FILE: encode_json(settings), "tokenizer.json": _encode_tokenizer_json(vocabulary)}

    def open(self, wanted: Vocabulary, config: PreTrainedConfig) -> OpenedTokenizer:
        """Open the files as a user's program will, with `AutoTokenizer` beside the model's configuration.

        A model's own class takes only the tokens from the file, and builds the other steps in its own way. If that
        does not give the wanted tokenizer, the plain class is tried.
        """
        for candidate in (self, replace(self, vocabulary=wanted, settings=self.plain_settings)):
            files = candidate.render()
            with TemporaryDirectory() as folder:
                write_files(files, Path(folder))
                config.save_pretrained(folder)
                tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if _describe_behaviour(Vocabulary.of(tokenizer.backend_tokenizer)) == _describe_behaviour(wanted):
                tokenizer.name_or_path = self.name
                return OpenedTokenizer(tokenizer, files)
        raise ValueError(
            f"Beside a {config.model_type} model, AutoTokenizer always builds a {type(tokenizer).__name__}, which "
            "would give other ids than this one. Use a tokenizer that splits text as that class does."
        )


def read_vocabulary_in_file(tokenizer: PreTrainedTokenizerBase) -> Vocabulary:
    """Read a stock tokenizer with the steps of its own tokenizer.json, which its class may have replaced."""
    folder = find_tokenizer_folder(tokenizer)
    return TokenizerFiles.describe(tokenizer, read_files(folder, TOKENIZER_PATTERNS) if folder else {}).vocabulary


def list_templates(template: str | dict[str, str] | None) -> str | list[dict[str, str]] | None:
    """Put named chat templates as tokenizer_config.json holds them."""
    if isinstance(template, dict):
        return [{"name": name, "template": text} for name, text in template.items()]
    return template


def _save(tokenizer: PreTrainedTokenizerBase) -> tuple[JsonObject, Files]:
    """Return the settings that transformers saves, and the other files that it does."""
    with TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = read_files(Path(folder), TOKENIZER_PATTERNS)
    settings = json.loads(files[CONFIG_FILE]) | {name: getattr(tokenizer, name) for name in _NOT_SAVED_BY_DEFAULT}
    settings = {name: value for name, value in settings.items() if name not in _ABOUT_LOADING}
    if tokenizer.chat_template:
        settings["chat_template"] = list_templates(tokenizer.chat_template)
    return settings, {name: content for name, content in files.items() if not chat_templates.is_template(name)}


def _restore_steps(in_memory: Vocabulary, as_stored: Vocabulary, content: bytes) -> Vocabulary:
    """Put back the file's own steps, which the class has replaced, unless the caller has changed them since."""
    in_file = Vocabulary.of(Tokenizer.from_buffer(content))
    if in_file.algorithm != in_memory.algorithm:
        return in_memory
    steps = {name: in_file.description[name] for name in ("padding", "truncation")}
    for name in _PIPELINE:
        if in_memory.description[name] == as_stored.description[name]:
            steps[name] = in_file.description[name]
    if in_memory.added_ids != as_stored.added_ids:  # the file's own may then name other ids
        steps |= {name: in_memory.description[name] for name in ("padding", "post_processor")}
    tokens = {name: value for name, value in in_memory.model.items() if name in ("vocab", "merges", "unk_id")}
    model = carry_changes(in_file.model, as_stored.model | tokens, in_memory.model) | tokens
    return Vocabulary(in_memory.description | steps | {"model": model})


def _encode_tokenizer_json(vocabulary: Vocabulary) -> bytes:
    """Write merges as strings where no token has a space, since older readers know no other form."""
    merges = [" ".join(merge) for merge in vocabulary.merges]
    if merges and all(merge.count(" ") == 1 and not merge.startswith("#version") for merge in merges):
        return encode_json(vocabulary.description | {"model": vocabulary.model | {"merges": merges}})
    return encode_json(vocabulary.description)


def _describe_behaviour(vocabulary: Vocabulary) -> list[object]:
    """List all that decides ids and decoding. Scores are left out, since reading JSON may change their last bit."""
    steps = [vocabulary.description[name] for name in ("normalizer", "pre_tokenizer", "decoder")]
    settings = {name: value for name, value in vocabulary.model.items() if name != "vocab"}
    return [*steps, settings, vocabulary.ids, vocabulary.added_ids, vocabulary.template_ids]
