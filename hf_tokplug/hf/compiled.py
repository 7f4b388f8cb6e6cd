"""`compile_tokenizer`: a stock tokenizer of its own class, with our kernels under that class's Python."""

import copy
from functools import cache, partial, wraps
from os import PathLike
from typing import Any, ClassVar

from transformers.tokenization_utils_base import BatchEncoding, PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import TokenizersBackend

from hf_tokplug.batching.inputs import Given, read_inputs
from hf_tokplug.engines.subword.compiled.backend import CompiledBackend, CompiledPipeline
from hf_tokplug.engines.subword.tokenizer_json.variants import copy_exactly
from hf_tokplug.hf.call import Content, Options, is_one_plain_text, lay_out, lay_out_one
from hf_tokplug.hf.packed_vocabulary import pack_vocabulary
from hf_tokplug.hf.pretrained import open_pretrained

_NO_OPTIONS: Options = {}


def compile_tokenizer(source: str | PathLike[str] | PreTrainedTokenizerBase, **options: Any) -> PreTrainedTokenizerBase:
    """Make a tokenizer of transformers many times as fast, with the same results.

    Args:
        source: A Hub name, a folder, or a loaded tokenizer, which is left as it was.
        **options: For a name or a folder, the keywords of `AutoTokenizer.from_pretrained`. To run a repository's own
            code, load the tokenizer yourself and pass that.

    Returns:
        An instance of the source's own class. It gives the source's ids, offsets, word ids and decoded text, and it
        saves a stock folder. Its `is_compiled` is False if the source's own code still does the work, because no
        kernel covers one of its steps.

    Raises:
        FileNotFoundError: The source is a path to nothing.
        TypeError: The source is of no such kind, or a loaded one comes with options.
        ValueError: The source cannot be opened.

    Examples:
        Any Hub name will do as the source, such as "openai-community/gpt2". This one needs no download:

        >>> from transformers import BertTokenizer
        >>> source = BertTokenizer(vocab={"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "fast": 3, "##er": 4})
        >>> tokenizer = compile_tokenizer(source)
        >>> tokenizer.is_compiled, isinstance(tokenizer, BertTokenizer), tokenizer("Faster")["input_ids"]
        (True, True, [1, 3, 4, 2])
    """
    if isinstance(source, str | PathLike):
        if options.pop("trust_remote_code", False):
            raise TypeError("To run a repository's own code, load its tokenizer with AutoTokenizer and compile that.")
        return _compile_in_place(open_pretrained(source, **options))
    if not isinstance(source, PreTrainedTokenizerBase):
        raise TypeError(f"Cannot compile {source!r:.60}: give a Hub name, a folder or a tokenizer of transformers.")
    if options:
        raise TypeError(f"{min(options)} needs a Hub name or a folder. Or set it on the tokenizer, and compile that.")
    return _compile_in_place(_copy(source))


def _copy(source: PreTrainedTokenizerBase, memo: dict[int, object] | None = None) -> PreTrainedTokenizerBase:
    if not isinstance(source, TokenizersBackend):
        return copy.deepcopy(source)
    # Not through the class's `__getstate__`, which may edit the source: RoFormer's takes its pre-tokenizer away.
    twin = object.__new__(type(source))
    memo = {} if memo is None else memo
    memo |= {id(source): twin, id(source._tokenizer): copy_exactly(source._tokenizer)}
    vars(twin).update(copy.deepcopy(vars(source), memo))
    if "decode" in vars(source._tokenizer) and hasattr(twin, "_wrap_decode_method_backend_tokenizer"):
        twin._wrap_decode_method_backend_tokenizer()  # CLIP's own decoding
    if lost := vars(source._tokenizer).keys() - vars(twin._tokenizer).keys():
        raise ValueError(f"backend_tokenizer.{min(lost)} was set from Python, and a copy would lack it. Set it later.")
    added_ids = source._tokenizer.get_added_tokens_decoder()
    if any(source._tokenizer.id_to_token(index) != twin._tokenizer.id_to_token(index) for index in added_ids):
        raise ValueError("The normalizer changed after tokens were added, so a copy would match them differently.")
    return twin


def _compile_in_place(tokenizer: PreTrainedTokenizerBase) -> PreTrainedTokenizerBase:
    if isinstance(tokenizer, TokenizersBackend):
        if not isinstance(tokenizer, CompiledTokenizer):
            source_class: type = type(tokenizer)
            tokenizer.__class__ = _derive_class(source_class)
        pack_vocabulary(tokenizer)
        tokenizer._get_backend().get_pipeline()  # now, so that forked workers share it
    elif not hasattr(tokenizer, "is_compiled"):
        tokenizer.is_compiled = False
    return tokenizer


@cache
def _derive_class(source_class: type) -> type:
    """Put `CompiledTokenizer` between the source's class and transformers' base class.

    What the source's class does in Python then still happens, and its calls to `super()` reach the kernels. The new
    class has the source's name and module, because `save_pretrained` writes those down.
    """
    bases = (CompiledTokenizer,) if source_class is TokenizersBackend else (source_class, CompiledTokenizer)
    names = {"__module__": source_class.__module__, "__doc__": source_class.__doc__, "_source_class": source_class}
    return type(source_class.__name__, bases, names)


def _make_empty(source_class: type) -> object:
    """Pickles name this function, so it has to keep its name and place."""
    return object.__new__(_derive_class(source_class))


class CompiledTokenizer(TokenizersBackend):
    """Encodes and decodes with the kernels. A call that they cannot take goes to the stock method, errors included."""

    _source_class: ClassVar[type]
    # Whether no subclass overrides a step of the stock `_encode_plus`, which the kernels take the place of.
    _can_use_kernels: ClassVar[bool]
    # Whether no subclass has a say between the public method and the kernels, so that steps can be skipped.
    _calls_directly: ClassVar[bool]
    _decodes_directly: ClassVar[bool]
    _compiled_backend: CompiledBackend | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)

        def are_ours(*names: str) -> bool:
            return all(getattr(cls, name) is getattr(CompiledTokenizer, name) for name in names)

        cls._can_use_kernels = are_ours("_convert_encoding", "set_truncation_and_padding")
        cls._calls_directly = are_ours("_encode_plus", "_get_padding_truncation_strategies", "_switch_to_input_mode")
        cls._decodes_directly = are_ours("decode", "_decode")

    @classmethod
    def convert_to_native_format(cls, *args: Any, **kwargs: Any) -> Any:
        """The stock method reads a folder differently for a class without a constructor of its own, as ours is."""
        if cls is not _derive_class(cls._source_class):
            return super().convert_to_native_format(*args, **kwargs)
        return TokenizersBackend.convert_to_native_format.__func__(cls._source_class, *args, **kwargs)

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        """The derived class cannot be found by its name, which is that of the source's class."""
        state = self.__getstate__()
        if type(self) is _derive_class(self._source_class):
            return _make_empty, (self._source_class,), state
        return object.__new__, (type(self),), state

    def __deepcopy__(self, memo: dict[int, object]) -> PreTrainedTokenizerBase:
        return _copy(self, memo)

    @property
    def is_compiled(self) -> bool:
        """Whether the kernels do the encoding, with the tokenizer as it is now."""
        return self._get_pipeline() is not None

    def _get_pipeline(self) -> CompiledPipeline | None:
        return self._get_backend().get_pipeline() if self._can_use_kernels else None

    def _get_pipeline_for_short_cut(self) -> CompiledPipeline | None:
        """Return None if the class, or a patch on this instance, has to see the call on its way to the kernels."""
        return self._get_pipeline() if self._calls_directly and "_encode_plus" not in self.__dict__ else None

    def _get_backend(self) -> CompiledBackend:
        backend = self._compiled_backend
        if backend is None or backend.tokenizer is not self._tokenizer:
            backend = self._compiled_backend = CompiledBackend(self._tokenizer)
        return backend

    # Encoding.

    @wraps(TokenizersBackend.__call__)
    def __call__(self, text: Given = None, *args: Any, **kwargs: Any) -> BatchEncoding:
        if type(text) is str and not args and not kwargs and (pipeline := self._get_pipeline_for_short_cut()):
            try:
                return self._encode_one(pipeline, text, _NO_OPTIONS)
            except ValueError:
                pass  # such as for a lone surrogate, for which the stock method has its own error
        return super().__call__(text, *args, **kwargs)

    @wraps(TokenizersBackend.tokenize)
    def tokenize(self, text: Given, *args: Any, **kwargs: Any) -> Any:
        if type(text) is str and not args and not kwargs and (pipeline := self._get_pipeline_for_short_cut()):
            try:
                return pipeline.tokenize(text, self.split_special_tokens)
            except ValueError:
                pass
        return super().tokenize(text, *args, **kwargs)

    def _switch_to_input_mode(self) -> None:
        """The stock call looks for this method, and not finding it takes as long as encoding a sentence."""

    def _encode_plus(self, text: Given, text_pair: Given = None, *args: Any, **options: Any) -> BatchEncoding:
        pipeline = self._get_pipeline()
        if pipeline is not None and not args and not options.get("sanitize_control_tokens"):
            try:
                if is_one_plain_text(text, text_pair, options):
                    return self._encode_one(pipeline, text, options)
                if isinstance(text, str) or (isinstance(text, list | tuple) and text):
                    return self._encode_several(pipeline, text, text_pair, options)
            except (TypeError, ValueError):
                pass  # the input is bad or odd, and the stock method knows what the source makes of it
        return super()._encode_plus(text, text_pair, *args, **options)

    def _encode_one(self, pipeline: CompiledPipeline, text: str, options: Options) -> BatchEncoding:
        split_special_tokens = self._splits_special_tokens(options)
        ids = pipeline.encoder.encode_one(text, split_special_tokens)
        encode = partial(pipeline.encode, (text,), split_special_tokens, True)
        return lay_out_one(self, ids, self._make_content(pipeline, encode, options), options)

    def _encode_several(
        self, pipeline: CompiledPipeline, text: Given, text_pair: Given, options: Options
    ) -> BatchEncoding:
        split_special_tokens = self._splits_special_tokens(options)
        is_split = bool(options.get("is_split_into_words"))
        inputs = read_inputs(text, text_pair, is_split)
        if is_split:
            encode = partial(pipeline.encode_split_words, list(map(tuple, inputs.texts)), split_special_tokens)
        else:
            aligned = bool(options.get("return_offsets_mapping"))
            encode = partial(pipeline.encode, inputs.texts, split_special_tokens, aligned)
        return lay_out(self, self._make_content(pipeline, encode, options), inputs, options)

    def _splits_special_tokens(self, options: Options) -> bool:
        option = options.get("split_special_tokens")
        return self.split_special_tokens if option is None else option

    def _make_content(self, pipeline: CompiledPipeline, encode: Any, options: Options) -> Content:
        steps = pipeline.post_processing
        templates = steps.with_special if options.get("add_special_tokens", True) else steps.without_special
        return Content(encode, templates, partial(pipeline.list_tokens, self._special_tokens_map["pad_token"]))

    # Decoding. The stock methods check the type of every id in Python, which takes longer than the kernel's work.

    @wraps(TokenizersBackend.decode)
    def decode(self, token_ids: Given, skip_special_tokens: bool = False, **kwargs: Any) -> Any:
        if type(self)._decode is CompiledTokenizer._decode:
            ids = _as_lists(token_ids)
            if type(ids) is list and ids and type(ids[0]) is list:
                texts = [self._decode_by_kernel(row, skip_special_tokens, kwargs) for row in ids]
                if None not in texts:
                    return texts
            elif (text := self._decode_by_kernel(ids, skip_special_tokens, kwargs)) is not None:
                return text
        return super().decode(token_ids, skip_special_tokens, **kwargs)

    @wraps(TokenizersBackend.batch_decode)
    def batch_decode(
        self,
        sequences: Given,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: Any,
    ) -> list[str]:
        kwargs["clean_up_tokenization_spaces"] = clean_up_tokenization_spaces
        if self._decodes_directly:
            rows = _as_lists(sequences)
            if type(rows) is list and rows and type(rows[0]) is list:
                return self.decode(rows, skip_special_tokens, **kwargs)
        return super().batch_decode(sequences, skip_special_tokens, **kwargs)

    def _decode(
        self,
        token_ids: Given,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: Any,
    ) -> str:
        kwargs["clean_up_tokenization_spaces"] = clean_up_tokenization_spaces
        text = self._decode_by_kernel(token_ids, skip_special_tokens, kwargs)
        return super()._decode(token_ids, skip_special_tokens, **kwargs) if text is None else text

    def _decode_by_kernel(self, ids: Given, skip_special_tokens: bool, options: Options) -> str | None:
        """Return None where the stock method has to decide: for odd ids, and on cleaning up spaces."""
        cleans_up = options.get("clean_up_tokenization_spaces")
        if self.clean_up_tokenization_spaces if cleans_up is None else cleans_up:
            return None
        decoder = self._get_backend().get_decoder()
        return None if decoder is None else decoder.decode([ids] if type(ids) is int else ids, skip_special_tokens)


def _as_lists(ids: Given) -> Given:
    """Turn an array or a tensor into lists, and leave anything else as it is."""
    return ids.tolist() if hasattr(type(ids), "tolist") else ids
