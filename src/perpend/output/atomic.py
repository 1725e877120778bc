"""Writing a file all at once or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from perpend.errors import InputError
from perpend.formats.source import STANDARD_INPUT


def check_writable(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse a `path` that cannot be written, or that is one of the `inputs` by any name."""
    with _explained(path):
        target = _target(path)
        if not target.parent.is_dir():
            raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
        if target.exists():
            if any(_same_file(target, each) for each in inputs if each):
                raise InputError(
                    f"{path} is an input, and is never overwritten. Choose another name."
                )
            if not target.is_file():
                raise InputError(f"{path} cannot be written: it is a folder or a device.")
            if not os.access(target, os.W_OK):
                raise InputError(f"{path} cannot be written: it is read-only.")
        trial = _beside(target)
        trial.touch(exist_ok=False)
        trial.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once it is whole and on the disk."""
    target = _target(path)
    draft = _beside(target)
    try:
        with _explained(path):
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)  # A private file stays private.
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _target(path: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # A link stays a link.


def _beside(target: Path) -> Path:
    return target.with_name(f".perpend-{secrets.token_hex(6)}.tmp")


def _same_file(target: Path, source: Path) -> bool:
    try:
        status = os.fstat(0) if source == STANDARD_INPUT else _target(source).stat()
    except OSError:
        return False
    return os.path.samestat(status, target.stat())


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error
