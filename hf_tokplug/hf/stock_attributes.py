"""The attributes that programs read from a Rust-backed tokenizer of transformers."""

import copy
import warnings

from tokenizers import Tokenizer, decoders

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.hf.edge_tokens import EDGE_OPTIONS


class StockAttributes(BaseTokenizer):
    """They are for reading. An option has the value that a stock source reported, or else tells what the model does."""

    can_save_slow_tokenizer = False
    source_options: JsonObject
    _engine: SubwordEngine

    @property
    def backend_tokenizer(self) -> Tokenizer | None:
        """The `tokenizers.Tokenizer`, without our pre-tokenizer and sampling. None for a SentencePiece model."""
        model = self._engine.model
        return model.lend() if isinstance(model, RustModel) else None

    @property
    def _tokenizer(self) -> Tokenizer | None:
        """The token-classification pipeline reads the subword prefix here."""
        model = self._engine.model
        return model.tokenizer if isinstance(model, RustModel) else None

    @property
    def decoder(self) -> decoders.Decoder | None:
        """A copy of the Rust decoder, if the model has one."""
        if "decoder" in self.__dict__:
            return self.__dict__["decoder"]
        return None if self._tokenizer is None else copy.deepcopy(self._tokenizer.decoder)

    @decoder.setter
    def decoder(self, value: object) -> None:
        """A subclass may keep something of its own under this name. It has no part in decoding."""
        self.__dict__["decoder"] = value

    @property
    def do_lower_case(self) -> bool:
        """Whether text is put into lower case."""
        return self.source_options.get("do_lower_case", self._does("do_lower_case"))

    @property
    def strip_accents(self) -> bool | None:
        """Whether letters lose their accents. BERT's None means that they do if `do_lower_case` is set."""
        return self.source_options.get("strip_accents", self._does("strip_accents"))

    @property
    def add_prefix_space(self) -> bool:
        """Whether a text's first word gets a `Ġ` or `▁`, like the later ones."""
        if "add_prefix_space" in self.source_options:
            return self.source_options["add_prefix_space"]
        return self._does("add_prefix_space")

    @property
    def add_bos_token(self) -> bool:
        """Whether `bos_token` is put before a text."""
        return self._adds("add_bos_token")

    @property
    def add_eos_token(self) -> bool:
        """Whether `eos_token` is put after a text."""
        return self._adds("add_eos_token")

    def _adds(self, option: str) -> bool:
        has_source_template = self.special_tokens_pattern is None
        return self.source_options.get(option, self._does(option)) if has_source_template else self._does(option)

    def _does(self, option: str) -> bool:
        """Whether the tokenizer does what the option stands for, whatever its source reported."""
        if option == "do_lower_case":
            return "a" in self._engine.model.normalize("A")
        if option == "strip_accents":
            return self._engine.model.normalize("é").endswith("e")
        if option == "add_prefix_space":
            return "".join(self.tokenize("a")).startswith(("Ġ", "▁"))
        edge = self._template(pair=False)[0 if option == "add_bos_token" else -1]
        return edge.sequence is None and edge.token_id == getattr(self, f"{EDGE_OPTIONS[option]}_id")

    def _warn_of_ignored(self, options: JsonObject) -> None:
        """A stock class takes every keyword, and acts only on those that it knows."""
        for option, value in options.items():
            # Programs pass add_prefix_space=True to every model, and one that drops spaces needs none.
            is_moot = value is None or (option == "add_prefix_space" and not self._marks_spaces())
            if not is_moot and bool(value) != self._does(option):
                warnings.warn(f"{option}={value!r} has no effect: the source's class ignores it.", stacklevel=3)

    def _marks_spaces(self) -> bool:
        return not {"Ġ", "▁"}.isdisjoint("".join(self.tokenize("a a")))
