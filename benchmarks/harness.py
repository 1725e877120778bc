"""What every benchmark uses: clocks, a memory gauge, and the row that it reports."""

import ctypes
import gc
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One piece of work, measured for perpend and for a peer or baseline, in one `unit`.

    `at_least` is a target for peer ÷ perpend, and `at_most` one for perpend ÷ peer. `remark`
    gives the accuracy of each side, and `accurate` whether perpend's is good enough.
    """

    work: str
    peer: str
    ours: float
    theirs: float
    at_least: float | None = None
    at_most: float | None = None
    remark: str = ""
    accurate: bool = True
    unit: str = "s"


def collect(module: str, function: str) -> list[Row]:
    """Run one benchmark and return its rows."""
    return list(getattr(import_module(f"benchmarks.{module}"), function)())


def timed(work: Callable[[], object], *, repeats: int = 5, budget: float = 2.0):
    """Return the best time of `work` and its last result.

    It runs up to `repeats` times, but starts no run after `budget` seconds. Call perpend once on
    a small input first where one run may use up the budget, so that loading is not what is timed.
    """
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def timed_python(*arguments: object, repeats: int = 5) -> float:
    """Return the best time of a whole Python process, start-up included, after a warm-up run."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, *map(str, arguments)]

    def run() -> None:
        subprocess.run(command, check=True, capture_output=True, env=environment)

    run()
    return timed(run, repeats=repeats, budget=6.0)[0]


def peak_megabytes(work: Callable[[], object]) -> float:
    """Return how far `work` raises this process's resident memory. Needs Linux and glibc."""

    def gauge(name: str) -> float:
        return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Memory that was freed but kept would hide new use.
    Path("/proc/self/clear_refs").write_text("5")
    before = gauge("VmRSS")
    work()
    return (gauge("VmHWM") - before) / 1e6
