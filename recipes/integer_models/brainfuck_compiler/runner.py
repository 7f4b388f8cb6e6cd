"""Runs any brainfuck program on a tape of wrapping 32-bit cells, by way of the C compiler `cc`."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from brainfuck_compiler.translation import translate

DEFAULT_CELLS = 1 << 24
MAX_CELLS = 1 << 28
_OFF_LEFT, _OFF_RIGHT = 3, 4  # exit codes of machine.c


@contextmanager
def compiled(program: str, cells: int = DEFAULT_CELLS, optimize: bool = True) -> Iterator[Path]:
    """Yield an executable for `program` with a tape of `cells`. Unless `optimize`, it is sooner made and slower.

    Raises ValueError if a bracket has no partner.
    """
    if cells > MAX_CELLS:
        raise ValueError(f"The tape can have at most {MAX_CELLS:,} cells.")
    source = translate(program)
    with TemporaryDirectory() as folder:
        executable = Path(folder, "program")
        options = ["-O1" if optimize else "-O0", f"-DCELLS={cells}L", "-I", str(Path(__file__).parent)]
        subprocess.run(["cc", *options, "-o", executable, "-x", "c", "-"], input=source.encode(), check=True)
        yield executable


def execute(executable: Path, text: bytes | None = None) -> str:
    """Feed `text` to what `compiled` made, and return what it prints, a character for each byte.

    Without `text`, it uses this process's input and output. Raises ValueError if it moves off the tape.
    """
    done = subprocess.run(executable, input=text, stdout=None if text is None else subprocess.PIPE)
    if done.returncode == _OFF_LEFT:
        raise ValueError("The program moved off the left end of the tape.")
    if done.returncode == _OFF_RIGHT:
        raise ValueError("The program moved off the right end of the tape. If it needs more cells, raise --tape.")
    if done.returncode:
        raise ValueError(f"The program was stopped, or could not write its output (status {done.returncode}).")
    return (done.stdout or b"").decode("latin-1")


def run(program: str, text: bytes | None = None, cells: int = DEFAULT_CELLS, optimize: bool = True) -> str:
    """Compile `program` as `compiled` does, and return what `execute` gives for `text`."""
    with compiled(program, cells, optimize) as executable:
        return execute(executable, text)
