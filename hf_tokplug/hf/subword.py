"""The tokenizer class for every model with a vocabulary."""

import json
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from tokenizers import Tokenizer

from hf_tokplug.engines.subwords.engine import SubwordEngine
from hf_tokplug.engines.subwords.longest_match import LongestMatchModel
from hf_tokplug.engines.subwords.model import SubwordModel
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.engines.subwords.sentencepiece_model import SentencePieceModel
from hf_tokplug.files import JsonObject, write_whole
from hf_tokplug.formats.export import to_plain
from hf_tokplug.formats.folder import Schema, to_json_bytes
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.hf.options import REBUILDING_OPTIONS
from hf_tokplug.hf.pretrained import HUB_OPTIONS
from hf_tokplug.hf.sources import Source, read_source
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.splitting.registry import PreTokenizerSpec, get_pre_tokenizer
from hf_tokplug.text.repair import Repairer

# Not the usual names: a program without this package would open those, and get other ids in silence.
_FILES = {
    "pre_tokenizer": "pre_tokenizer.json",
    RustModel.file_key: "subwords.json",
    LongestMatchModel.file_key: "subwords_longest_match.json",
    SentencePieceModel.file_key: "subwords.spm",
}


class SubwordTokenizer(BaseTokenizer):
    """A BPE, WordPiece or SentencePiece model, behind a pre-tokenizer that is saved with it.

    Make one with `wrap` or `train_tokenizer`.
    """

    _schema = Schema(
        "SubwordTokenizer",
        setting_names=("repair_text", "space_before_words", "source_options"),
        file_names=_FILES,
        required_files=("pre_tokenizer",),
    )
    vocab_files_names = _FILES
    _engine: SubwordEngine

    def __init__(
        self,
        *,
        model: SubwordModel | None = None,
        pre_tokenizer: PreTokenizerSpec | None = None,
        repair_text: bool | JsonObject = False,
        space_before_words: bool = False,
        source_options: JsonObject | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(model, RustModel | SentencePieceModel):
            raise TypeError("Make a SubwordTokenizer with SubwordTokenizer.wrap(source) or train_tokenizer.")
        engine = SubwordEngine(
            model=model,
            pre_tokenizer=None if pre_tokenizer is None else get_pre_tokenizer(pre_tokenizer),
            repairer=Repairer.from_option(repair_text),
            space_before_words=bool(space_before_words),
        )
        self.source_options = dict(source_options or {})
        kwargs.setdefault("added_tokens_decoder", model.added_tokens)
        super().__init__(engine, **kwargs)

    @classmethod
    def wrap(cls, source: Source, pre_tokenizer: PreTokenizerSpec | None = None, **options: Any) -> "SubwordTokenizer":
        """Wrap an existing model.

        Args:
            source: A Hub name, a folder, a loaded tokenizer, a tokenizer.json, a vocab.txt, a vocab.json with
                merges.txt beside it, or a SentencePiece .model file.
            pre_tokenizer: Anything that `get_pre_tokenizer` takes. No token then crosses the edge of its words.
            **options: Settings such as `pad_token` or `repair_text`, which override the source's. With a Hub name or a
                folder they include those that its class reads, such as `add_prefix_space`.

        Returns:
            The tokenizer. Without a pre-tokenizer it gives the ids of its source.
        """
        splitter = None if pre_tokenizer is None else get_pre_tokenizer(pre_tokenizer)
        source_options = {name: options.pop(name) for name in REBUILDING_OPTIONS if name in options}
        hub_options = {name: options.pop(name) for name in HUB_OPTIONS if name in options}
        model, inherited = read_source(source, source_options, hub_options)
        tokenizer = cls(model=model, pre_tokenizer=splitter, **inherited | options)
        tokenizer.tokenize("a")  # a model that cannot take a pre-tokenizer says so now
        return tokenizer

    def export(self, path: str | PathLike[str]) -> None:
        """Write a plain tokenizer.json that gives the same ids.

        Args:
            path: The file to write.

        Raises:
            ValueError: No such file can give the same ids. The message says why.
        """
        has_pattern = self.special_tokens_pattern is not None
        templates = (self._template(pair=False), self._template(pair=True)) if has_pattern else None
        write_whole(path, to_plain(self._engine, templates, self.split_special_tokens).to_str())

    @property
    def repair_text(self) -> JsonObject | bool:
        """ftfy's settings, or False."""
        repairer = self._engine.repairer
        return False if repairer is None else dict(repairer.settings)

    @property
    def pre_tokenizer(self) -> PreTokenizer | None:
        """What finds the words, if anything stands before the model's own splitter."""
        return self._engine.pre_tokenizer

    @property
    def space_before_words(self) -> bool:
        """Whether text that comes split into words gets a space before each word but the first."""
        return self._engine.space_before_words

    @property
    def backend_tokenizer(self) -> Tokenizer | None:
        """The `tokenizers.Tokenizer` without our pre-tokenizer, for reading only. None for a SentencePiece model."""
        model = self._engine.model
        return model.lend() if isinstance(model, RustModel) else None

    @property
    def _tokenizer(self) -> Tokenizer | None:
        """The token-classification pipeline reads the subword prefix here."""
        model = self._engine.model
        return model.tokenizer if isinstance(model, RustModel) else None

    def get_vocab(self) -> dict[str, int]:
        return self._engine.model.vocabulary() | self._added_tokens_encoder

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        # The token-classification pipeline passes the text behind an unknown token too, which has no id.
        decoder = getattr(self._tokenizer, "decoder", None)
        return super().convert_tokens_to_string(tokens) if decoder is None else decoder.decode(list(tokens))

    def _files(self) -> dict[str, bytes]:
        model = self._engine.model
        pre_tokenizer = None if self.pre_tokenizer is None else self.pre_tokenizer.to_dict()
        return {"pre_tokenizer": to_json_bytes(pre_tokenizer), model.file_key: model.to_bytes()}

    @classmethod
    def _read_files(cls, files: Mapping[str, bytes]) -> dict[str, object]:
        for kind in (RustModel, LongestMatchModel, SentencePieceModel):
            if kind.file_key in files:
                model = kind.from_bytes(files[kind.file_key])
                return {"model": model, "pre_tokenizer": json.loads(files["pre_tokenizer"])}
        raise ValueError("The saved tokenizer is damaged: its configuration lists no subword model.")
