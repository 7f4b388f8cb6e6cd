"""A plain tokenizer.json, for servers without Python. It is written only where it gives the same ids."""

from tokenizers import Regex, Tokenizer, pre_tokenizers, processors

from hf_tokplug.batching.template import Part, Template
from hf_tokplug.engines.subwords import rust_pipeline
from hf_tokplug.engines.subwords.engine import SubwordEngine
from hf_tokplug.engines.subwords.longest_match import LongestMatchModel
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.splitting.patterns import chunk_pattern


def to_plain(
    engine: SubwordEngine, templates: tuple[Template, Template] | None, split_special_tokens: bool
) -> Tokenizer:
    """The engine as a `Tokenizer`. `templates`, for a text and a pair, replace the model's own special tokens."""
    model = engine.model
    pre_tokenizer = engine.pre_tokenizer
    if not isinstance(model, RustModel):
        raise _refusal("sentencepiece runs this model, and the `tokenizers` library splits some texts otherwise")
    if isinstance(model, LongestMatchModel):
        raise _refusal("the format has no longest match for BPE")
    if engine.repairer is not None:
        raise _refusal("ftfy's text repair runs in Python")
    if split_special_tokens:
        raise _refusal("the format does not store split_special_tokens")

    plain = rust_pipeline.load(model.to_bytes())
    if pre_tokenizer is not None:
        if (pattern := chunk_pattern(pre_tokenizer.name)) is None:
            raise _refusal(f"the pre-tokenizer {pre_tokenizer.name} runs in Python")
        if plain.normalizer is not None or rust_pipeline.adds_prefix(plain):
            raise _refusal("the model changes the text before the format could split it, which would move boundaries")
        inside_mark = pre_tokenizers.Split(Regex("{}(?={})".format(*rust_pipeline.BOUNDARY)), "merged_with_previous")
        own = [] if plain.pre_tokenizer is None else [plain.pre_tokenizer]
        plain.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Split(Regex(pattern), "isolated"), inside_mark, *own]
        )
    if templates is not None:
        plain.post_processor = _post_processor(plain, *templates)
    return plain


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
