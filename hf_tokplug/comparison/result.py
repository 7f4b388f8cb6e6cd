"""`Comparison`: the figures, and the forms in which they are written."""

import csv
import html
import io
import json
import re
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from hf_tokplug.comparison.metrics.advice import Advice
from hf_tokplug.comparison.metrics.definitions import METRICS, Row, explain_mark, format_cell
from hf_tokplug.comparison.report.page import render_report
from hf_tokplug.comparison.summary import Details
from hf_tokplug.core.display import visible
from hf_tokplug.core.files import write_whole

JSON_FORMAT = 1
Destination: TypeAlias = str | PathLike[str] | None


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. In a notebook it shows as its report.

    Attributes:
        rows: A dict of figures for each tokenizer and group.
        totals: A dict of figures for each tokenizer, over all groups.
        reference: The group that premiums refer to, or None if the corpus is not parallel.
        context_limit: The most positions that the model takes.
        width: The width of the model's embeddings.
        advice: Sentences that say which tokenizer to start with, and what each loses.
        corpus_name: What the report calls the corpus, or None if it has no name.
    """

    rows: list[Row]
    totals: list[Row]
    reference: str | None
    context_limit: int
    width: int
    advice: list[str]
    corpus_name: str | None
    _advice: Advice = field(repr=False, compare=False)
    _details: dict[str, Details] = field(repr=False, compare=False)
    _sources: list[Path] = field(repr=False, compare=False)  # the files that were read, which no output may replace

    def to_json(self, path: Destination = None) -> str:
        """Give the rows, the totals and the settings as JSON.

        Args:
            path: A file to write it to as well, whole or not at all.

        Returns:
            The text.

        Raises:
            OSError: The file cannot be written, or is one that was compared.
        """
        settings = {"reference": self.reference, "context_limit": self.context_limit, "width": self.width}
        content = {"format": JSON_FORMAT, "rows": self.rows, "totals": self.totals, **settings}
        return self._write_if_asked(json.dumps(content, indent=2) + "\n", path)

    def to_csv(self, path: Destination = None) -> str:
        """Give the rows as CSV. A name that a spreadsheet would run as a formula gets a leading `'`.

        Args:
            path: A file to write it to as well, whole or not at all.

        Returns:
            The text.

        Raises:
            OSError: The file cannot be written, or is one that was compared.
        """
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.rows[0])
        writer.writerows(map(_escape_for_csv, row.values()) for row in self.rows)
        return self._write_if_asked(text.getvalue(), path)

    def to_markdown(self, path: Destination = None) -> str:
        """Give the rows as a Markdown table, without the columns that are empty throughout.

        Args:
            path: A file to write it to as well, whole or not at all.

        Returns:
            The text.

        Raises:
            OSError: The file cannot be written, or is one that was compared.
        """
        keys = [key for key in METRICS if any(row[key] is not None for row in self.rows)]
        lines = [["tokenizer", "group", *keys], ["---", "---", *["--:"] * len(keys)]]
        for row in self.rows:
            names = [_escape_for_markdown(row["tokenizer"]), _escape_for_markdown(row["group"])]
            lines.append(names + [format_cell(row, key) for key in keys])
        text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        if explanation := explain_mark(self.rows):
            text += f"\n{explanation}\n"
        return self._write_if_asked(text, path)

    def to_html(self, path: Destination = None) -> str:
        """Give the report: one page that needs no network, and that reads fully without its script.

        Args:
            path: A file to write it to as well, whole or not at all.

        Returns:
            The text.

        Raises:
            OSError: The file cannot be written, or is one that was compared.
        """
        settings = {name: getattr(self, name) for name in ("reference", "context_limit", "width", "corpus_name")}
        page = render_report(self.rows, self.totals, self._advice, list(self._details.values()), settings)
        return self._write_if_asked(page, path)

    def _repr_html_(self) -> str:
        # A frame keeps the report's style and script apart from the notebook's. Without a base of its own, a link in
        # the list of contents would load the whole notebook into the frame.
        page = html.escape(self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width:100%;height:80vh;border:0"
        return f'<iframe sandbox="allow-scripts" title="Tokenizer comparison" srcdoc="{page}" style="{style}"></iframe>'

    def _write_if_asked(self, text: str, path: Destination) -> str:
        if path is not None:
            write_whole(path, text, sources=self._sources)
        return text


def _escape_for_csv(value: object) -> object:
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{visible(value)}" if is_formula else visible(value)


def _escape_for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", visible(text))
