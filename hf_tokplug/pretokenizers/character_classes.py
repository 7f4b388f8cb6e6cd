"""The pre-tokenizers that need only each character's class: `unicode`, `whitespace` and `punctuation`."""

from abc import abstractmethod

from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import SPACE, WORD
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.pretokenizers.runs import mark_letter_runs_and_clusters, mark_runs_of_one_kind, spans_of_words


class ClassSplitter(PreTokenizer):
    """These find the marks first, and their words from those."""

    @abstractmethod
    def mark(self, batch: TextBatch) -> bytearray: ...

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return spans_of_words(self.mark(batch))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), ()


class WhitespaceSplitter(ClassSplitter):
    """Runs of anything but white space, like `str.split`."""

    name = "whitespace"

    def mark(self, batch: TextBatch) -> bytearray:
        return mark_runs_of_one_kind(batch, SPACE)


class PunctuationSplitter(ClassSplitter):
    r"""Runs of `\w`, and runs of anything else but white space. Marks count as `\w`, so a word keeps them."""

    name = "punctuation"

    def mark(self, batch: TextBatch) -> bytearray:
        return mark_runs_of_one_kind(batch, SPACE | WORD)


class UnicodeSplitter(ClassSplitter):
    """Runs of letters with their marks and joiners. Every other grapheme cluster but white space stands alone."""

    name = "unicode"

    def mark(self, batch: TextBatch) -> bytearray:
        return mark_letter_runs_and_clusters(batch)
