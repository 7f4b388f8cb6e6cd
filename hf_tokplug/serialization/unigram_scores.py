"""Writing a Unigram model's scores so that the `tokenizers` library reads back the very same numbers.

Its JSON reader turns a number's digits into a float and then divides by a power of ten. That rounds twice, so a quarter
of T5's scores come back wrong in their last bit, which decides ties such as that between the splits of "-------".
Nearly every score can be written another way, in up to 20 digits, that survives both roundings.
"""

import json
from decimal import Decimal

from tokenizers import Tokenizer

_PLACEHOLDER = "\0vocab\0"


def to_exact_json(tokenizer: Tokenizer) -> tuple[str, bool]:
    """Give a Unigram tokenizer's tokenizer.json, and whether the library reads all of its scores exactly."""
    description = json.loads(tokenizer.to_str())
    pieces = description["model"]["vocab"]
    literals = {score: _find_literal(score) for score in {score for _, score in pieces}}
    rows = [f"[{json.dumps(piece, ensure_ascii=False)},{literals[score] or score}]" for piece, score in pieces]
    description["model"]["vocab"] = _PLACEHOLDER
    # The model is the last part of the file, so no token that equals the placeholder comes after it.
    before, _, after = json.dumps(description, ensure_ascii=False).rpartition(json.dumps(_PLACEHOLDER))
    return f"{before}[{','.join(rows)}]{after}", all(literals.values())


def _find_literal(score: float) -> str | None:
    """Find a number in JSON that both an exact reader and the library's read as this score."""
    if _read_as_the_library(repr(score)) == score:
        return repr(score)
    for decimals in range(15, 20):
        nearest = Decimal(f"{score:.{decimals}e}")
        # The digits themselves are rounded to a float, so a neighbour of theirs may be the one that fits.
        step = Decimal(f"1e{nearest.adjusted() - 16}")
        for literal in (f"{nearest + offset * step:.{decimals}e}" for offset in (0, 1, -1, 2, -2, 4, -4)):
            if _read_as_the_library(literal) == score == float(literal):
                return literal
    return None


def _read_as_the_library(literal: str) -> float | None:
    mantissa, _, exponent = literal.partition("e")
    whole, _, fraction = mantissa.partition(".")
    if abs(int(whole + fraction)) >= 2**64:
        return None  # it would drop digits
    digits, power = float(whole + fraction), int(exponent or 0) - len(fraction)
    return digits * float(f"1e{power}") if power >= 0 else digits / float(f"1e{-power}")
