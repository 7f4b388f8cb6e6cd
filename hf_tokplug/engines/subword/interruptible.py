"""Letting Ctrl-C stop a program while a library's trainer runs."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")
_POLL_SECONDS = 0.1


def run_interruptibly(work: Callable[[], Result]) -> Result:
    """Call `work` on another thread and wait for it, so that this thread stays free to raise KeyboardInterrupt.

    Python handles a signal only between its own instructions, and the native trainers can run for hours without
    returning. They cannot be cancelled either. So after an interrupt the thread ends with the program, or else runs to
    its end unseen.
    """
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # a panic in Rust is no Exception
            future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(_POLL_SECONDS)  # a wait without a limit cannot be interrupted on Windows
    return future.result()
