"""What an adaptation gave on text that had no part in it, and whether that is good enough."""

import json
import warnings
from collections.abc import Iterable, Iterator, Sequence

from hf_tokplug.core.files import JsonObject

MIN_COSINE = 0.9  # centred; a rule of thumb


class Report(JsonObject):
    """A dict of plain values that prints as a table.

    Every report has a `verdict`, which says whether the result has `passed` and gives the `reasons` if it has not, and
    a list of `warnings`, which includes those reasons. docs/pretrained-models.md and docs/retrofit.md list the figures.
    """

    FILE_NAME: str

    def to_json(self) -> str:
        """Give the report as JSON.

        Returns:
            The indented text, as `save_pretrained` writes it.
        """
        return json.dumps(self, indent=2)

    def __str__(self) -> str:
        verdict = "Verdict: passed" if self["verdict"]["passed"] else "Verdict: failed"
        return "\n".join([*self._format_figures(), *(f"Warning: {warning}" for warning in self["warnings"]), verdict])

    def _format_figures(self) -> Iterator[str]:
        raise NotImplementedError


def add_verdict(report: Report, failures: Sequence[str], other_warnings: Sequence[str] = ()) -> None:
    """Complete a report, and raise its warnings as Python warnings too."""
    report["verdict"] = {"passed": not failures, "reasons": list(failures)}
    report["warnings"] = [*failures, *other_warnings]
    for warning in report["warnings"]:
        warnings.warn(warning, AdaptationWarning, stacklevel=3)


class AdaptationWarning(UserWarning):
    """A warning that the report repeats, so that a command need not print it twice."""


def format_row(label: str, cells: Iterable[str]) -> str:
    return (label.ljust(28) + "".join(cell.rjust(16) for cell in cells)).rstrip()
