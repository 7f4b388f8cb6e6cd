"""The added tokens of a Rust tokenizer, as the kernels look for them."""

from tokenizers import Tokenizer

from hf_tokplug.engines.subword.compiled.models import MAX_ID
from hf_tokplug.engines.subword.compiled.native import Unsupported, kernels
from hf_tokplug.engines.subword.tokenizer_json.variants import list_special_tokens


def compile_added_tokens(tokenizer: Tokenizer, normalized: bool, space_mark: str) -> "list[kernels.AddedToken]":
    """List the tokens that are found in the normalized text, or those that are found before it is normalized.

    `space_mark` is what the normalizer turns spaces into. In the kernels' text it is a space again.
    """
    special = list_special_tokens(tokenizer)
    tokens = {}
    for index, token in tokenizer.get_added_tokens_decoder().items():
        if token.normalized != normalized:
            continue
        pattern = tokenizer.id_to_token(index) if normalized else token.content  # that method gives it normalized
        # The model could give this id too, and the token's string would depend on which of the two had given it.
        if pattern != token.content and tokenizer.model.token_to_id(token.content) is not None:
            raise Unsupported("added tokens")
        if normalized and space_mark:
            if token.lstrip or token.rstrip or token.single_word or " " in pattern:
                raise Unsupported("added tokens")
            pattern = pattern.replace(space_mark, " ")
        if not pattern or pattern in tokens or index > MAX_ID:
            raise Unsupported("added tokens")
        is_special = token.content in special
        tokens[pattern] = kernels.AddedToken(pattern, index, token.single_word, token.lstrip, token.rstrip, is_special)
    return list(tokens.values())
