"""A plain tokenizer.json, for servers without Python. It is written only where it gives the same ids."""

import unicodedata
from collections.abc import Iterable, Iterator

from tokenizers import Regex, Tokenizer, pre_tokenizers, processors

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.template import Part, Template
from hf_tokplug.core.ragged import unflatten
from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.marks import BOUNDARY
from hf_tokplug.engines.subword.rust.longest_match import LongestMatchModel
from hf_tokplug.engines.subword.sampling import sampling_setting
from hf_tokplug.engines.subword.sentencepiece import charsmap
from hf_tokplug.engines.subword.sentencepiece.conversion import to_rust
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.engines.subword.tokenizer_json import variants
from hf_tokplug.engines.subword.tokenizer_json.parts import load, steps_of
from hf_tokplug.pretokenizers.patterns import chunk_pattern
from hf_tokplug.serialization import canary

_SPACINGS = ("", " ", " a", "a ", "  a  b   c    d  ", "\na\r\n\n b\t", "\x1b\x1ba \x1b b", "a\u00a0\u3000b ▁c▁d")
_RULES_A_TEXT = 64


def to_plain(
    engine: SubwordEngine, templates: tuple[Template, Template] | None, split_special_tokens: bool
) -> Tokenizer:
    """The engine as a `Tokenizer` that does not sample.

    `templates`, for a text and a pair, replace the model's own special tokens.
    """
    model = engine.model
    if isinstance(model, LongestMatchModel):
        raise _refusal("the format has no longest match for BPE")
    if engine.repairer is not None:
        raise _refusal("ftfy's text repair runs in Python")
    if engine.corrector is not None:
        raise _refusal("typos are mended in Python")
    if split_special_tokens:
        raise _refusal("the format does not store split_special_tokens")
    if sampling_setting(model, "sampling_alpha"):
        raise ValueError("A plain tokenizer.json cannot store sampling_alpha. Export tokenizer.without_sampling().")

    is_converted = isinstance(model, SentencePieceModel)
    plain = to_rust(model) if isinstance(model, SentencePieceModel) else load(model.to_bytes())
    if engine.pre_tokenizer is not None:
        _cut_first(plain, engine.pre_tokenizer.name, cuts_marks=not is_converted)
    if templates is not None:
        plain.post_processor = _post_processor(plain, *templates)
    if isinstance(model, SentencePieceModel):
        check_same_ids(engine, plain, _hard_texts(model))
    return plain


def check_same_ids(engine: SubwordEngine, plain: Tokenizer, texts: Iterable[str]) -> None:
    """Raise a ValueError that shows the first text to which the two give different ids."""
    engine = engine.without_sampling()
    for batch in batches_of(texts):
        encoded = engine.encode(batch, Recognize.ALL)
        ours = unflatten(encoded.ids.tolist(), encoded.bounds)
        theirs = plain.encode_batch_fast(batch.texts, add_special_tokens=False)
        for text, ids, row in zip(batch.texts, ours, theirs, strict=True):
            if ids != row.ids:
                raise _refusal(f"the `tokenizers` library splits {text!r:.200} otherwise")


def _cut_first(plain: Tokenizer, pre_tokenizer: str, cuts_marks: bool) -> None:
    """Put our pre-tokenizer, as a pattern, before the model's own."""
    pattern = chunk_pattern(pre_tokenizer)
    if pattern is None:
        raise _refusal(f"the pre-tokenizer {pre_tokenizer} runs in Python")
    if steps_of(plain, "normalizer") or variants.adds_prefix(plain):
        raise _refusal("the model changes the text before the format could split it, which would move boundaries")
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated")]
    if cuts_marks:  # as a Rust model of ours does where a text spells a boundary mark
        first_half = Regex("{}(?={})".format(*BOUNDARY))
        steps.append(pre_tokenizers.Split(first_half, "merged_with_previous"))
    if plain.pre_tokenizer is not None:
        steps.append(plain.pre_tokenizer)
    plain.pre_tokenizer = pre_tokenizers.Sequence(steps)


def _hard_texts(model: SentencePieceModel) -> Iterator[str]:
    """Texts that try each piece, added token and normalization rule of a model, in several scripts and spacings."""
    yield from canary.TEXTS
    yield from (unicodedata.normalize("NFD", text) for text in canary.TEXTS)
    yield from _SPACINGS
    for token in model.added_tokens.values():
        yield from (pattern.replace("@", token.content) for pattern in ("@a @ b@  @\n", " @@ a @"))
    yield from (piece.replace("▁", " ") for piece in model.vocabulary())
    if model.to_proto().normalizer_spec.precompiled_charsmap:
        sources = list(charsmap.read_rules(model.to_bytes()))
        for start in range(0, len(sources), _RULES_A_TEXT):
            yield " ".join(sources[start : start + _RULES_A_TEXT])


def _post_processor(plain: Tokenizer, single: Template, pair: Template) -> processors.PostProcessor:
    ids = sorted({part.token_id for part in single + pair if part.sequence is None})
    special = [{"id": f"id{index}", "ids": [index], "tokens": [plain.id_to_token(index)]} for index in ids]
    return processors.TemplateProcessing(list(map(_name_of, single)), list(map(_name_of, pair)), special)


def _name_of(part: Part) -> str:
    """A token goes by a word of our choosing, since a real token may hold a colon or a space."""
    name = f"id{part.token_id}" if part.sequence is None else ["$A", "$B"][part.sequence]
    return f"{name}:{part.type_id}"


def _refusal(reason: str) -> ValueError:
    return ValueError(f"A plain tokenizer.json would give other ids: {reason}. Use save_pretrained instead.")
