"""The compiled twin of a Rust tokenizer that its owner may go on editing."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from tokenizers import Tokenizer

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.output import INSERTED, Output
from hf_tokplug.core.ragged import bounds_of, indices_in_rows, lengths_of
from hf_tokplug.engines.subword.compiled.decoder import compile_decoder
from hf_tokplug.engines.subword.compiled.encoder import CompiledEncoder, compile_encoder
from hf_tokplug.engines.subword.compiled.models import ModelCompiler
from hf_tokplug.engines.subword.compiled.native import kernels
from hf_tokplug.engines.subword.compiled.post_processing import PostProcessing, read_post_processing, trim_offsets
from hf_tokplug.engines.subword.tokenizer_json.watcher import Watcher

Built = TypeVar("Built")

_MOST_POST_PROCESSINGS = 256  # NLLB has one for each of its 200 languages


class CompiledPipeline(NamedTuple):
    """All that encoding needs. It stays as it is when the tokenizer is edited, so results can be read later."""

    encoder: CompiledEncoder
    post_processing: PostProcessing
    token_of: Callable[[int], str | None]

    def encode(self, texts: Sequence[str], split_special_tokens: bool, aligned: bool) -> Encoded:
        return self._trim(self.encoder.encode(texts, split_special_tokens, aligned))

    def encode_split_words(self, texts: Sequence[Sequence[str]], split_special_tokens: bool) -> Encoded:
        """Encode each word as a text of its own. Offsets stay within their word."""
        by_word = self.encoder.encode(list(chain.from_iterable(texts)), split_special_tokens, aligned=True)
        word_bounds = bounds_of(list(map(len, texts)))

        def align() -> Alignment:
            return by_word.alignment._replace(words=indices_in_rows(word_bounds).repeat(lengths_of(by_word.bounds)))

        return self._trim(Encoded(by_word.ids, by_word.bounds[word_bounds], align))

    def _trim(self, encoded: Encoded) -> Encoded:
        steps = self.post_processing
        return trim_offsets(encoded, self.token_of, steps.keeps_prefix_space) if steps.trims_offsets else encoded

    def tokenize(self, text: str, split_special_tokens: bool) -> list[str | None]:
        encoded = self.encoder.encode((text,), split_special_tokens, aligned=True)
        tokens = list(map(self.token_of, encoded.ids.tolist()))
        for index, token in encoded.alignment.verbatim.items():
            tokens[index] = token
        return tokens

    def list_tokens(self, pad_token: object, output: Output, row: int) -> list[str | None]:
        verbatim = output.encoded.alignment.verbatim
        columns = (output.row(name, row) for name in ("input_ids", "flat_indexes", "attention_mask"))
        tokens: list[str | None] = []
        for token_id, flat_index, is_attended in zip(*columns, strict=True):
            if flat_index != INSERTED:
                tokens.append(verbatim.get(flat_index) or self.token_of(token_id))
            else:
                tokens.append(self.post_processing.special_tokens[token_id] if is_attended else str(pad_token))
        return tokens


class CompiledBackend:
    """Compiles what is asked for on first use, and again after an edit to a part that it was built from."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._watcher = Watcher(tokenizer)
        self._built: dict[str, tuple[list[object], Any]] = {}
        self._post_processings: dict[object, PostProcessing | None] = {}  # by stamp
        self._pipeline: tuple[int, CompiledPipeline | None] = (-1, None)  # with the watcher's version
        self._decoder: tuple[int, kernels.Decoder | None] = (-1, None)

    def __reduce__(self) -> tuple[object, ...]:
        """Leave the kernels out. They are quick to rebuild, and `datasets` fingerprints a tokenizer by its pickle."""
        return CompiledBackend, (self.tokenizer,)

    def get_pipeline(self) -> CompiledPipeline | None:
        """Return None if Rust has to encode."""
        if self._has_python_attributes():
            return None
        version = self._watcher.version
        if self._pipeline[0] != version:
            self._pipeline = version, self._build_pipeline()
        return self._pipeline[1]

    def get_decoder(self) -> "kernels.Decoder | None":
        """Return None if Rust has to decode."""
        if self._has_python_attributes():
            return None
        version = self._watcher.version
        if self._decoder[0] != version:
            parts = ("model", "added_tokens", "normalizer", "decoder")
            self._decoder = version, self._build("decoder", parts, compile_decoder)
        return self._decoder[1]

    def _has_python_attributes(self) -> bool:
        """Tell whether Python has set attributes on the tokenizer. One may hide a method, as CLIP's `decode` does."""
        return bool(self.tokenizer.__dict__)

    def _build_pipeline(self) -> CompiledPipeline | None:
        post_processing = self._get_post_processing()
        if post_processing is None:
            return None
        models = self._build("models", ["model"], lambda tokenizer: ModelCompiler(tokenizer.model))
        parts = ("model", "added_tokens", "normalizer", "pre_tokenizer")
        encoder = self._build("encoder", parts, lambda tokenizer: compile_encoder(tokenizer, models))
        if encoder is None:
            return None
        return CompiledPipeline(encoder, post_processing, self._build("tokens", parts, _freeze_tokens))

    def _get_post_processing(self) -> PostProcessing | None:
        """Return the post-processing as it is now.

        Earlier ones stay cached, since a translation tokenizer switches to its target's and back in every call.
        """
        stamp = self._watcher.read_stamp("post_processor")
        known = self._post_processings
        if stamp not in known:
            known = dict(list(known.items())[-_MOST_POST_PROCESSINGS:]) | {stamp: read_post_processing(self.tokenizer)}
            self._post_processings = known
        return known[stamp]

    def _build(self, name: str, parts: Sequence[str], build: Callable[[Tokenizer], Built]) -> Built:
        stamps = [self._watcher.read_stamp(part) for part in parts]
        entry = self._built.get(name)
        if entry is None or entry[0] != stamps:
            entry = self._built[name] = stamps, build(self.tokenizer)
        return entry[1]


def _freeze_tokens(tokenizer: Tokenizer) -> Callable[[int], str | None]:
    """Make an `id_to_token` that later edits do not change."""
    added = {
        index: tokenizer.id_to_token(index) if token.normalized else token.content
        for index, token in tokenizer.get_added_tokens_decoder().items()
    }
    of_model = tokenizer.model.id_to_token
    return lambda index: added.get(index) or of_model(index)
