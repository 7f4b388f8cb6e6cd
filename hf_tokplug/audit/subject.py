"""The tokenizer under audit, with what is known of its files and its model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from jinja2 import TemplateError
from tokenizers import Tokenizer
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.audit.samples import CHAT
from hf_tokplug.audit.vocabulary import Vocabulary
from hf_tokplug.core.files import JsonObject

if TYPE_CHECKING:
    from transformers.modeling_utils import PreTrainedModel


@dataclass(frozen=True)
class Subject:
    """All that a check may look at. What the audit was not given is None or empty."""

    tokenizer: PreTrainedTokenizerBase
    saved: Tokenizer | None = None  # its tokenizer.json, as a server reads it
    config: JsonObject = field(default_factory=dict)  # the model's
    generation_config: JsonObject = field(default_factory=dict)
    model: "PreTrainedModel | None" = None
    other: "Subject | None" = None  # the one to compare it with

    def encode(self, texts: list[str], add_special_tokens: bool = False) -> list[list[int]]:
        options = {"add_special_tokens": add_special_tokens, "return_attention_mask": False, "verbose": False}
        return self.tokenizer(texts, **options)["input_ids"] if texts else []

    def tokenize(self, text: str, add_special_tokens: bool = False) -> list[str]:
        return self.tokenizer.convert_ids_to_tokens(self.encode([text], add_special_tokens)[0])

    @cached_property
    def backend(self) -> Tokenizer | None:
        """The Rust tokenizer. Hashed tokenizers, and others that are written in Python, have none."""
        return getattr(self.tokenizer, "backend_tokenizer", None)

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        return None if self.backend is None else Vocabulary(self.backend)

    @cached_property
    def token_ids(self) -> dict[str, int]:
        """The id of each token. Without a Rust tokenizer, only the added tokens are known."""
        return (self.vocabulary.ids if self.vocabulary else {}) | self.tokenizer.get_added_vocab()

    @cached_property
    def chat(self) -> str | None:
        """A short chat as the tokenizer's template writes it, or None if there is no template."""
        return self.render_chat(CHAT)

    def render_chat(self, messages: list[dict[str, str]], **options: object) -> str | None:
        """Return None if there is no template, or if it refuses these messages, as some do a system message."""
        if not self.tokenizer.chat_template:
            return None
        try:
            return self.tokenizer.apply_chat_template(messages, tokenize=False, **options)
        except TemplateError as error:
            if messages is CHAT:
                raise ValueError(f"The chat template fails on a question and its answer: {error}") from error
            return None

    @property
    def text_config(self) -> JsonObject:
        """The configuration of the language model, which a multimodal model holds inside its own."""
        return self.config.get("text_config") or self.config
