"""What `extend_vocabulary` and `trim_vocabulary` return."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.sentence_modules import SentenceModules
from hf_tokplug.core.files import OTHER_VOCABULARY_FILES, JsonObject, check_not_source
from hf_tokplug.serialization import chat_templates

REPORT_FILE = "vocabulary_report.json"

# The label and the number format of each figure that has a value before and after.
_ROWS = {
    "entries": ("Entries", "{:,}"),
    "table_megabytes": ("Table, MB", "{:.1f}"),
    "ids_per_text": ("Ids a text", "{:.1f}"),
    "unknown_per_text": ("Unknown tokens a text", "{:.2f}"),
    "bits_per_byte": ("Bits a byte", "{:.3f}"),
    "cosine": ("Cosine to the old states", "{:.3f}"),
}
_COLUMNS = ("before", "untrained", "after")


class Report(JsonObject):
    """A dict of plain values that prints as a table.

    Most values are a dict with the figure "before" and "after". Every report has "entries", "table_megabytes",
    "ids_per_text", the number of "texts" that were measured, and a list of "warnings". An extension adds
    "unknown_per_text", "cosine" and, for a causal model, "bits_per_byte". A trimming adds "same_tokens" and
    "largest_difference".
    """

    def to_json(self) -> str:
        """Give the report as JSON.

        Returns:
            The indented text, as `save_pretrained` writes it.
        """
        return json.dumps(self, indent=2)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        rows = {key: self[key] for key in _ROWS if self.get(key)}
        columns = [column for column in _COLUMNS if any(column in row for row in rows.values())]
        yield _line(f"{self['texts']:,} texts", columns)
        for key, row in rows.items():
            label, number = _ROWS[key]
            yield _line(label, [number.format(row[column]) if column in row else "" for column in columns])
        if "same_tokens" in self:
            yield f"Texts with the same tokens: {self['same_tokens']:.1%}"
        if self.get("largest_difference") is not None:
            yield f"Largest change in the model's states for those: {self['largest_difference']:.1e}"
        yield from (f"Warning: {warning}" for warning in self["warnings"])


def _line(label: str, cells: list[str]) -> str:
    return label.ljust(26) + "".join(cell.rjust(12) for cell in cells)


@dataclass(frozen=True)
class Adapted:
    """A stock model with another vocabulary.

    Attributes:
        model: A model of the source's class.
        tokenizer: Its stock tokenizer.
        report: The figures before and after, as a dict that prints as a table.
    """

    model: PreTrainedModel = field(repr=False)
    tokenizer: PreTrainedTokenizerBase = field(repr=False)
    report: Report
    _modules: SentenceModules = field(repr=False)
    _sources: list[str] = field(repr=False, init=False, default_factory=list)

    def __post_init__(self) -> None:
        # The working directory may have changed by the time of a save.
        names = filter(None, (self.model.name_or_path, self.tokenizer.name_or_path))
        self._sources.extend(str(Path(name).absolute()) for name in names)

    def save_pretrained(self, folder: str | PathLike[str]) -> None:
        """Save the model, the tokenizer, the report, and the source's sentence-transformers modules if it had any.

        Args:
            folder: Where to save. It is made if need be, and an earlier model in it is replaced.

        Raises:
            FileExistsError: If it is the folder that the source was loaded from.
            OSError: If it cannot be written.
        """
        folder = Path(folder)
        for source in self._sources:
            check_not_source(folder, source, "source")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "generation_config.json").unlink(missing_ok=True)  # not every model writes its own
        self.model.save_pretrained(folder)
        for path in [folder / name for name in OTHER_VOCABULARY_FILES] + chat_templates.find(folder):
            path.unlink(missing_ok=True)
        self.tokenizer.save_pretrained(folder)
        self._modules.save(folder)
        (folder / REPORT_FILE).write_text(self.report.to_json() + "\n")
