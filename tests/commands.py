"""Commands and scripts, run in this process. Starting a fresh one would take seconds, which go into imports."""

import io
import os
import runpy
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from subprocess import CompletedProcess
from tempfile import TemporaryFile
from unittest.mock import patch

from typer.testing import CliRunner

from hf_tokplug import cli


def tokplug(*arguments, input="", env=None):
    """The exit code and the output that a shell would get."""
    return _as_a_program(cli.main, ["tokplug", *arguments], input, env)


def output_of(*arguments):
    """What a `tokplug` command prints. Here a refusal is still an exception, and a warning is still a warning."""
    done = CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def script(path, *arguments):
    """What a script prints. It has to succeed."""
    done = _as_a_program(partial(runpy.run_path, str(path), run_name="__main__"), [path, *arguments])
    assert done.returncode == 0, done.stderr
    return done.stdout


def _as_a_program(main, command, input="", env=None):
    command = list(map(str, command))
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        TemporaryFile() as stdin,  # the corpus reader wants a file descriptor
        patch.multiple(sys, argv=command, stdin=stdin),
        patch.dict(os.environ, {"COLUMNS": "80"} | (env or {})),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
    ):
        stdin.write(input.encode())
        stdin.seek(0)
        code = _exit_code_of(main)
    return CompletedProcess(command, code, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())


def _exit_code_of(main):
    try:
        main()
    except SystemExit as stop:
        if isinstance(stop.code, str):  # Python prints such a message as it exits
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    return 0
