"""One line on a terminal that says how long work is going."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from perpend import progress

QUIET_SECONDS = 1.0  # Work that ends sooner shows nothing.
_REDRAW_SECONDS = 0.2
_BAR = 20


def progress_line(task: str, done: int, total: int | None, seconds: float) -> str:
    """Return the line for `done` of `total` steps. After a task's last step, work goes on."""
    if total is None:
        return f"{task}: step {done:,}  {seconds:.0f} s"
    if done >= total:
        return f"Working  {seconds:.0f} s"
    return f"{task} [{'#' * (_BAR * done // total):-<{_BAR}}] {done / total:.0%}  {seconds:.0f} s"


@contextmanager
def shown_on_terminal() -> Iterator[None]:
    """Show the progress that is reported meanwhile, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    latest: list[tuple[str, int, int | None]] = [("", 0, 0)]
    started, finished = time.monotonic(), threading.Event()

    def listen(task: str, done: int, total: int | None) -> None:
        latest[0] = task, done, total

    def draw() -> None:
        width = 0
        while not finished.wait(_REDRAW_SECONDS if width else QUIET_SECONDS):
            line = progress_line(*latest[0], time.monotonic() - started)
            width = max(width, len(line))
            # The cursor returns to the start, so that any other message overwrites the line.
            print(line.ljust(width), end="\r", file=sys.stderr, flush=True)
        if width:
            print(" " * width, end="\r", file=sys.stderr, flush=True)

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        with progress.listening(listen):
            yield
    finally:
        finished.set()
        drawer.join()
