"""The Moses tokenizer, through sacremoses."""

import re

from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer, Settings, Span, find_words, split_each

# Moses deletes control characters and turns "DOTMULTI" into dots, so it gets look-alikes of the same length.
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b]")
_WITHOUT_PREFIXES = ("ja", "ko")


class MosesSplitter(PreTokenizer):
    """The prefixes after which a full stop ends no sentence are saved with the tokenizer."""

    packages = ("sacremoses",)

    def __init__(self, name: str, *, nonbreaking_prefixes: list[str] | None = None) -> None:
        try:
            from sacremoses import MosesTokenizer
            from sacremoses.corpus import NonbreakingPrefixes
        except ImportError:
            raise ImportError(f'{name} needs sacremoses: pip install sacremoses, or ".[moses]"') from None
        self.name = name
        known = sorted({*NonbreakingPrefixes().available_langs.values(), *_WITHOUT_PREFIXES})
        language = name.partition(":")[2]
        if language not in known:  # sacremoses would fall back on English
            raise ValueError(f"Moses has no language {language!r}. It has {', '.join(known)}.")
        self._moses = MosesTokenizer(language)
        if nonbreaking_prefixes is not None:
            self._moses.NONBREAKING_PREFIXES = nonbreaking_prefixes
            # A prefix such as "No #NUMERIC_ONLY#" counts only before a number.
            before_numbers = filter(self._moses.has_numeric_only, nonbreaking_prefixes)
            self._moses.NUMERIC_ONLY_PREFIXES = [prefix.rpartition(" ")[0] for prefix in before_numbers]

    def settings(self) -> Settings:
        return {"nonbreaking_prefixes": self._moses.NONBREAKING_PREFIXES}

    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        return split_each(batch, self._find_spans)

    def _find_spans(self, text: str) -> list[Span]:
        text = _CONTROLS.sub("\ufffd", text).replace("DOTMULTI", "DOTMULTJ")
        return find_words(self._moses.tokenize(text, escape=False), text)
