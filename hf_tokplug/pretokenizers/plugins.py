"""Pre-tokenizers that other packages offer through an entry point."""

import threading

from hf_tokplug.core.plugins import PRE_TOKENIZERS, find_plugin, list_packages, read_settings
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings, Span, split_each


class PluginSplitter(PreTokenizer):
    """Holds a plug-in's object, which has `spans(text)` and perhaps `settings()`, and checks what it returns."""

    def __init__(self, name: str, /, **settings: object) -> None:
        family, _, argument = name.partition(":")
        entry_point = find_plugin(PRE_TOKENIZERS, family)
        factory = entry_point.load()
        self._plugin = factory(argument) if argument and not settings else factory(**settings)
        if not callable(getattr(self._plugin, "spans", None)):
            raise ValueError(f"The plug-in {name!r} ({entry_point.value}) made an object without a spans(text) method.")
        self.name = name
        self.packages = list_packages(entry_point)
        self._settings = read_settings(self._plugin)
        self._lock = threading.Lock()  # many segmenters keep the text that they work on in their object

    def settings(self) -> Settings:
        return self._settings

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, self._find_spans)

    def _find_spans(self, text: str) -> list[Span]:
        with self._lock:
            spans = list(self._plugin.spans(text))
        previous_end = 0
        for start, end in spans:
            if not previous_end <= start < end <= len(text):
                raise ValueError(
                    f"The plug-in {self.name!r} gave the span ({start}, {end}) for a text of {len(text)} characters. "
                    "Spans must be in order, not empty, and inside the text, and must not overlap."
                )
            previous_end = end
        return spans
