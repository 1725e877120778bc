"""One thread pool for all of perpend.

Work is cut into blocks whose bounds never depend on the number of threads, and results come back
in block order, so any thread count gives the same bits. BLAS is held to one thread meanwhile:
its own threads would fight the pool's, and its sums would depend on how many there are.

The pool uses as many threads as BLAS was allowed. So `OMP_NUM_THREADS`,
`threadpoolctl.threadpool_limits`, and the workers of joblib and Dask all limit perpend too.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

from perpend import progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class _Shared:
    """What the threads of one process share. A forked child starts with a new one."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="perpend")
        self.lock = threading.Lock()
        self.holders = 0
        self.allowed: list[int] = []  # Each BLAS library's threads before it was held.


_shared = _Shared()


def _start_afresh() -> None:
    global _shared
    if _shared.holders:
        _set_blas_threads(_shared.allowed)
    _shared = _Shared()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@cache
def _blas_libraries() -> list[Any]:
    import_module("scipy.linalg")  # SciPy brings a BLAS of its own, found only once loaded.
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_blas_threads(counts: Sequence[int]) -> None:
    # threadpoolctl ignores all but the first thread that set OpenBLAS's limit, until it is cleared.
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_blas_libraries(), counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number of threads that perpend may use.

    Every verb runs inside this. It nests, works as a decorator, and may be entered from several
    threads: the last to leave gives BLAS its threads back.
    """
    shared = _shared
    with shared.lock:
        if not shared.holders:
            shared.allowed = [library.get_num_threads() for library in _blas_libraries()]
            _set_blas_threads([1] * len(shared.allowed))
        shared.holders += 1
    try:
        yield min(shared.allowed) if shared.allowed else _threads_without_blas()
    finally:
        with shared.lock:
            shared.holders -= 1
            if not shared.holders:
                _set_blas_threads(shared.allowed)


def _threads_without_blas() -> int:
    """Return the limit where BLAS cannot be asked, as with Apple's Accelerate."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() else os.cpu_count() or 1


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def map_blocks(
    work: Callable[[Item], Outcome], blocks: Sequence[Item], *, task: str | None = None
) -> list[Outcome]:
    """Return `[work(block) for block in blocks]`, computed on the pool.

    Threads take the next block as they become free, so a busy core holds up one block at most.
    The caller takes blocks too, which lets calls nest, and lets Ctrl-C stop the work between
    blocks: keep each well under a second. With `task`, progress is reported under that name.
    """
    waiting = deque(enumerate(blocks))
    finished: dict[int, Outcome] = {}
    failed: dict[int, Exception] = {}

    def drain() -> None:
        position = 0
        try:
            for position, block in _taken_from(waiting):
                finished[position] = work(block)
                if task:
                    progress.report(task, len(finished), len(blocks))
        except Exception as error:
            failed[position] = error
        finally:
            waiting.clear()  # After a failure, the other threads stop too.

    with serial_blas() as threads:
        helpers = [_shared.pool.submit(drain) for _ in range(min(threads, len(blocks)) - 1)]
        try:
            drain()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    if failed:
        raise failed[min(failed)]  # The same one on any number of threads.
    return [finished[position] for position in range(len(blocks))]


def _taken_from(waiting: deque[Item]) -> Iterator[Item]:
    while True:
        try:
            yield waiting.popleft()
        except IndexError:
            return
