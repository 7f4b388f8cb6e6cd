"""The base class of every tokenizer here. It has transformers' methods, and calls the parts that do their work.

An engine turns text into ids and back. `engine_call` and `call` lay those ids out as a call asks. `options` checks
keywords, and `saving` and `loading` handle folders.
"""

import copy
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial, wraps
from os import PathLike
from typing import Any, ClassVar, Self

from huggingface_hub import CommitInfo
from tokenizers import AddedToken
from transformers.tokenization_python import PreTrainedTokenizer
from transformers.tokenization_utils_base import BatchEncoding
from transformers.utils import to_py_obj

from hf_tokplug.batching.added_tokens import Recognize, as_added_token
from hf_tokplug.batching.inputs import Given, read_ids
from hf_tokplug.batching.template import PATTERNS, Part, Templates, build_templates, count_special
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.base import Engine
from hf_tokplug.hf.compatibility import CAN_SANITIZE_CHATS, check_can_sanitize
from hf_tokplug.hf.engine_call import call_engine, call_without_options, encode_or_refuse
from hf_tokplug.hf.loading import load_saved
from hf_tokplug.hf.options import check_assignment, check_call_options, check_constructor_options, is_stock_option
from hf_tokplug.hf.saving import remove_stale_files, save_tokenizer, write_own_files
from hf_tokplug.serialization.export import NoPlainEquivalent, Plain
from hf_tokplug.serialization.folder import CONFIG_FILE, Schema, damaged

_MAX_LISTED_TOKENS = 2**24


class BaseTokenizer(PreTrainedTokenizer):
    """A `PreTrainedTokenizer` with all that the Rust-backed ones offer.

    A call changes no state, so threads can share a tokenizer. Adding a token replaces the engine.

    A subclass builds an engine in its constructor, and has a `_schema` that names its saved settings and files.
    """

    _schema: ClassVar[Schema]
    # Whether `pad_token = "<pad>"` also adds that token. Without a vocabulary to hold it, it would be plain text.
    _adds_tokens_with_roles: ClassVar[bool] = True
    _is_built_in: ClassVar[bool]
    _added_tokens_decoder: dict[int, AddedToken]
    _added_tokens_encoder: dict[str, int]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._is_built_in = cls.__module__.startswith("hf_tokplug.")

    def __init__(self, engine: Engine, /, **kwargs: Any) -> None:
        kwargs = check_constructor_options(kwargs, self._schema.class_name, self._list_arguments())
        self.trim_offsets: bool = kwargs["trim_offsets"]
        self._engine = engine
        if not CAN_SANITIZE_CHATS:  # these two are kept, so that a folder passes through an older transformers whole
            self.chat_control_tokens = kwargs.pop("chat_control_tokens", None)
            self.sanitize_control_tokens = kwargs.pop("sanitize_control_tokens", False)
        super().__init__(**kwargs)

    def __setattr__(self, name: str, value: object) -> None:
        check_assignment(name, self._schema.class_name)
        super().__setattr__(name, value)
        if self._adds_tokens_with_roles and name in self.SPECIAL_TOKENS_ATTRIBUTES and value is not None:
            index = self._added_tokens_encoder.get(str(value))
            if index is None or not self._added_tokens_decoder[index].special:
                self.add_tokens([value], special_tokens=True)

    # Encoding.

    @property
    def is_fast(self) -> bool:
        """Always True, which pipelines read as "gives offsets and word ids"."""
        return True

    @wraps(PreTrainedTokenizer.__call__)
    def __call__(self, text: Given = None, *args: Any, **kwargs: Any) -> BatchEncoding:
        is_bare = type(text) is str and not args and not kwargs
        # The stock call is skipped to save time, but not for a user's subclass, which may override any step of it.
        if is_bare and self._is_built_in:
            return call_without_options(self, self._engine, self._templates(), text)
        has_labels = "text_target" in kwargs or len(args) > 1
        if has_labels and self._engine.corrects_spelling:
            # The stock call invokes this hook between the inputs and the labels. It is set on a copy, since other
            # threads may be using this tokenizer.
            for_this_call = copy.copy(self)
            for_this_call._switch_to_target_mode = for_this_call._stop_correcting
            return PreTrainedTokenizer.__call__(for_this_call, text, *args, **kwargs)
        return super().__call__(text, *args, **kwargs)

    def _stop_correcting(self) -> None:
        self._engine = self._engine.without_correction()

    def _switch_to_input_mode(self) -> None:
        """The stock call looks for this method, and not finding it takes as long as encoding a sentence."""

    def _encode_plus(self, text: Given, text_pair: Given = None, **options: Any) -> BatchEncoding:
        """`__call__` and `encode` both arrive here."""
        check_call_options(options, self._schema.class_name)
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

    @wraps(PreTrainedTokenizer.apply_chat_template)
    def apply_chat_template(self, *args: Any, **kwargs: Any) -> Any:
        if not CAN_SANITIZE_CHATS:  # the stock method would ignore the request
            requested = kwargs.get("sanitize_control_tokens")
            if self.sanitize_control_tokens if requested is None else requested:
                check_can_sanitize()
        if not self.trim_offsets or not kwargs.get("return_assistant_tokens_mask"):
            return super().apply_chat_template(*args, **kwargs)
        # The mask is found by offsets, so trimmed ones would lose the white space at the ends of a turn.
        untrimmed = copy.copy(self)
        untrimmed.trim_offsets = False
        return untrimmed.apply_chat_template(*args, **kwargs)

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        """transformers calls this for a control token that it finds within the text of a chat's message."""
        encode = partial(self._engine.encode, recognize=Recognize.NONE)
        return encode_or_refuse(encode, self._unsplittable_ids, TextBatch.of([text])).ids.tolist()

    @property
    def _unsplittable_ids(self) -> list[int]:
        """The ids of special tokens that plain text gives too, so that `split_special_tokens` cannot keep them out."""
        return []

    def _pad(self, encoded_inputs: Given, *args: Any, padding_side: str | None = None, **kwargs: Any) -> Given:
        """Pad the offsets too, which the stock method leaves as they are. Collators reach it through `pad`."""
        padded = super()._pad(encoded_inputs, *args, padding_side=padding_side, **kwargs)
        if "offset_mapping" in padded:
            offsets = list(padded["offset_mapping"])
            extra = [(0, 0)] * (len(padded["input_ids"]) - len(offsets))
            pads_left = (padding_side or self.padding_side) == "left"
            padded["offset_mapping"] = extra + offsets if pads_left else offsets + extra
        return padded

    # The template, also for callers that assemble ids themselves.

    def _templates(self) -> Templates:
        if self.special_tokens_pattern is None:
            return self._engine.own_templates or build_templates(None, None)
        opening, closing = PATTERNS[self.special_tokens_pattern]
        return build_templates(self._get_role_id(opening), self._get_role_id(closing))

    def _get_role_id(self, role: str | None) -> int | None:
        if role is None:
            return None
        token = self._special_tokens_map[role]
        index = None if token is None else self._added_tokens_encoder.get(str(token))
        if index is None:  # the stock attribute comes second, since it takes microseconds
            index = getattr(self, f"{role}_id")
        if index is None:
            raise ValueError(f"special_tokens_pattern={self.special_tokens_pattern!r} needs a {role}.")
        return index

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return count_special(self._templates()[pair])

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
        """List the ids of a row, each with the part of the template that it stands in."""
        texts = [first] if second is None else [first, second]
        filled = []
        for part in self._templates()[len(texts) - 1]:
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
        # The stock method needs a Rust tokenizer to parse ids, so without one we pass it their text.
        response = to_py_obj(response)
        if getattr(self, "_tokenizer", None) is None and len(response) and not isinstance(response[0], str):
            response = self.decode(response)
        return super().parse_response(response, *args, **kwargs)

    # Tokens. The stock methods build the whole vocabulary, which for characters is all of Unicode.

    def add_special_tokens(self, *args: Any, **kwargs: Any) -> int:
        before = len(self._added_tokens_decoder)
        count = super().add_special_tokens(*args, **kwargs)
        # The stock method does not count a token that was added as it got its role.
        return len(self._added_tokens_decoder) - before if self._adds_tokens_with_roles else count

    def _add_tokens(self, new_tokens: Sequence[str | AddedToken], special_tokens: bool = False) -> int:
        tokens = dict(sorted(self._added_tokens_decoder.items()))
        ids = {token.content: index for index, token in tokens.items()}
        roles = [*self._special_tokens_map.values(), *self._extra_special_tokens]
        named = {str(token): token for token in roles if token}
        new_ids = 0
        for given in filter(str, new_tokens):
            if isinstance(given, str):  # keep the options of a token that is known by this name
                given = tokens[ids[given]] if given in ids else named.get(given, given)
            token = as_added_token(given, special=special_tokens or str(given) in named)
            if token.content in ids:
                tokens[ids[token.content]] = token
            else:
                index = ids[token.content] = self._engine.id_for_new_token(token.content, tokens)
                new_ids += self._engine.vocabulary_id(token.content) != index
                _insert_token(tokens, index, token)

        # The engine may refuse, so it comes before any other change.
        tokens = dict(sorted(tokens.items()))
        self._engine = self._engine.with_added_tokens(tokens)
        for index, token in tokens.items():
            is_new = token is not self._added_tokens_decoder.get(index)
            if is_new and token.special and token.content not in named:
                self._extra_special_tokens.append(token)
        self._added_tokens_decoder = dict(tokens)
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

    def get_vocab(self) -> dict[str, int]:
        """List the vocabulary. The dict is built anew on each call, and nothing in this package needs it.

        Returns:
            The id of each token string, added tokens included.

        Raises:
            ValueError: There are more than 2**24 tokens.
        """
        if len(self) > _MAX_LISTED_TOKENS:
            raise ValueError(f"Cannot list {len(self):,} tokens: the limit is {_MAX_LISTED_TOKENS:,}.")
        ids = list(range(len(self)))
        return dict(zip(self.convert_ids_to_tokens(ids), ids, strict=True))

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

    # Saving.

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoTokenizer") -> None:
        """Do nothing. After a load with `trust_remote_code`, the stock method would make saving copy our source files.

        Args:
            auto_class: Ignored.
        """

    def save_pretrained(
        self,
        save_directory: str | PathLike[str],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """Save to a folder that `AutoTokenizer` opens. If that fails, a tokenizer that was there still loads.

        Args:
            save_directory: The folder, which is made if it does not exist.
            legacy_format: Ignored, since there is only one format to write.
            filename_prefix: What to put before the names of the files, with a hyphen.
            push_to_hub: Whether to upload the tokenizer too, by default to a repository with the folder's name.
            **kwargs: As in transformers, such as `repo_id` and `token` for the upload.

        Returns:
            The paths of the files written.

        Raises:
            NotADirectoryError: `save_directory` is a file.
            ValueError: A part of the tokenizer cannot be saved. The message says which.
        """
        return save_tokenizer(self, save_directory, filename_prefix, push_to_hub, **kwargs)

    def _save_pretrained(
        self,
        save_directory: str,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        """transformers calls this once it has written its own part of the configuration."""
        return write_own_files(self, save_directory, file_names, filename_prefix)

    def _upload_modified_files(self, working_dir: str, repo_id: str, *args: Any, **kwargs: Any) -> CommitInfo:
        """Every push to the Hub ends here. The stock method only adds files."""
        commit = super()._upload_modified_files(working_dir, repo_id, *args, **kwargs)
        return remove_stale_files(commit, working_dir, repo_id, **kwargs)

    def _convert_to_plain(self) -> Plain:
        """Give a tokenizer.json with the same ids, or raise `NoPlainEquivalent`."""
        raise NoPlainEquivalent("its ids are computed in Python")

    def _settings(self) -> JsonObject:
        """Give the constructor's small arguments, defaults included, which are saved in the configuration."""
        return {name: getattr(self, name) for name in self._schema.setting_names}

    def _files(self) -> dict[str, bytes]:
        """Give the large arguments, which are saved in files of their own, by their keys in the schema."""
        return {}

    # Loading.

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | PathLike[str], *args: Any, **kwargs: Any) -> Self:
        """Open a saved tokenizer, of this release or an earlier one.

        Args:
            pretrained_model_name_or_path: A folder or a Hub name.
            *args: As in transformers.
            **kwargs: Those of transformers, such as `revision`, and settings that replace the saved ones. With
                `check_ids=False` a tokenizer opens even if it gives other ids than when it was saved.

        Returns:
            The tokenizer.

        Raises:
            OSError: There is no such folder or repository, or it holds no saved tokenizer.
            TypeError: A keyword is not a setting of this tokenizer.
            ValueError: The folder is damaged, holds another class or a newer format, or the tokenizer gives other ids
                than when it was saved. The message names the cause.

        Examples:
            >>> from tempfile import TemporaryDirectory
            >>> from hf_tokplug import ByteTokenizer
            >>> with TemporaryDirectory() as saved:
            ...     files = ByteTokenizer().save_pretrained(saved)
            ...     ByteTokenizer.from_pretrained(saved, model_max_length=64).model_max_length
            64
        """
        is_pipeline = kwargs.get("_from_pipeline") is not None  # the stock method does not pass this on
        try:
            return super().from_pretrained(pretrained_model_name_or_path, *args, _is_pipeline=is_pipeline, **kwargs)
        except json.JSONDecodeError as error:  # the other files have checksums
            raise damaged(pretrained_model_name_or_path, f"{CONFIG_FILE} is not valid JSON ({error})") from None

    @classmethod
    def _from_pretrained(
        cls,
        resolved_files: dict[str, str | None],
        source: str,
        *args: Any,
        check_ids: bool = True,
        _is_pipeline: bool = False,
        **kwargs: Any,
    ) -> Self:
        """transformers calls this once it has found or downloaded the files."""
        stock_method = super()._from_pretrained

        def stock_load(files: dict[str, str], /, **arguments: object) -> Any:
            return stock_method(files, source, *args, **arguments)

        return load_saved(cls, stock_load, resolved_files, source, check_ids, _is_pipeline, kwargs)

    @classmethod
    def convert_to_native_format(cls, **kwargs: object) -> dict[str, object]:
        # This is the last step before the constructor. It drops the keys that only transformers' loading reads.
        arguments = cls._list_arguments()
        return {name: value for name, value in kwargs.items() if name in arguments or is_stock_option(name)}

    @classmethod
    def _list_arguments(cls) -> list[str]:
        """List the constructor's keywords, without those that every tokenizer takes."""
        return [*cls._schema.setting_names, *cls._schema.required_files]

    @classmethod
    def _read_saved(cls, settings: JsonObject, files: Mapping[str, bytes]) -> dict[str, object]:
        """Turn what `_settings` and `_files` gave back into the constructor's arguments."""
        return settings | {name: json.loads(content) for name, content in files.items()}


def engine_of(tokenizer: BaseTokenizer) -> Engine:
    """Get the engine behind one of our tokenizers, with the added tokens that it has now."""
    return tokenizer._engine


def recognized_by(tokenizer: BaseTokenizer) -> Recognize:
    """Tell which added tokens one of our tokenizers finds in a text, unless a call says otherwise."""
    return Recognize.for_option(tokenizer.split_special_tokens)


def _insert_token(tokens: dict[int, AddedToken], index: int, token: AddedToken) -> None:
    """Give a token a free id, and keep the highest id last in the dict, where an engine finds it without a search."""
    if index in tokens:
        raise ValueError(f"Cannot add {token.content!r}: its id, {index}, belongs to {tokens[index].content!r}.")
    highest = next(reversed(tokens), index)
    tokens[index] = token
    if highest > index:
        tokens[highest] = tokens.pop(highest)
