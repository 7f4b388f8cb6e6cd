"""A plain tokenizer.json, for servers without Python. It is written only where it gives the same ids."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.template import Part, Template, Templates
from hf_tokplug.core.ragged import unflatten
from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.marks import BOUNDARY
from hf_tokplug.engines.subword.rust.longest_match import LongestMatchModel
from hf_tokplug.engines.subword.sampling import read_sampling_setting
from hf_tokplug.engines.subword.sentencepiece import charsmap
from hf_tokplug.engines.subword.sentencepiece.conversion import to_rust
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.engines.subword.tokenizer_json import variants
from hf_tokplug.engines.subword.tokenizer_json.parts import list_steps, load
from hf_tokplug.pretokenizers.patterns import chunk_pattern
from hf_tokplug.serialization import canary
from hf_tokplug.serialization.unigram_scores import to_exact_json

_SPACINGS = ("", " ", " a", "a ", "  a  b   c    d  ", "\na\r\n\n b\t", "\x1b\x1ba \x1b b", "a\u00a0\u3000b ▁c▁d")
_RULES_PER_TEXT = 64
_ACCEPTING = "Use save_pretrained, or accept that with allow_rare_differences=True (--allow-rare-differences)."


class NoPlainEquivalent(ValueError):
    """No plain tokenizer.json gives a tokenizer's ids."""

    def __init__(self, reason: str, remedy: str = "Use save_pretrained instead.") -> None:
        super().__init__(f"A plain tokenizer.json would give other ids: {reason}. {remedy}")
        self.reason = reason


@dataclass(frozen=True)
class Plain:
    """A tokenizer.json, and the same tokenizer without sampling, for checks."""

    text: str
    tokenizer: Tokenizer


def to_plain(
    engine: SubwordEngine,
    templates: Templates | None,
    split_special_tokens: bool,
    allow_rare_differences: bool,
) -> Plain:
    """Convert an engine, or raise `NoPlainEquivalent`.

    `templates`, for a text and a pair, replace the model's own special tokens.
    """
    _refuse_unsupported_steps(engine, split_special_tokens)
    pattern = None if engine.pre_tokenizer is None else chunk_pattern(engine.pre_tokenizer.name)
    if engine.pre_tokenizer is not None and pattern is None:
        raise NoPlainEquivalent(f"the pre-tokenizer {engine.pre_tokenizer.name} runs in Python")

    model = engine.model
    if isinstance(model, SentencePieceModel):
        _check_convertible(model, allow_rare_differences)
        plain = to_rust(model)
    else:
        plain = load(model.to_bytes())
    if pattern is not None:
        _prepend_split(plain, pattern, cuts_marks=not isinstance(model, SentencePieceModel))
    if templates is not None:
        plain.post_processor = _build_post_processor(plain, *templates)
    if isinstance(model, SentencePieceModel):
        check_same_ids(engine, plain, _list_hard_texts(model))
    return Plain(_serialize(plain, read_sampling_setting(model, "dropout"), allow_rare_differences), plain)


def _refuse_unsupported_steps(engine: SubwordEngine, split_special_tokens: bool) -> None:
    if isinstance(engine.model, LongestMatchModel):
        raise NoPlainEquivalent("the format has no longest match for BPE")
    if engine.repairer is not None:
        raise NoPlainEquivalent("ftfy's text repair runs in Python")
    if engine.corrector is not None:
        raise NoPlainEquivalent("spelling is corrected in Python")
    if split_special_tokens:
        raise NoPlainEquivalent("the format does not store split_special_tokens")
    if read_sampling_setting(engine.model, "sampling_alpha"):
        raise NoPlainEquivalent("the format cannot store sampling_alpha", "Export tokenizer.without_sampling().")


def check_same_ids(engine: SubwordEngine, plain: Tokenizer, texts: Iterable[str]) -> None:
    """Raise `NoPlainEquivalent` with the first text to which the two give different ids."""
    engine = engine.without_sampling()
    for batch in batches_of(texts):
        encoded = engine.encode(batch, Recognize.ALL)
        ours = unflatten(encoded.ids.tolist(), encoded.bounds)
        theirs = plain.encode_batch_fast(batch.texts, add_special_tokens=False)
        for text, ids, row in zip(batch.texts, ours, theirs, strict=True):
            if ids != row.ids:
                raise NoPlainEquivalent(f"the `tokenizers` library splits {text!r:.200} otherwise")


def _check_convertible(model: SentencePieceModel, allow_rare_differences: bool) -> None:
    """Refuse the SentencePiece models that differ from their conversion on texts which no list could cover."""
    if model.algorithm == "word":
        raise NoPlainEquivalent("the `tokenizers` library has nothing like a SentencePiece model of whole words")
    if allow_rare_differences:
        return
    if model.algorithm == "Unigram":
        reason = 'the `tokenizers` library breaks ties, such as in "-------", otherwise than sentencepiece does'
        raise NoPlainEquivalent(reason, _ACCEPTING)
    if model.to_proto().normalizer_spec.precompiled_charsmap:
        reason = 'the `tokenizers` library finds special tokens after normalizing, so it reads "＜/s＞" as "</s>"'
        raise NoPlainEquivalent(reason, _ACCEPTING)


def _serialize(plain: Tokenizer, dropout: float | None, allow_rare_differences: bool) -> str:
    if isinstance(plain.model, models.Unigram):
        text, is_exact = to_exact_json(plain)
        if not is_exact and not allow_rare_differences:
            raise NoPlainEquivalent("the `tokenizers` library would round a score, which can decide a tie", _ACCEPTING)
        return text
    if dropout is None:
        return plain.to_str()
    plain.model.dropout = dropout
    text = plain.to_str()
    plain.model.dropout = None
    return text


def _prepend_split(plain: Tokenizer, pattern: str, cuts_marks: bool) -> None:
    """Put our pre-tokenizer, as a pattern, before the model's own."""
    if list_steps(plain, "normalizer") or variants.adds_prefix(plain):
        raise NoPlainEquivalent("the model changes the text before the format could split it")
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated")]
    if cuts_marks:
        # We pass word boundaries to a Rust model as a pair of marker characters. A text that itself holds that pair is
        # cut between the two, and the file has to cut it there as well.
        first_half = Regex("{}(?={})".format(*BOUNDARY))
        steps.append(pre_tokenizers.Split(first_half, "merged_with_previous"))
    if plain.pre_tokenizer is not None:
        steps.append(plain.pre_tokenizer)
    plain.pre_tokenizer = pre_tokenizers.Sequence(steps)


def _list_hard_texts(model: SentencePieceModel) -> Iterator[str]:
    """List texts that try each piece, added token and normalization rule of a model, in many scripts and spacings."""
    yield from canary.TEXTS
    yield from (unicodedata.normalize("NFD", text) for text in canary.TEXTS)
    yield from _SPACINGS
    for token in model.added_tokens.values():
        yield from (pattern.replace("@", token.content) for pattern in ("@a @ b@  @\n", " @@ a @"))
    yield from (piece.replace("▁", " ") for piece in model.vocabulary())
    if model.to_proto().normalizer_spec.precompiled_charsmap:
        sources = list(charsmap.read_rules(model.to_bytes()))
        for start in range(0, len(sources), _RULES_PER_TEXT):
            yield " ".join(sources[start : start + _RULES_PER_TEXT])


def _build_post_processor(plain: Tokenizer, single: Template, pair: Template) -> processors.PostProcessor:
    ids = sorted({part.token_id for part in single + pair if part.sequence is None})
    special = [{"id": f"id{index}", "ids": [index], "tokens": [plain.id_to_token(index)]} for index in ids]
    return processors.TemplateProcessing(list(map(_name_part, single)), list(map(_name_part, pair)), special)


def _name_part(part: Part) -> str:
    """Name a part of a template. A token gets a name of our choosing, since its own may hold a colon or a space."""
    name = f"id{part.token_id}" if part.sequence is None else ["$A", "$B"][part.sequence]
    return f"{name}:{part.type_id}"
