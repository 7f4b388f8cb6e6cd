"""What an adaptation gave on text that had no part in it, and whether that is good enough."""

import json
import warnings
from collections.abc import Iterable, Iterator, Sequence

from hf_tokplug.core.files import JsonObject

MIN_COSINE = 0.9  # centred; a rule of thumb
_VERDICT_LINES = {True: "Verdict: passed", False: "Verdict: failed", None: "Verdict: none"}
_NOT_MEASURED = "Nothing was measured on your text. Give at least ten texts, or eval_texts (--eval)."


class Report(JsonObject):
    """A dict of plain values that prints as a table.

    Every report has a `verdict`, which says whether the result has `passed` and gives the `reasons` if it has not, and
    a list of `warnings`, which includes those reasons. `passed` is None if there was no text to hold out.
    docs/pretrained-models.md and docs/retrofit.md list the figures.
    """

    FILE_NAME: str

    def to_json(self) -> str:
        """Give the report as JSON.

        Returns:
            The indented text, as `save_pretrained` writes it.
        """
        return json.dumps(self, indent=2)

    def __str__(self) -> str:
        verdict = _VERDICT_LINES[self["verdict"]["passed"]]
        return "\n".join([*self._format_figures(), *(f"Warning: {warning}" for warning in self["warnings"]), verdict])

    def _format_figures(self) -> Iterator[str]:
        raise NotImplementedError


def add_verdict(
    report: Report, failures: Sequence[str], other_warnings: Sequence[str] = (), is_measured: bool = True
) -> None:
    """Complete a report, and raise its warnings as Python warnings too."""
    reasons = [*failures] if is_measured else [*failures, _NOT_MEASURED]
    report["verdict"] = {"passed": not failures if failures or is_measured else None, "reasons": reasons}
    report["warnings"] = [*reasons, *other_warnings]
    for warning in report["warnings"]:
        warnings.warn(warning, AdaptationWarning, stacklevel=3)


class AdaptationWarning(UserWarning):
    """A warning that the report repeats, so that a command need not print it twice."""


def format_row(label: str, cells: Iterable[str]) -> str:
    return (label.ljust(28) + "".join(cell.rjust(16) for cell in cells)).rstrip()
