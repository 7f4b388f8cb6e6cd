"""A plain tokenizer.json, for servers without Python. It is written only where it gives the same ids."""

from typing import Any

from tokenizers import Regex, Tokenizer, pre_tokenizers, processors

from hf_tokplug.batching.template import Template
from hf_tokplug.engines.subwords import rust_pipeline
from hf_tokplug.engines.subwords.longest_match import LongestMatchModel
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.splitting.patterns import chunk_pattern


def to_plain(tokenizer: Any) -> Tokenizer:
    model, pre_tokenizer = tokenizer._model, tokenizer.pre_tokenizer
    if not isinstance(model, RustModel):
        raise _refusal("sentencepiece runs this model, and the `tokenizers` library splits some texts otherwise")
    if isinstance(model, LongestMatchModel):
        raise _refusal("the format has no longest match for BPE")
    if tokenizer.repair_text:
        raise _refusal("ftfy's text repair runs in Python")
    if tokenizer.split_special_tokens:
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
    if tokenizer.special_tokens_pattern is not None:
        plain.post_processor = _post_processor(plain, tokenizer._template(pair=False), tokenizer._template(pair=True))
    return plain


def _post_processor(plain: Tokenizer, *templates: Template) -> Any:
    # A template names each token by a word of our choosing, since a real token may hold a colon or a space.
    single, pair = (
        [
            f"{f'id{part.token_id}' if part.sequence is None else '$' + 'AB'[part.sequence]}:{part.type_id}"
            for part in parts
        ]
        for parts in templates
    )
    ids = sorted({part.token_id for parts in templates for part in parts if part.sequence is None})
    special = [{"id": f"id{index}", "ids": [index], "tokens": [plain.id_to_token(index)]} for index in ids]
    return processors.TemplateProcessing(single, pair, special)


def _refusal(reason: str) -> ValueError:
    return ValueError(f"A plain tokenizer.json would give other ids: {reason}. Use save_pretrained instead.")
