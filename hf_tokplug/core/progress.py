"""Progress bars on standard error. They show only in a terminal or a notebook, and vanish when done."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


def progress_bars(enabled: bool) -> Progress:
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.completed:,}"))
    visible = enabled and (console.is_terminal or console.is_jupyter)
    return Progress(*columns, TimeElapsedColumn(), console=console, transient=True, disable=not visible)
