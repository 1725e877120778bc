"""The sizes at which a map changes its method, or is refused."""

import os
from contextlib import suppress
from pathlib import Path

from perpend.errors import InputError

# Up to here a step costs next to nothing: descents go to the very end, and keep their path.
TINY_MAP = 300

# Up to here, δ is held in double precision and the search for the best minimum sees every object.
SMALL = 1000

# Above these numbers of objects the default is landmarks. Ranking takes ten times the memory.
MOST_BY_DEFAULT = 10_000
MOST_RANKED_BY_DEFAULT = 2000

# All pairs are never held for more objects than this: 20 GB in single precision.
MOST_FOR_ALL_PAIRS = 100_000
MOST_DIMS = 1000


def check_room(count: int, bytes_a_pair: float) -> None:
    """Refuse to hold all pairs of `count` objects if they would not fit."""
    needed = count * (count - 1) / 2 * bytes_a_pair
    room = 0.8 * _memory()
    if count > MOST_FOR_ALL_PAIRS or needed > room:
        limit = (
            f"the limit is {MOST_FOR_ALL_PAIRS:,} objects"
            if count > MOST_FOR_ALL_PAIRS
            else f"this machine has room for {room / 1e9:,.1f} GB"
        )
        raise InputError(
            f"All pairs of {count:,} objects need {needed / 1e9:,.1f} GB of memory, and {limit}. "
            "Map a table without exact, which uses landmarks, or give a list of some pairs."
        )


def _memory() -> float:
    """Return the bytes that the machine, the container and the process's own limit allow."""
    limits = [float("inf")]
    with suppress(AttributeError, ImportError, ValueError, OSError):  # Windows tells none of these.
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)
