"""`tokplug audit`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.padding import Padding

from hf_tokplug.cli.terminal import console, plain
from hf_tokplug.core.files import check_writable, write_whole

_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold"}


def audit(
    spec: Annotated[str, typer.Argument(help="A Hub name, NAME@REVISION, a folder, or any other spec.")],
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Also read this model's weights.")
    ] = None,
    against: Annotated[str | None, typer.Option(metavar="SPEC", help="A tokenizer that should be the same.")] = None,
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the findings here.")] = None,
) -> None:
    """Look for traps in a tokenizer. The exit code is 1 if any is an error."""
    from hf_tokplug import audit_tokenizer

    if json_file is not None:
        check_writable(json_file, _list_audited_files([spec, model, against]))
    findings = audit_tokenizer(spec, model, against)
    output = console()
    for finding in findings:
        output.print(plain(f"{finding.severity}: {finding.code}", _STYLES[finding.severity]))
        for line in (finding.message, f"Example: {finding.example}", f"Remedy: {finding.remedy}"):
            output.print(Padding.indent(plain(line), 2))
    if not findings:
        output.print("No traps were found.")
    if json_file is not None:
        write_whole(json_file, json.dumps(list(map(asdict, findings)), indent=2) + "\n")
    if any(finding.severity == "error" for finding in findings):
        raise typer.Exit(1)


def _list_audited_files(specs: list[str | None]) -> list[Path]:
    """List the tokenizer's and the model's files, which --json must not overwrite. Others in the folder it may."""
    paths = [Path(spec) for spec in specs if spec]
    patterns = ("*config.json", "*token*", "*vocab*", "*model*", "merges.txt")
    return paths + [file for path in paths for pattern in patterns for file in path.glob(pattern)]
