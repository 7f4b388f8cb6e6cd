"""What an audit reports."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Severity: TypeAlias = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """One trap in a tokenizer.

    Attributes:
        code: The kind of trap, such as "double-bos".
        severity: An "error" gives wrong results in ordinary use, and a "warning" does so in some uses. A "note" is
            worth knowing, and may well be intended.
        message: What is wrong.
        example: An input that shows it, with what the audit got when it ran that input.
        remedy: What to do about it.
        tokens: All the tokens that it concerns, as the vocabulary writes them, if it is about particular ones.
    """

    code: str
    severity: Severity
    message: str
    example: str
    remedy: str
    tokens: tuple[str, ...] = ()


def name_some(tokens: list[str], most: int = 5) -> str:
    """Quote the first few tokens, and count the rest.

    >>> name_some(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    named = ", ".join(map(repr, tokens[:most]))
    return named if len(tokens) <= most else f"{named} and {len(tokens) - most:,} more"
