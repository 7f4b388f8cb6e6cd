"""Run transformers' own `TokenizerTesterMixin` on one tokenizer of each kind, and on stock BERT beside them.

    pip download --no-deps --no-binary transformers transformers==VERSION && tar xf transformers-VERSION.tar.gz
    python -m scripts.stock_test_suite transformers-VERSION [KIND ...]

VERSION is the installed one. The mixin needs the package `parameterized`.
"""

import importlib
import os
import shutil
import sys
import unittest
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from unittest.mock import patch

from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hf_tokplug import ByteTokenizer, HashCharTokenizer, SubwordTokenizer, TrigramTokenizer, train_tokenizer
from hf_tokplug.corpus.reader import SAMPLE

ENGLISH = SAMPLE / "eng.txt"
BERT = "google-bert/bert-base-cased"  # many of the tests pass do_lower_case=False
# The mixin builds its texts from the vocabulary.
LEXICON = [f" {word}" for word in sorted(set(ENGLISH.read_text("utf-8").split())) if word.isalpha()]
KINDS: dict[str, Callable[[], PreTrainedTokenizerBase]] = {
    "stock-bert": lambda: AutoTokenizer.from_pretrained(BERT),
    "trigram": lambda: TrigramTokenizer(lexicon=LEXICON),
    "hash-char": HashCharTokenizer,
    "bytes": ByteTokenizer,
    "wordpiece": lambda: SubwordTokenizer.wrap(BERT, "unicode"),
    "bpe": lambda: SubwordTokenizer.wrap("FacebookAI/roberta-base", "unicode"),
    "sentencepiece": lambda: train_tokenizer("sentencepiece-unigram", SAMPLE, 900, exact_size=False),
}


def run_mixin(common: ModuleType, tokenizer: PreTrainedTokenizerBase, folder: Path) -> unittest.TestResult:
    """The mixin knows a fast tokenizer by its class and its `backend`, not by `is_fast`. So ours pass as such."""
    tokenizer.save_pretrained(folder)

    @cache  # it decodes the whole vocabulary, which for characters is all of Unicode
    def clean_sequence(**options: int) -> tuple[str, list[int]]:
        return common.TokenizerTesterMixin.get_clean_sequence(None, tokenizer, **options)

    class Tests(common.TokenizerTesterMixin, unittest.TestCase):  # type: ignore[name-defined]
        tokenizer_class = type(tokenizer)
        from_pretrained_id = str(folder)

        @classmethod
        def get_tokenizer(cls, *args: Any, **kwargs: Any) -> PreTrainedTokenizerBase:
            opened = super().get_tokenizer(*args, **kwargs)
            opened.backend = "tokenizers"
            return opened

        def get_clean_sequence(self, _: PreTrainedTokenizerBase, **options: int) -> tuple[str, list[int]]:
            return clean_sequence(**options)

    result = unittest.TestResult()
    with patch.object(common, "TokenizersBackend", type(tokenizer)):
        unittest.defaultTestLoader.loadTestsFromTestCase(Tests).run(result)
    return result


def report(kind: str, result: unittest.TestResult) -> None:
    # A subtest goes by the test that holds it.
    failed = {getattr(test, "test_case", test).id(): trace for test, trace in result.failures + result.errors}
    skipped = {getattr(test, "test_case", test).id() for test, _ in result.skipped} - failed.keys()
    passed = result.testsRun - len(failed) - len(skipped)
    print(f"{kind}: {passed} of {result.testsRun} pass, {len(failed)} fail, {len(skipped)} are skipped", flush=True)
    for name, trace in sorted(failed.items()):
        error = next(line for line in trace.splitlines()[1:] if not line.startswith(" "))
        print(f"  {name.rpartition('.')[2]}: {error:.200}", flush=True)


def main(sdist: str, *kinds: str) -> None:
    os.environ["RUN_SLOW"] = "1"
    sys.path.insert(0, sdist)
    common = importlib.import_module("tests.test_tokenization_common")
    with TemporaryDirectory() as temporary, patch.object(common, "get_tests_dir", lambda: temporary):
        fixtures = Path(temporary, "fixtures")  # the sdist leaves them out
        fixtures.mkdir()
        shutil.copyfile(ENGLISH, fixtures / "sample_text.txt")
        for kind in kinds or KINDS:
            report(kind, run_mixin(common, KINDS[kind](), Path(temporary, kind)))


if __name__ == "__main__":
    main(*sys.argv[1:])
