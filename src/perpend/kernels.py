"""The one way in which hot loops are compiled.

Kernels release the GIL, so `perpend.parallel` can run them side by side. Numba caches their
machine code beside the source or, where that folder is read-only, in the user's cache folder.
It notices edits to a kernel's own file only: after editing a kernel that another file calls,
delete the `__pycache__` folders.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their
# meaning, because NaN marks a gap.
_REORDERING = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile `function` with IEEE arithmetic in the order written."""
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """Compile `function`, letting the compiler reorder its sums into vector instructions."""
    return _compiled(function, fastmath=_REORDERING)


def inline_kernel(function: Function) -> Function:
    """Compile `function` into each kernel that calls it, under that kernel's arithmetic."""
    return _compiled(function, inline="always")


def _compiled(function: Function, **options: object) -> Function:
    dispatcher = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # No folder at all is writable: compile on every run.
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


@cache
def _say_compiling() -> None:
    print("perpend: compiling for this machine; later runs reuse the result.", file=sys.stderr)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run. Loading from the cache raises no such event."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("perpend."):
            _say_compiling()

    def on_end(self, ended: Any) -> None:
        """Numba requires the method; there is nothing to say."""


event.register("numba:compile", _CompileNotice())
