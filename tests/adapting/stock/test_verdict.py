import math

import pytest

from hf_tokplug.adapting.stock.measuring import judge


def figures(cosine=0.9, lost=(0.0, 0.0), **bits):
    pairs = {"lost_characters": lost, **bits}
    return {"cosine": {"after": cosine}} | {name: {"before": a, "after": b} for name, (a, b) in pairs.items()}


@pytest.mark.parametrize(
    ("measured", "fault"),
    [
        (figures(bits_per_byte=(2.0, 2.09), cosine=0.1), None),
        (figures(bits_per_byte=(2.0, 2.11)), "rise by 5.5%"),
        (figures(bits_per_byte=(2.0, math.nan)), "rise by nan"),
        (figures(bits_per_byte=(0.1, 2.0), lost=(0.5, 0.0)), None),  # the source paid nothing for what it lost
        (figures(bits_per_byte=(2.0, 1.0), lost=(0.0, 0.1)), "loses 10.0% more"),
        (figures(cosine=0.74), "is 0.740"),
        (figures(cosine=math.nan), "is nan"),
        (figures(copying_bits_per_byte=(0.01, 0.05)), None),
        (figures(copying_bits_per_byte=(0.01, 0.07)), "decoder copies it in 0.070"),
        (figures(copying_bits_per_byte=(4.0, 4.19)), None),
        (figures(copying_bits_per_byte=(0.01, 0.01), cosine=0.5), "is 0.500"),
    ],
)
def test_each_limit(measured, fault):
    reasons = judge(measured, "it", max_loss=0.05, remedy="Try again.")
    assert [fault in reason for reason in reasons] == ([] if fault is None else [True])
