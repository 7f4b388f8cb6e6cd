"""ICU's word breaking, whose dictionaries find the words of Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

import re

from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer, Span, find_words, split_each

_NAME = re.compile(r"icu(:[a-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,8})?")


class IcuSplitter(PreTokenizer):
    """The script decides which dictionary applies. A locale only adjusts the rules, and few locales do."""

    packages = ("icu4py",)

    def __init__(self, name: str) -> None:
        if not _NAME.fullmatch(name):  # ICU takes any string for a locale
            raise ValueError(f"{name!r} names no locale. Use icu, or a spec such as icu:th or icu:en_US_POSIX.")
        try:
            from icu4py.breakers import WordBreaker
        except ImportError:
            raise ImportError(f'The pre-tokenizer {name} needs icu4py: pip install icu4py, or ".[icu]"') from None
        self.name = name
        self._locale = name.partition(":")[2] or "root"
        self._word_breaker = WordBreaker

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, self._find_spans)

    def _find_spans(self, text: str) -> list[Span]:
        # From the words themselves, because ICU's own offsets count UTF-16 units.
        return find_words(self._word_breaker(text, self._locale), text)
