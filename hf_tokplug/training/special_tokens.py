"""The special tokens that a trained vocabulary starts with."""

from collections.abc import Mapping, Sequence

from tokenizers import AddedToken

from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.training.options import TrainingOptions

_DISTINCT_ROLES = ("pad_token", "unk_token", "cls_token", "sep_token", "mask_token")


def number_special_tokens(
    named: Mapping[str, str], extra: Sequence[str], options: TrainingOptions, mask_takes_space: bool
) -> dict[int, AddedToken]:
    """Give ids to the tokens that have a role, such as "pad_token", and then to the extra ones.

    Raises:
        ValueError: If one of them could not be told from another token.
    """
    contents = [*named.values(), *extra]
    if isinstance(extra, str) or not all(isinstance(content, str) and content for content in contents):
        raise ValueError("Each special token must be a string that is not empty, and extra_special_tokens a list.")
    if len({named[role] for role in _DISTINCT_ROLES}) < len(_DISTINCT_ROLES):
        raise ValueError("The padding, unknown, cls, sep and mask tokens must all differ.")

    tokens = []
    for content in dict.fromkeys(contents):
        if options.algorithm == "byte-bpe" and len(content) == 1:
            raise ValueError(f"In byte-bpe a special token needs two characters or more, and {content!r} has one.")
        if options.byte_fallback and content in BYTE_PIECES:
            raise ValueError(f"With byte_fallback, {content!r} stands for a byte and cannot be a special token.")
        takes_space = mask_takes_space and content == named["mask_token"]
        tokens.append(AddedToken(content, special=True, normalized=False, lstrip=takes_space))
    return dict(enumerate(tokens))
