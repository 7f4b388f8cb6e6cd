"""The base of the tokenizers whose engine brings no special tokens along, so that they get ours."""

from collections.abc import Mapping
from typing import Any

from tokenizers import AddedToken

from hf_tokplug.batching.added_tokens import as_added_token
from hf_tokplug.engines.base import Engine
from hf_tokplug.hf.base import BaseTokenizer

# In the order of their ids.
DEFAULT_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
    "bos_token": "[CLS]",
    "eos_token": "[SEP]",
}
_MOST_TO_LIST = 2**24


class OwnTokensTokenizer(BaseTokenizer):
    """Numbers the default special tokens, and keeps each token that has a role among the added ones."""

    def __init__(self, engine: Engine, default_tokens: Mapping[str, str | AddedToken], /, **kwargs: Any) -> None:
        kwargs = {**default_tokens, "special_tokens_pattern": "cls_sep"} | kwargs
        if "added_tokens_decoder" not in kwargs:
            # transformers would number them in its own order, in which padding is not the first.
            tokens: dict[int, AddedToken] = {}
            for given in filter(None, map(kwargs.get, default_tokens)):
                token = as_added_token(given, special=True)
                if all(token.content != other.content for other in tokens.values()):
                    tokens[engine.id_for_new_token(token.content, tokens)] = token
            kwargs["added_tokens_decoder"] = tokens
        super().__init__(engine, **kwargs)

    def __setattr__(self, name: str, value: object) -> None:
        """A token that is given a role is added too. Otherwise `pad_token = "<pad>"` would pad with plain text."""
        super().__setattr__(name, value)
        if name in self.SPECIAL_TOKENS_ATTRIBUTES and value is not None:
            index = self._added_tokens_encoder.get(str(value))
            if index is None or not self._added_tokens_decoder[index].special:
                self.add_tokens([value], special_tokens=True)

    def add_special_tokens(self, *args: Any, **kwargs: Any) -> int:
        # The stock method would not count a token that is added as it gets its role.
        before = len(self._added_tokens_decoder)
        super().add_special_tokens(*args, **kwargs)
        return len(self._added_tokens_decoder) - before

    def get_vocab(self) -> dict[str, int]:
        """List the vocabulary. The dict is built anew on each call, and nothing in this package needs it.

        Returns:
            The id of each token string, added tokens included.

        Raises:
            ValueError: There are more than 2**24 tokens.
        """
        if len(self) > _MOST_TO_LIST:
            raise ValueError(f"Cannot list a vocabulary of {len(self):,} tokens: the limit is {_MOST_TO_LIST:,}.")
        ids = list(range(len(self)))
        return dict(zip(self.convert_ids_to_tokens(ids), ids, strict=True))
