"""Pre-tokenizers that other packages offer through an entry point."""

import json
import threading
from importlib.metadata import EntryPoint, entry_points

from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings, Span, split_each

ENTRY_POINT_GROUP = "hf_tokplug.pre_tokenizers"


def installed_plugins() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


class PluginSplitter(PreTokenizer):
    """Holds a plug-in's object, which has `spans(text)` and perhaps `settings()`, and checks what it returns."""

    def __init__(self, name: str, entry: EntryPoint, settings: Settings | None) -> None:
        self.name = name
        self.packages = () if entry.dist is None else (entry.dist.name,)
        factory = entry.load()
        argument = name.partition(":")[2]
        if settings:
            self._plugin = factory(**settings)
        else:
            self._plugin = factory(argument) if argument else factory()
        self._lock = threading.Lock()  # many a segmenter keeps the text that it works on in its object
        if not callable(getattr(self._plugin, "spans", None)):
            raise ValueError(f"The plug-in {name!r} ({entry.value}) made an object without a spans(text) method.")
        own_settings = self._plugin.settings() if hasattr(self._plugin, "settings") else {}
        try:
            self._settings = json.loads(json.dumps(own_settings))
        except TypeError as error:
            raise ValueError(f"The settings of the plug-in {name!r} cannot be saved as JSON: {error}.") from None

    @classmethod
    def from_settings(cls, name: str, settings: Settings) -> PreTokenizer:
        entry = installed_plugins().get(name.partition(":")[0])
        if entry is None:
            raise ValueError(f"No installed package offers the pre-tokenizer {name!r}.")
        return cls(name, entry, settings)

    def settings(self) -> Settings:
        return self._settings

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, self._checked_spans)

    def _checked_spans(self, text: str) -> list[Span]:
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
