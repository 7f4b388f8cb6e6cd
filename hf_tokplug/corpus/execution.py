"""Running a function over the shards of a corpus: here, in local processes, or on Dask."""

import multiprocessing
import pickle
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from typing import TypeVar, cast

from hf_tokplug.core.validation import whole_number

SHARD_BYTES = 2**20
_MAX_WORKERS = 1024
_SHARDS_PER_WORKER = 2  # pending at a time: one being worked on, and the next

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_work_of_this_process: Callable[..., object]


@dataclass(frozen=True)
class Execution:
    """Where the work runs. The results are the same in each place.

    Args:
        workers: The number of local processes. With 1, the work runs in this process.
        scheduler: The address of a Dask scheduler, whose workers then do the work.

    Raises:
        ValueError: If `workers` is out of range, or both arguments are given.
    """

    workers: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        whole_number("workers", self.workers, 1, _MAX_WORKERS)
        if self.workers > 1 and self.scheduler is not None:
            raise ValueError("Give either workers or a scheduler, not both.")

    def map(self, work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        """Call `work` on each shard. Only a few shards are pending at a time, so memory stays flat.

        Args:
            work: A function that pickles, such as a `functools.partial` that holds the tokenizers. Each worker gets
                it once, so it may be large.
            shards: The pieces of the corpus, such as `corpus.shards(SHARD_BYTES)`.

        Returns:
            The results, in the order of the shards.

        Raises:
            ChildProcessError: If a local process dies.
            ImportError: If there is a scheduler and Dask is not installed.

        Examples:
            >>> list(Execution().map(len, [["a", "b"], ["c"]]))
            [2, 1]
        """
        if self.scheduler is not None:
            return _map_on_dask(work, shards, self.scheduler)
        if self.workers > 1:
            return _map_in_processes(work, shards, self.workers)
        return map(work, shards)


def _map_in_processes(work: Callable[[Shard], Result], shards: Iterable[Shard], workers: int) -> Iterator[Result]:
    # Not forked: a child would inherit the locks of Rust's thread pool without its threads.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, initializer=_set_work, initargs=(work,))

    def submit(shard: Shard) -> Future[Result]:
        return cast(Future[Result], pool.submit(_run_work, shard))

    try:
        yield from _submit_in_order(submit, shards, lambda: _SHARDS_PER_WORKER * workers)
    except BrokenProcessPool:
        raise ChildProcessError(
            "A worker process died. It may have run out of memory; or, in a script, make the call under "
            '`if __name__ == "__main__":`.'
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _set_work(work: Callable[..., object]) -> None:
    global _work_of_this_process
    _work_of_this_process = work


def _run_work(shard: object) -> object:
    return _work_of_this_process(shard)


def _map_on_dask(work: Callable[[Shard], Result], shards: Iterable[Shard], scheduler: str) -> Iterator[Result]:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('A scheduler needs Dask: pip install "dask[distributed]", or ".[dask]"') from None
    with Client(scheduler, set_as_default=False) as client:
        # A task, unlike scattered data, can be run again when the worker that held it dies.
        packed = zlib.compress(pickle.dumps(work), level=1)
        loaded_work = client.submit(_unpack, packed, pure=False)

        def submit(shard: Shard) -> Future[Result]:
            # Inside a partial, Dask does not search the shard for tasks.
            return client.submit(partial(_run_on_dask, shard=shard), loaded_work, pure=False)

        def count_slots() -> int:
            threads = sum(client.nthreads().values())  # workers come and go
            return _SHARDS_PER_WORKER * (threads + 1)

        yield from _submit_in_order(submit, shards, count_slots)


def _unpack(packed: bytes) -> object:
    return pickle.loads(zlib.decompress(packed))


def _run_on_dask(work: Callable[[Shard], Result], shard: Shard) -> Result:
    return work(shard)


def _submit_in_order(
    submit: Callable[[Shard], Future[Result]], shards: Iterable[Shard], count_slots: Callable[[], int]
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    for shard in shards:
        pending.append(submit(shard))
        if len(pending) >= count_slots():
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
