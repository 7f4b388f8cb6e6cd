"""The two settings that make a model sample among the ways to split a text."""

import math
from numbers import Real

from hf_tokplug.engines.subword.model import SubwordModel

_ALGORITHM_OF = {"dropout": "BPE", "sampling_alpha": "Unigram"}


def read_sampling_setting(model: SubwordModel, name: str) -> float | None:
    """Return the model's "dropout" or "sampling_alpha", or None if it does not sample in that way."""
    is_in_use = model.sampling and model.algorithm == _ALGORITHM_OF[name]
    return model.sampling if is_in_use else None


def with_sampling_setting(model: SubwordModel, name: str, value: float | None) -> SubwordModel:
    """Return the model with this "dropout" or "sampling_alpha". None and 0 switch that setting off."""
    amount = check_sampling_setting(model.algorithm, name, value)
    if not amount and read_sampling_setting(model, name) is None:
        return model
    return model.with_sampling(amount)


def check_sampling_setting(algorithm: str, name: str, value: float | None) -> float:
    """Return the value as a float, or raise a ValueError if a model of this algorithm cannot sample with it."""
    amount = 0.0 if value is None else _check_amount(name, value)
    if amount and algorithm != _ALGORITHM_OF[name]:
        fitting = [other for other, its_algorithm in _ALGORITHM_OF.items() if its_algorithm == algorithm]
        advice = f"Use {fitting[0]}." if fitting else "It has only one way to split a text."
        raise ValueError(f"{name} is for {_ALGORITHM_OF[name]} models, and this one is {algorithm}. {advice}")
    return amount


def _check_amount(name: str, value: float) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    is_probability = name == "dropout"
    if not is_number or value < 0 or (is_probability and value > 1):
        limits = "from 0 to 1" if is_probability else "of at least 0"
        raise ValueError(f"{name} must be a number {limits}, not {value!r}.")
    return float(value)
