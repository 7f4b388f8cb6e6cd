"""Checks of settings and arguments, each with a message that names the fault."""

from collections.abc import Collection, Iterable
from numbers import Integral


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    # A call checks its options here, and the test for `Integral` is slow enough to show in one.
    if type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool)):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    limits = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")


def torch_seed(value: object) -> int:
    return whole_number("seed", value, 0, 2**64 - 1)  # the most that torch takes


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def true_or_false(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return value


def several_texts(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str):
        raise TypeError("Expected several texts, not one string. Put it in a list.")
    return texts
