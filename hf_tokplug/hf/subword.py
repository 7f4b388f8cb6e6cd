"""The tokenizer class for every model with a vocabulary."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, ClassVar

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.template import Template
from hf_tokplug.engines.subwords.longest_match import LongestMatchModel
from hf_tokplug.engines.subwords.model import SubwordModel
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.engines.subwords.sentencepiece_model import SentencePieceModel
from hf_tokplug.files import write_whole
from hf_tokplug.formats.export import to_plain
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.hf.saving import REBUILDING_OPTIONS, to_json_bytes
from hf_tokplug.hf.sources import read_source
from hf_tokplug.ragged import Ints, rows_of, unflatten
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.splitting.registry import get_pre_tokenizer
from hf_tokplug.text.batch import TextBatch, without_surrogates
from hf_tokplug.text.repair import Repairer, original_offsets


class SubwordTokenizer(BaseTokenizer):
    """A BPE, WordPiece or SentencePiece model, behind a pre-tokenizer that is saved with it. Make one with `wrap`."""

    # Not the usual names: a program without this package would open those, and get other ids in silence.
    vocab_files_names: ClassVar[dict[str, str]] = {
        "pre_tokenizer": "pre_tokenizer.json",
        RustModel.file_key: "subwords.json",
        LongestMatchModel.file_key: "subwords_longest_match.json",
        SentencePieceModel.file_key: "subwords.spm",
    }
    _required_files = ("pre_tokenizer",)
    _setting_names = ("repair_text", "space_before_words", "source_options")

    def __init__(
        self,
        *,
        model: SubwordModel | None = None,
        pre_tokenizer: Any = None,
        repair_text: bool | Mapping[str, Any] = False,
        space_before_words: bool = False,
        source_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(model, RustModel | SentencePieceModel):
            raise TypeError("Make a SubwordTokenizer with SubwordTokenizer.wrap(source) or train_tokenizer.")
        self._model: SubwordModel = model
        self._repairer = Repairer.from_option(repair_text)
        self.source_options = dict(source_options or {})
        self._pre_tokenizer = None if pre_tokenizer is None else get_pre_tokenizer(pre_tokenizer)
        self._word_space = "before" if space_before_words else "nowhere"
        super().__init__(**{"added_tokens_decoder": model.added_tokens} | kwargs)

    @classmethod
    def wrap(cls, source: Any, pre_tokenizer: Any = None, **options: Any) -> "SubwordTokenizer":
        """Wrap an existing model. Without a pre-tokenizer it gives the ids of its source.

        `source` is a Hub name, a folder, a loaded tokenizer, a tokenizer.json, a vocab.txt, a vocab.json with
        merges.txt beside it, or a SentencePiece .model file. `options` such as `pad_token` override the source's.
        With a Hub name or a folder they include those that its class reads, such as `add_prefix_space`.
        """
        pre_tokenizer = None if pre_tokenizer is None else get_pre_tokenizer(pre_tokenizer)
        source_options = {name: options.pop(name) for name in REBUILDING_OPTIONS if name in options}
        model, inherited = read_source(source, source_options)
        tokenizer = cls(model=model, pre_tokenizer=pre_tokenizer, **inherited | options)
        tokenizer.tokenize("a")  # a model that cannot take a pre-tokenizer says so now
        return tokenizer

    def export(self, path: str | PathLike[str]) -> None:
        """Write a plain tokenizer.json that gives the same ids, or raise a ValueError that says why none can."""
        write_whole(path, to_plain(self).to_str())

    @property
    def repair_text(self) -> dict[str, Any] | bool:
        """ftfy's settings, or False."""
        return False if self._repairer is None else dict(self._repairer.settings)

    @property
    def pre_tokenizer(self) -> PreTokenizer | None:
        return self._pre_tokenizer

    @property
    def space_before_words(self) -> bool:
        """Whether text that comes split into words gets a space before each word but the first."""
        return self._word_space == "before"

    @property
    def backend_tokenizer(self) -> Any:
        """The `tokenizers.Tokenizer` without our pre-tokenizer, for reading only. None for a SentencePiece model."""
        return self._model.lend() if isinstance(self._model, RustModel) else None

    @property
    def _tokenizer(self) -> Any:
        """The token-classification pipeline reads the subword prefix here."""
        return self._model.tokenizer if isinstance(self._model, RustModel) else None

    @property
    def vocab_size(self) -> int:
        return self._model.size

    def get_vocab(self) -> dict[str, int]:
        return self._model.vocabulary() | self._added_tokens_encoder

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        # The token-classification pipeline passes the text behind an unknown token too, which has no id.
        decoder = getattr(self._tokenizer, "decoder", None)
        return super().convert_tokens_to_string(tokens) if decoder is None else decoder.decode(list(tokens))

    def _encode_batch(self, batch: TextBatch, recognize: Recognize, aligned: bool = False) -> Encoded:
        repaired = batch if self._repairer is None else self._repairer.repair(batch)
        encoded = self._model.encode(repaired, recognize, self._pre_tokenizer, aligned)
        if repaired is batch:
            return encoded

        def align() -> Alignment:
            starts, ends, words = encoded.alignment
            return Alignment(*original_offsets(batch, repaired, rows_of(encoded.bounds), starts, ends), words)

        return Encoded(encoded.ids, encoded.bounds, align)

    def _decode_batch(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        # A model's table is often padded beyond its vocabulary. Like their sources, we skip the ids in between.
        if len(ids) and ids.max() >= 2**32:
            raise ValueError(f"{ids.max()} is not an id of this tokenizer, which has {len(self):,}.")
        return self._model.decode(unflatten(ids.tolist(), bounds), skip_special_tokens)

    def _template(self, pair: bool) -> Template:
        own = self._model.template(pair) if self.special_tokens_pattern is None else None
        return own or super()._template(pair)

    def _vocabulary_id(self, token: str) -> int | None:
        return self._model.id_of(without_surrogates(token))

    def _convert_id_to_token(self, index: int) -> str | None:
        return self._model.token_of(index)

    def _id_for_new_token(self, content: str, taken: Mapping[int, Any]) -> int:
        index = self._vocabulary_id(content)
        if (
            index is not None
            and not content.isascii()
            and self._model.decode([[index]], False) == ["\ufffd"] != [content]
        ):
            raise ValueError(f"{content!r} cannot be added: in this vocabulary that string stands for a raw byte.")
        return max(self.vocab_size, max(taken, default=-1) + 1) if index is None else index

    def _use_added_tokens(self, tokens: Mapping[int, Any]) -> None:
        self._model = self._model.with_added_tokens(tokens)

    def _files(self) -> dict[str, bytes]:
        pre_tokenizer = None if self._pre_tokenizer is None else self._pre_tokenizer.to_dict()
        return {"pre_tokenizer": to_json_bytes(pre_tokenizer), self._model.file_key: self._model.to_bytes()}

    @classmethod
    def _read_files(cls, files: Mapping[str, bytes]) -> dict[str, Any]:
        for kind in (RustModel, LongestMatchModel, SentencePieceModel):
            if kind.file_key in files:
                arguments = super()._read_files({"pre_tokenizer": files["pre_tokenizer"]})
                return arguments | {"model": kind.from_bytes(files[kind.file_key])}
        raise ValueError("The saved tokenizer is damaged: its configuration lists no subword model.")
