"""Fresh processes, for the tests whose point that is. The others use `tests.commands`."""

import json
import os
import subprocess
import sys
from pathlib import Path


def run(*command, env=None, **options):
    options.setdefault("input", "")
    return subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", env=os.environ | (env or {}), **options
    )


def python(program, *arguments, env=None):
    """Run a program and return the JSON on its last line."""
    done = run(sys.executable, "-c", f"import json, sys\n{program}", *arguments, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def tokplug(*arguments, **options):
    return run(Path(sys.executable).with_name("tokplug"), *arguments, **options)
