"""From texts to the ids, offsets and word ids that a Rust tokenizer would give, before its post-processor."""

from collections.abc import Sequence
from functools import partial

from tokenizers import Tokenizer

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.engines.subword.compiled.added_tokens import compile_added_tokens
from hf_tokplug.engines.subword.compiled.character_classes import load_character_classes
from hf_tokplug.engines.subword.compiled.cuts import choose_cuts
from hf_tokplug.engines.subword.compiled.models import ModelCompiler
from hf_tokplug.engines.subword.compiled.native import HAS_KERNELS, Unsupported, kernels
from hf_tokplug.engines.subword.compiled.normalization import compile_normalization
from hf_tokplug.engines.subword.compiled.pre_tokenization import read_pre_tokenization
from hf_tokplug.engines.subword.compiled.threads import count_threads
from hf_tokplug.engines.subword.tokenizer_json.parts import CustomPart, list_steps


class CompiledEncoder:
    """It keeps no link to the tokenizer that it was made from, and threads can share it."""

    def __init__(self, kernel: "kernels.Kernel") -> None:
        self._kernel = kernel
        self.encode_one = kernel.encode_one  # from a text and `split_special_tokens` to a list of ids

    def encode(self, texts: Sequence[str], split_special_tokens: bool, aligned: bool) -> Encoded:
        """Offsets that were not asked for at once cost a second pass, if they are read after all."""
        run = partial(self._run, tuple(texts), split_special_tokens)
        encoded = run(aligned)
        return encoded if aligned else Encoded(encoded.ids, encoded.bounds, lambda: run(True).alignment)

    def _run(self, texts: tuple[str, ...], split_special_tokens: bool, aligned: bool) -> Encoded:
        threads = count_threads() if len(texts) > 1 else 1
        values, bounds, verbatim = self._kernel.encode(texts, aligned, split_special_tokens, threads)
        return Encoded(values[0], bounds, lambda: Alignment(values[1], values[2], values[3], verbatim))

    @property
    def cache_bytes(self) -> int:
        return self._kernel.cache_bytes


def compile_encoder(
    tokenizer: Tokenizer, models: ModelCompiler, *, boundary: str = "", corrects_offsets: bool = False
) -> CompiledEncoder | None:
    """Compile a tokenizer's encoding, or return None if Rust has to run it.

    Args:
        tokenizer: The tokenizer. Its padding, truncation and post-processor play no part.
        models: The compiler of its model.
        boundary: A string that ends a word wherever it stands, as it does under `split_at_boundaries`.
        corrects_offsets: Whether to give the offsets of `correct_offsets`.
    """
    if not HAS_KERNELS:
        return None
    try:
        normalization = compile_normalization(list_steps(tokenizer, "normalizer"), corrects_offsets)
        splitting = read_pre_tokenization(list_steps(tokenizer, "pre_tokenizer"), normalization)
        raw_tokens = compile_added_tokens(tokenizer, normalized=False, space_mark=normalization.space_mark)
        normalized_tokens = compile_added_tokens(tokenizer, normalized=True, space_mark=normalization.space_mark)
        model = models.compile(splitting.is_byte_level, splitting.space_mark)
    except (Unsupported, CustomPart):
        return None

    cuts = choose_cuts(splitting, model.cuts)
    pre_tokenization = kernels.PreTokenization(
        pattern=kernels.Pattern.__members__[splitting.pattern],
        prefix_space=kernels.PrefixSpace.__members__[splitting.prefix_space],
        space_mark=splitting.space_mark,
        splits_at_mark=splitting.splits_at_mark,
        boundary=boundary,
        cuts=cuts.between.tobytes(),
        no_cut_after=cuts.never_after,
    )
    kernel = kernels.Kernel(
        classes=load_character_classes(),
        raw_tokens=raw_tokens,
        normalization=normalization.kernel,
        normalized_tokens=normalized_tokens,
        pre_tokenization=pre_tokenization,
        model=model.kernel,
        verbatim_id=kernels.NO_ID if model.verbatim_id is None else model.verbatim_id,
        likely_chunks=model.likely_chunks,
    )
    return CompiledEncoder(kernel)
