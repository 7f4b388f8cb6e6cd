"""The pre-tokenizers that need only each character's class: `unicode`, `whitespace` and `punctuation`."""

from hf_tokplug.ragged import Ints
from hf_tokplug.splitting.base import PreTokenizer, Settings
from hf_tokplug.splitting.runs import letter_runs_and_clusters, runs_of_one_kind
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.tables import SPACE, WORD


class _ClassSplitter(PreTokenizer):
    @classmethod
    def from_settings(cls, name: str, settings: Settings) -> PreTokenizer:
        return cls(**settings)


class WhitespaceSplitter(_ClassSplitter):
    """Runs of anything but white space, like `str.split`."""

    name = "whitespace"

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return runs_of_one_kind(batch, SPACE)


class PunctuationSplitter(_ClassSplitter):
    r"""Runs of `\w`, and runs of anything else but white space. Marks count as `\w`, so a word keeps them."""

    name = "punctuation"

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return runs_of_one_kind(batch, SPACE | WORD)


class UnicodeSplitter(_ClassSplitter):
    """Runs of letters with their marks and joiners. Every other grapheme cluster but white space stands alone."""

    name = "unicode"

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return letter_runs_and_clusters(batch)
