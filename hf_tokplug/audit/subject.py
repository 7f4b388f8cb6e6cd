"""The tokenizer under audit, with what is known of its files and its model."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from tokenizers import Tokenizer
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.audit.samples import ANSWERED_CHATS, OPEN_CHATS
from hf_tokplug.audit.vocabulary import Vocabulary
from hf_tokplug.core.files import JsonObject
from hf_tokplug.hf.hashed import HashedTokenizer
from hf_tokplug.serialization.model_match import MODEL_TYPE

if TYPE_CHECKING:
    from transformers.modeling_utils import PreTrainedModel

_MOST_TOKENS_LISTED = 2**19  # a larger vocabulary is a rule, such as CANINE's token for each code point


@dataclass(frozen=True)
class Subject:
    """All that a check may look at. What the audit was not given is None or empty."""

    tokenizer: PreTrainedTokenizerBase
    saved: Tokenizer | None = None  # its tokenizer.json, as a server reads it
    is_vocabulary_file: bool = False  # which names neither the roles of special tokens nor a chat template
    config: JsonObject = field(default_factory=dict)  # the model's
    generation_config: JsonObject = field(default_factory=dict)
    model: "PreTrainedModel | None" = None
    other: "Subject | None" = None  # the one to compare it with

    def encode(self, texts: list[str], add_special_tokens: bool = False) -> list[list[int]]:
        options = {"add_special_tokens": add_special_tokens, "return_attention_mask": False, "verbose": False}
        return self.tokenizer(texts, **options)["input_ids"] if texts else []

    def tokenize(self, text: str, add_special_tokens: bool = False) -> list[str]:
        return self.tokenizer.convert_ids_to_tokens(self.encode([text], add_special_tokens)[0])

    def split_words(self, text: str) -> list[str]:
        """Return the words that the model gets. Without a Rust pipeline, only the tokens can be seen."""
        backend = self.backend
        if backend is None:
            return self.tokenize(text)
        normalized = backend.normalizer.normalize_str(text) if backend.normalizer is not None else text
        if backend.pre_tokenizer is None:
            return [normalized]
        return [word for word, _ in backend.pre_tokenizer.pre_tokenize_str(normalized)]

    @cached_property
    def backend(self) -> Tokenizer | None:
        """The Rust tokenizer. Hashed tokenizers, and others that are written in Python, have none."""
        return getattr(self.tokenizer, "backend_tokenizer", None)

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        return None if self.backend is None else Vocabulary(self.backend)

    @cached_property
    def token_ids(self) -> dict[str, int]:
        """The id of each token. Where there is no vocabulary to list, only the added tokens are here."""
        tokenizer = self.tokenizer
        if self.vocabulary:
            return self.vocabulary.ids | tokenizer.get_added_vocab()
        is_listed = not isinstance(tokenizer, HashedTokenizer) and len(tokenizer) <= _MOST_TOKENS_LISTED
        return tokenizer.get_vocab() if is_listed else tokenizer.get_added_vocab()

    def render_chat(self, messages: list[dict[str, str]]) -> str:
        """Write a chat with the default template, or else the first. If the user spoke last, the chat is a prompt."""
        template = self.tokenizer.chat_template
        if isinstance(template, dict):
            template = template.get("default") or next(iter(template.values()))
        options = {"chat_template": template, "add_generation_prompt": messages[-1]["role"] == "user"}
        return self.tokenizer.apply_chat_template(messages, tokenize=False, **options)

    def render_chats(self, chats: list[list[dict[str, str]]]) -> list[str]:
        """Write those of the chats that the template accepts, which are none if there is no template."""
        rendered = []
        for messages in chats if self.tokenizer.chat_template else ():
            with suppress(Exception):  # a template is a program, and may raise anything
                rendered.append(self.render_chat(messages))
        return rendered

    @cached_property
    def answered_chats(self) -> list[str]:
        """Chats that end with the assistant's answer, as in training."""
        return self.render_chats(ANSWERED_CHATS)

    @cached_property
    def open_chats(self) -> list[str]:
        """The same chats with another question, and the prompt for its answer."""
        return self.render_chats(OPEN_CHATS)

    @property
    def text_config(self) -> JsonObject:
        """The configuration of the language model, which a multimodal model holds inside its own."""
        return self.config.get("text_config") or self.config

    @cached_property
    def embedding_rows(self) -> int | None:
        """The number of ids that the model has a row for. A hashed model has no such number."""
        if self.config.get("model_type") == MODEL_TYPE:
            return None
        if self.model is None:
            return self.text_config.get("vocab_size")
        with suppress(NotImplementedError, AttributeError):
            return self.model.get_input_embeddings().num_embeddings
        raise ValueError(f"{type(self.model).__name__} has no single embedding matrix. Audit without its weights.")
