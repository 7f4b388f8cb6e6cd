import os
import runpy

import pytest

from hf_tokplug import extend_vocabulary
from hf_tokplug.corpus.reader import SAMPLE
from tests.adapting.stock.sources import ENGLISH, RUSSIAN, source
from tests.corpora import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")]


def test_the_scores_are_those_of_the_report_and_fine_tuning_improves_them(tmp_path, capsys):
    old, new, tuned = (tmp_path / name for name in ("old", "new", "tuned"))
    for part in source("gpt2"):
        part.save_pretrained(old)
    options = {"new_tokens": 30, "steps": 2, "eval_texts": ENGLISH, "min_texts": 1}
    result = extend_vocabulary(*source("gpt2"), RUSSIAN, **options)
    result.save_pretrained(new, accept_loss=True)
    runpy.run_path(str(ROOT / "recipes/fine_tune.py"))["main"](
        new, SAMPLE / "eng.txt", tuned, steps=5, length=16, rate=1e-2
    )
    assert (tuned / "tokenizer.json").read_bytes() == (new / "tokenizer.json").read_bytes()
    assert sorted(os.listdir(tuned)) == sorted(os.listdir(new))
    capsys.readouterr()
    runpy.run_path(str(ROOT / "recipes/adapted_quality.py"))["main"](
        list(map(str, (old, new, tuned))), [SAMPLE / "eng.txt"]
    )
    before, after, after_tuning = (float(line.split("|")[4]) for line in capsys.readouterr().out.splitlines()[2:])
    bits = result.report["bits_per_byte"]
    assert (before, after) == pytest.approx((bits["before"], bits["after"]), abs=1e-3)
    assert after_tuning < after - 0.05
