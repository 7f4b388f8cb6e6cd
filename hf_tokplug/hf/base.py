"""The base class of every tokenizer in the suite: transformers' interface over an engine."""

import copy
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import wraps
from typing import Any, ClassVar, Self

from tokenizers import AddedToken
from transformers.tokenization_utils_base import BatchEncoding
from transformers.utils import to_py_obj

from hf_tokplug.batching import template as templates
from hf_tokplug.batching.added_tokens import Recognize, as_added_token
from hf_tokplug.batching.inputs import Given, read_ids
from hf_tokplug.batching.template import Part, Template, Templates
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.validation import one_of, true_or_false, whole_number
from hf_tokplug.engines.base import Engine
from hf_tokplug.hf.edge_tokens import EDGE_OPTIONS, pattern_for
from hf_tokplug.hf.engine_call import call_engine
from hf_tokplug.hf.loading import LoadingTokenizer
from hf_tokplug.hf.options import (
    COPIED_OPTIONS,
    NOT_IN_LOADING,
    REBUILDING_OPTIONS,
    advice_for,
    is_stock_option,
    refuse_in_call,
)


class BaseTokenizer(LoadingTokenizer):
    """Gives a `PreTrainedTokenizer` all that the Rust-backed ones offer.

    A call changes no state, so threads can share a tokenizer. Adding a token replaces the engine.
    """

    _added_tokens_decoder: dict[int, AddedToken]
    _added_tokens_encoder: dict[str, int]
    _is_built_in: ClassVar[bool]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._is_built_in = cls.__module__.startswith("hf_tokplug.")

    def __init__(self, engine: Engine, /, **kwargs: Any) -> None:
        self._check_names(kwargs)
        self.trim_offsets = true_or_false("trim_offsets", kwargs.get("trim_offsets", False))
        if kwargs.get("special_tokens_pattern") is not None:
            one_of("special_tokens_pattern", kwargs["special_tokens_pattern"], templates.PATTERNS)
        if kwargs.get("model_max_length") is not None:
            kwargs["model_max_length"] = whole_number("model_max_length", _as_int(kwargs["model_max_length"]), 0)
        self._engine = engine
        super().__init__(**kwargs)

    @classmethod
    def _check_names(cls, names: Iterable[str]) -> None:
        for name in names:
            if name in REBUILDING_OPTIONS or name in NOT_IN_LOADING:
                raise TypeError(f"{cls.__name__} has no setting {name!r}. {advice_for(name, cls._schema.class_name)}")
            if not is_stock_option(name):
                similar = get_close_matches(name, [*cls._argument_names(), *COPIED_OPTIONS], n=1)
                hint = f" Did you mean {similar[0]!r}?" if similar else ""
                raise TypeError(f"{cls.__name__} has no setting {name!r}.{hint}")

    @classmethod
    def _from_pretrained(cls, *args: Any, **kwargs: Any) -> Self:
        edge_options = {name: kwargs.pop(name) for name in EDGE_OPTIONS if name in kwargs}
        tokenizer = super()._from_pretrained(*args, **kwargs)
        if edge_options:
            tokenizer.special_tokens_pattern = pattern_for(tokenizer, tokenizer._template(pair=False), edge_options)
        return tokenizer

    def __setattr__(self, name: str, value: object) -> None:
        if name in REBUILDING_OPTIONS:
            raise AttributeError(f"{name} cannot be changed. {advice_for(name, self._schema.class_name)}")
        super().__setattr__(name, value)

    # Encoding.

    @property
    def is_fast(self) -> bool:
        """Always True, which pipelines read as "gives offsets and word ids"."""
        return True

    @wraps(LoadingTokenizer.__call__)
    def __call__(self, text: Given = None, *args: Any, **kwargs: Any) -> BatchEncoding:
        is_bare = type(text) is str and not args and not kwargs
        # A user's subclass may have changed any step of the stock call.
        if is_bare and self._is_built_in:
            return call_engine(self, self._engine, self._templates(), text, None, {})
        return super().__call__(text, *args, **kwargs)

    def _switch_to_input_mode(self) -> None:
        """The stock call looks for this method, and not finding it takes as long as encoding a sentence."""

    def _encode_plus(self, text: Given, text_pair: Given = None, **options: Any) -> BatchEncoding:
        """`__call__` and `encode` both arrive here."""
        refuse_in_call(options, self._schema.class_name)
        return call_engine(self, self._engine, self._templates(), text, text_pair, options)

    def tokenize(self, text: Given, pair: Given = None, add_special_tokens: bool = False, **kwargs: Any) -> list[str]:
        """Split a text into tokens.

        Args:
            text: The text.
            pair: An optional second text.
            add_special_tokens: Whether to include the tokens around the text.
            **kwargs: The other options of a call.

        Returns:
            The token strings, one for each id.

        Raises:
            TypeError: The text is not a string, or an option does not apply to a call.

        Examples:
            >>> from hf_tokplug import ByteTokenizer
            >>> ByteTokenizer().tokenize("a b", add_special_tokens=True)
            ['[CLS]', 'a', 'Ġ', 'b', '[SEP]']
        """
        encoding = self(text, pair, add_special_tokens=add_special_tokens, **kwargs)
        ids = encoding["input_ids"]
        return self.convert_ids_to_tokens(ids) if all(type(index) is int for index in ids) else encoding.tokens()

    @wraps(LoadingTokenizer.apply_chat_template)
    def apply_chat_template(self, *args: Any, **kwargs: Any) -> Any:
        if not self.trim_offsets or not kwargs.get("return_assistant_tokens_mask"):
            return super().apply_chat_template(*args, **kwargs)
        # The mask is found by offsets, so trimmed ones would lose the white space at the ends of a turn.
        untrimmed = copy.copy(self)
        untrimmed.trim_offsets = False
        return untrimmed.apply_chat_template(*args, **kwargs)

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        """Chat templates call this on a control token that a message spells."""
        return self._engine.encode(TextBatch.of([text]), Recognize.NONE).ids.tolist()

    def _pad(self, encoded_inputs: Given, *args: Any, padding_side: str | None = None, **kwargs: Any) -> Given:
        """The stock method, which collators reach through `pad`, leaves offsets unpadded."""
        padded = super()._pad(encoded_inputs, *args, padding_side=padding_side, **kwargs)
        if "offset_mapping" in padded:
            offsets = list(padded["offset_mapping"])
            extra = [(0, 0)] * (len(padded["input_ids"]) - len(offsets))
            pads_left = (padding_side or self.padding_side) == "left"
            padded["offset_mapping"] = extra + offsets if pads_left else offsets + extra
        return padded

    # The template, also for callers that assemble ids themselves.

    def _template(self, pair: bool) -> Template:
        return self._templates()[pair]

    def _templates(self) -> Templates:
        if self.special_tokens_pattern is None:
            return self._engine.own_templates or templates.around(None, None)
        opening, closing = templates.PATTERNS[self.special_tokens_pattern]
        return templates.around(self._id_of_role(opening), self._id_of_role(closing))

    def _id_of_role(self, role: str | None) -> int | None:
        if role is None:
            return None
        token = self._special_tokens_map[role]
        if token is not None and str(token) in self._added_tokens_encoder:  # the stock attribute takes microseconds
            return self._added_tokens_encoder[str(token)]
        index = getattr(self, f"{role}_id")
        if index is None:
            raise ValueError(f"special_tokens_pattern={self.special_tokens_pattern!r} needs a {role}.")
        return index

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return templates.count_special(self._template(pair))

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        return [index for _, index in self._fill_template(token_ids_0, token_ids_1)]

    def create_token_type_ids_from_sequences(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        return [part.type_id for part, _ in self._fill_template(token_ids_0, token_ids_1)]

    def get_special_tokens_mask(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        if already_has_special_tokens:
            return super().get_special_tokens_mask(token_ids_0, token_ids_1, already_has_special_tokens=True)
        return [int(part.sequence is None) for part, _ in self._fill_template(token_ids_0, token_ids_1)]

    def _fill_template(self, first: list[int], second: list[int] | None) -> list[tuple[Part, int]]:
        """Each id of the row, with the part of the template that it stands in."""
        texts = [first] if second is None else [first, second]
        filled = []
        for part in self._template(pair=second is not None):
            ids = [part.token_id] if part.sequence is None else texts[part.sequence]
            filled += [(part, index) for index in ids]
        return filled

    # Decoding.

    def decode(
        self,
        token_ids: Given,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: object,
    ) -> Any:
        """Turn ids back into text.

        Args:
            token_ids: One id, a row of them or a batch of rows, as lists, arrays or tensors.
            skip_special_tokens: Whether to leave special tokens out.
            clean_up_tokenization_spaces: Whether to remove spaces before punctuation. None takes the tokenizer's own.
            **kwargs: Ignored, as in transformers.

        Returns:
            The text of a row, or a list with the text of each row of a batch.

        Raises:
            ValueError: A value cannot be an id of this tokenizer, such as the label -100.

        Examples:
            >>> from hf_tokplug import ByteTokenizer
            >>> ByteTokenizer().decode([2, 115, 200, 174, 3], skip_special_tokens=True)
            'né'
        """
        ids, bounds, is_batch = read_ids(token_ids)
        texts = self._engine.decode(ids, bounds, skip_special_tokens)
        if clean_up_tokenization_spaces is None:
            clean_up_tokenization_spaces = self.clean_up_tokenization_spaces
        if clean_up_tokenization_spaces:
            texts = [self.clean_up_tokenization(text) for text in texts]
        return texts if is_batch else texts[0]

    def batch_decode(self, sequences: Given, *args: Any, **kwargs: Any) -> list[str]:
        texts = self.decode(sequences, *args, **kwargs) if len(sequences) else []
        return [texts] if isinstance(texts, str) else texts

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        return self.decode(self.convert_tokens_to_ids(list(tokens)), clean_up_tokenization_spaces=False)

    def parse_response(self, response: Given, *args: Any, **kwargs: Any) -> object:
        # Given ids, the stock method wants a Rust tokenizer. Without one it gets their text.
        response = to_py_obj(response)
        if getattr(self, "_tokenizer", None) is None and len(response) and not isinstance(response[0], str):
            response = self.decode(response)
        return super().parse_response(response, *args, **kwargs)

    # Tokens. The stock methods build the whole vocabulary, which for characters is all of Unicode.

    def _add_tokens(self, new_tokens: Sequence[str | AddedToken], special_tokens: bool = False) -> int:
        tokens = dict(self._added_tokens_decoder)
        ids = {token.content: index for index, token in tokens.items()}
        roles = [*self._special_tokens_map.values(), *self._extra_special_tokens]
        named = {str(token): token for token in roles if token}
        new_ids = 0
        for given in filter(str, new_tokens):
            if isinstance(given, str):  # keep the options of a token that is known by this name
                given = tokens[ids[given]] if given in ids else named.get(given, given)
            token = as_added_token(given, special=special_tokens or str(given) in named)
            if token.content not in ids:
                index = self._engine.id_for_new_token(token.content, tokens)
                new_ids += self._engine.vocabulary_id(token.content) != index
                ids[token.content] = index
            tokens[ids[token.content]] = token

        # The engine may refuse, so it comes before any other change.
        self._engine = self._engine.with_added_tokens(dict(sorted(tokens.items())))
        for index, token in tokens.items():
            is_new = token is not self._added_tokens_decoder.get(index)
            if is_new and token.special and token.content not in named:
                self._extra_special_tokens.append(token)
        self._added_tokens_decoder = tokens
        self._added_tokens_encoder = ids
        return new_ids

    def _convert_token_to_id(self, token: str) -> int | None:
        index = self._engine.vocabulary_id(token)
        if index is None and self.unk_token not in (None, token):
            return self.unk_token_id
        return index

    def _convert_id_to_token(self, index: int) -> str | None:
        return self._engine.vocabulary_token(index)

    def convert_ids_to_tokens(self, ids: Given, skip_special_tokens: bool = False) -> Any:
        return super().convert_ids_to_tokens(to_py_obj(ids), skip_special_tokens)

    @property
    def vocab(self) -> dict[str, int]:
        """Each token string's id."""
        return self.get_vocab()

    @property
    def vocab_size(self) -> int:
        """The number of ids, without the added tokens that lie beyond them."""
        return self._engine.vocab_size

    def __len__(self) -> int:
        return max(self.vocab_size, max(self._added_tokens_decoder, default=0) + 1)

    def _update_total_vocab_size(self) -> None:
        """`__len__` needs no stored total."""


def engine_of(tokenizer: BaseTokenizer) -> Engine:
    """The engine behind one of our tokenizers, with the added tokens that it has now."""
    return tokenizer._engine


def template_of(tokenizer: BaseTokenizer, pair: bool) -> Template:
    """The special tokens that one of our tokenizers puts around a text or a pair."""
    return tokenizer._template(pair)


def recognized_by(tokenizer: BaseTokenizer) -> Recognize:
    """Which added tokens one of our tokenizers finds in a text, unless a call says otherwise."""
    return Recognize.for_option(tokenizer.split_special_tokens)


def _as_int(number: object) -> object:
    """Some configurations on the Hub write "no limit" as 1e30."""
    return int(number) if isinstance(number, float) and number.is_integer() else number
