"""The base class of every tokenizer in the suite."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Self

from transformers.tokenization_utils_base import BatchEncoding
from transformers.utils import to_py_obj

from hf_tokplug.batching import template as templates
from hf_tokplug.batching.added_tokens import Recognize, as_added_token
from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.batching.inputs import read_ids
from hf_tokplug.batching.split_words import WordSpace
from hf_tokplug.hf.call import encode_call
from hf_tokplug.hf.saving import COPIED_OPTIONS, REBUILDING_OPTIONS, SavedTokenizer, is_stock_option
from hf_tokplug.ragged import Ints
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.validation import one_of, whole_number


class BaseTokenizer(SavedTokenizer):
    """Gives a `PreTrainedTokenizer` all that the Rust-backed ones offer.

    A call changes no state, so threads can share a tokenizer. `datasets` fingerprints `__dict__`, so a cache belongs
    inside a member that pickles without it.
    """

    _word_space: WordSpace = "nowhere"
    _added_tokens_decoder: dict[int, Any]

    def __init__(self, **kwargs: Any) -> None:
        for name in kwargs:
            if not is_stock_option(name):
                known = [*self._argument_names(), *COPIED_OPTIONS]
                hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, known, n=1))
                raise TypeError(f"{type(self).__name__} has no setting {name!r}.{hint}")
        if kwargs.get("special_tokens_pattern") is not None:
            one_of("special_tokens_pattern", kwargs["special_tokens_pattern"], templates.PATTERNS)
        if kwargs.get("model_max_length") is not None:
            kwargs["model_max_length"] = whole_number("model_max_length", _as_int(kwargs["model_max_length"]), 0)
        super().__init__(**kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in REBUILDING_OPTIONS:
            raise AttributeError(f"{name} cannot be changed. Pass it, or a special_tokens_pattern, when you wrap.")
        super().__setattr__(name, value)

    # What a tokenizer must supply.

    @abstractmethod
    def _encode_batch(self, batch: TextBatch, recognize: Recognize, aligned: bool = False) -> Encoded:
        """The ids of each text, without the template's special tokens. `aligned` tells that offsets will be read."""

    @abstractmethod
    def _decode_batch(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        """The text of each row of ids."""

    @abstractmethod
    def _vocabulary_id(self, token: str) -> int | None:
        """The id of a token string, leaving added tokens aside."""

    @abstractmethod
    def _id_for_new_token(self, content: str, taken: Mapping[int, Any]) -> int:
        """The vocabulary's own id for a token that is being added, or else a free one."""

    @abstractmethod
    def _use_added_tokens(self, tokens: Mapping[int, Any]) -> None:
        """Recognize these added tokens from now on."""

    def _encode_short(self, text: str) -> list[int] | None:
        """The ids of one short text without arrays, whose fixed cost would be most of the work. None to pass."""
        return None

    def _template(self, pair: bool) -> templates.Template:
        def id_of(name: str) -> int:
            # The stock attribute takes microseconds, and a token that was added is found faster.
            index = self._added_tokens_encoder.get(str(self._special_tokens_map[name]))
            if index is None and (index := getattr(self, f"{name}_id")) is None:
                raise ValueError(f"special_tokens_pattern={self.special_tokens_pattern!r} needs a {name}.")
            return index

        return templates.from_pattern(self.special_tokens_pattern or "none", pair, id_of)

    # Encoding.

    @property
    def is_fast(self) -> bool:
        """Pipelines read this as "gives offsets and word ids"."""
        return True

    def _encode_plus(self, text: Any, text_pair: Any = None, **options: Any) -> BatchEncoding:
        """`__call__` and `encode` both arrive here."""
        return encode_call(self, text, text_pair, options)

    def _as_it_is_now(self) -> Self:
        """A copy for work that is put off. Adding tokens replaces members and changes none, so it can be shallow."""
        twin: Any = object.__new__(type(self))
        vars(twin).update(vars(self), _special_tokens_map=dict(self._special_tokens_map))
        return twin

    def _recognize(self, split_special_tokens: bool | None = None) -> Recognize:
        split = self.split_special_tokens if split_special_tokens is None else split_special_tokens
        return Recognize.NOT_SPECIAL if split else Recognize.ALL

    def tokenize(self, text: Any, pair: Any = None, add_special_tokens: bool = False, **kwargs: Any) -> list[str]:
        """The token strings of a text, one for each id."""
        encoding = self(text, pair, add_special_tokens=add_special_tokens, **kwargs)
        ids = encoding["input_ids"]
        return self.convert_ids_to_tokens(ids) if all(type(index) is int for index in ids) else encoding.tokens()

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        """Chat templates call this on a control token that a message spells."""
        return self._encode_batch(TextBatch.of([text]), Recognize.NONE).ids.tolist()

    def _pad(self, encoded_inputs: Any, *args: Any, padding_side: str | None = None, **kwargs: Any) -> Any:
        """The stock method, which collators reach through `pad`, leaves offsets unpadded."""
        padded = super()._pad(encoded_inputs, *args, padding_side=padding_side, **kwargs)
        if "offset_mapping" in padded:
            offsets = list(padded["offset_mapping"])
            extra = [(0, 0)] * (len(padded["input_ids"]) - len(offsets))
            padded["offset_mapping"] = (
                extra + offsets if (padding_side or self.padding_side) == "left" else offsets + extra
            )
        return padded

    # The template, for callers that assemble ids themselves.

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return templates.count_special(self._template(pair))

    def build_inputs_with_special_tokens(self, token_ids_0: list[int], token_ids_1: Any = None) -> list[int]:
        return [index for _, index in self._fill_template(token_ids_0, token_ids_1)]

    def create_token_type_ids_from_sequences(self, token_ids_0: list[int], token_ids_1: Any = None) -> list[int]:
        return [part.type_id for part, _ in self._fill_template(token_ids_0, token_ids_1)]

    def get_special_tokens_mask(
        self, token_ids_0: list[int], token_ids_1: Any = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        if already_has_special_tokens:
            return super().get_special_tokens_mask(token_ids_0, token_ids_1, already_has_special_tokens=True)
        return [int(part.sequence is None) for part, _ in self._fill_template(token_ids_0, token_ids_1)]

    def _fill_template(self, *sequences: Any) -> list[tuple[templates.Part, int]]:
        return [
            (part, index)
            for part in self._template(pair=sequences[1] is not None)
            for index in ([part.token_id] if part.sequence is None else sequences[part.sequence])
        ]

    # Decoding.

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """The text of a row of ids, or the texts of a batch."""
        ids, bounds, is_batch = read_ids(token_ids)
        texts = self._decode_batch(ids, bounds, skip_special_tokens)
        if clean_up_tokenization_spaces is None:
            clean_up_tokenization_spaces = self.clean_up_tokenization_spaces
        if clean_up_tokenization_spaces:
            texts = [self.clean_up_tokenization(text) for text in texts]
        return texts if is_batch else texts[0]

    def batch_decode(self, sequences: Any, *args: Any, **kwargs: Any) -> list[str]:
        texts = self.decode(sequences, *args, **kwargs) if len(sequences) else []
        return [texts] if isinstance(texts, str) else texts

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        return self.decode(self.convert_tokens_to_ids(list(tokens)), clean_up_tokenization_spaces=False)

    def parse_response(self, response: Any, *args: Any, **kwargs: Any) -> Any:
        """Given ids, the stock method wants a Rust tokenizer. Without one it gets their text."""
        response = to_py_obj(response)
        if getattr(self, "_tokenizer", None) is None and len(response) and not isinstance(response[0], str):
            response = self.decode(response)
        return super().parse_response(response, *args, **kwargs)

    # Added tokens. The stock methods build the whole vocabulary, which for characters is all of Unicode.

    def _add_tokens(self, new_tokens: Sequence[Any], special_tokens: bool = False) -> int:
        tokens = dict(self._added_tokens_decoder)
        ids = {token.content: index for index, token in tokens.items()}
        named = {
            str(token): token for token in [*self._special_tokens_map.values(), *self._extra_special_tokens] if token
        }
        new_ids = 0
        for given in filter(str, new_tokens):
            if isinstance(given, str):  # keep the options of a token that is known by this name
                given = tokens[ids[given]] if given in ids else named.get(given, given)
            token = as_added_token(given, special=special_tokens or str(given) in named)
            if token.content not in ids:
                ids[token.content] = self._id_for_new_token(token.content, tokens)
                new_ids += self._vocabulary_id(token.content) != ids[token.content]
            tokens[ids[token.content]] = token

        self._use_added_tokens(dict(sorted(tokens.items())))  # it may refuse, so it comes before any change
        self._extra_special_tokens += [
            token
            for index, token in tokens.items()
            if token.special and token.content not in named and token is not self._added_tokens_decoder.get(index)
        ]
        self._added_tokens_decoder, self._added_tokens_encoder = tokens, ids
        return new_ids

    def _convert_token_to_id(self, token: str) -> int | None:
        index = self._vocabulary_id(token)
        if index is None and self.unk_token not in (None, token):
            return self.unk_token_id
        return index

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        return super().convert_ids_to_tokens(to_py_obj(ids), skip_special_tokens)

    @property
    def vocab(self) -> dict[str, int]:
        return self.get_vocab()

    def __len__(self) -> int:
        return max(self.vocab_size, max(self._added_tokens_decoder, default=0) + 1)

    def _update_total_vocab_size(self) -> None:
        """`__len__` needs no stored total."""


def _as_int(number: Any) -> Any:
    """Some configurations on the Hub write "no limit" as 1e30."""
    return int(number) if isinstance(number, float) and number.is_integer() else number
