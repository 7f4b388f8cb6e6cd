"""The attributes that programs read from a Rust-backed tokenizer of transformers."""

import copy

from tokenizers import Tokenizer, decoders

from hf_tokplug.batching.template import Part
from hf_tokplug.engines.subwords.engine import SubwordEngine
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.files import JsonObject
from hf_tokplug.hf.base import BaseTokenizer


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
        return None if self._tokenizer is None else copy.deepcopy(self._tokenizer.decoder)

    @property
    def do_lower_case(self) -> bool:
        """Whether text is put into lower case."""
        return self.source_options.get("do_lower_case", "a" in self._engine.model.normalize("A"))

    @property
    def strip_accents(self) -> bool | None:
        """Whether letters lose their accents. BERT's None means that they do if `do_lower_case` is set."""
        return self.source_options.get("strip_accents", self._engine.model.normalize("é").endswith("e"))

    @property
    def add_prefix_space(self) -> bool:
        """Whether a text's first word gets a `Ġ` or `▁`, like the later ones."""
        if "add_prefix_space" in self.source_options:
            return self.source_options["add_prefix_space"]
        return "".join(self.tokenize("a")).startswith(("Ġ", "▁"))

    @property
    def add_bos_token(self) -> bool:
        """Whether `bos_token` is put before a text."""
        return self._adds("bos_token", self._template(pair=False)[0])

    @property
    def add_eos_token(self) -> bool:
        """Whether `eos_token` is put after a text."""
        return self._adds("eos_token", self._template(pair=False)[-1])

    def _adds(self, role: str, edge: Part) -> bool:
        is_added = edge.sequence is None and edge.token_id == getattr(self, f"{role}_id")
        has_source_template = self.special_tokens_pattern is None
        return self.source_options.get(f"add_{role}", is_added) if has_source_template else is_added
