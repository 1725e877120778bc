"""Which files a path, a pattern, a folder or a list stands for, and whether to stream them."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from perpend.blocks.base import CannotStreamError
from perpend.blocks.local import Files
from perpend.blocks.text import is_packed
from perpend.errors import InputError
from perpend.formats.options import ReadOptions
from perpend.formats.parquet import explained, is_parquet, unpacked_size
from perpend.formats.source import MOST_BYTES, MOST_UNPACKED_BYTES, Location, Source
from perpend.formats.workbook import is_workbook

# One file is read in blocks if it holds more than this, once unpacked.
LARGE_BYTES = 250_000_000
# A gzip file tells its size only modulo 4 GB. Tables of numbers pack at least this well.
_PACKING = 2


@dataclass(frozen=True)
class FileSet:
    """Files that make one table, whose rows are numbered from `first`.

    `alone` is one file named by itself. Folders below `root` may be named for a column's value.
    """

    paths: tuple[Path, ...]
    alone: bool
    options: ReadOptions = field(default_factory=ReadOptions)
    first: int = 0
    root: Path = Path()

    @classmethod
    def find(cls, given: Location | Sequence[Location]) -> "FileSet":
        """Return the files, with those of a pattern or folder in natural order: 9 before 10."""
        single = not isinstance(given, list | tuple)
        listed: Any = [given] if single else given
        named = [Path(os.path.expanduser(each)) for each in listed]
        matches = [match for each in named for match in _matches(each)]
        paths = [
            path for each in matches for path in (_in_folder(each) if each.is_dir() else [each])
        ]
        root = Path(os.path.commonpath([os.path.abspath(each) for each in matches]))
        seen: dict[str, int] = {}
        for i, path in enumerate(paths):
            if seen.setdefault(os.path.realpath(path), i) != i:
                raise InputError(f"{path} is named twice, so its rows would count twice.")
        return cls(tuple(paths), single and paths == named, root=root)

    @property
    def streams(self) -> bool:
        """Whether these are read in blocks: all but one small file are."""
        return not self.alone or _size(self.paths[0])[0] > LARGE_BYTES

    @property
    def fits(self) -> bool:
        """Whether this is one file that can also be read whole."""
        if not self.alone:
            return False
        size, most = _size(self.paths[0])
        return size <= most

    def open(self) -> Files:
        """Return the table, of which only the layout has been read."""
        starts = [_start(path) for path in self.paths]
        for start in starts:
            if is_workbook(start):
                raise CannotStreamError(
                    f"{start.name} is a workbook, which cannot be read in blocks. "
                    "Save it as CSV or Parquet."
                )
        texts = [start.name for start in starts if not _is_parquet(start)]
        if not texts:
            from perpend.blocks.parquet import ParquetFiles

            files = ParquetFiles(self.paths, self.first, self.root)
            if self.options != ReadOptions():
                files.notes += ("The files are Parquet, so the options for reading do not apply.",)
            return files
        if len(texts) < len(starts):
            raise InputError(
                f"{texts[0]} is not Parquet, as other files are. Name files of one kind."
            )
        from perpend.blocks.texts import TextFiles

        return TextFiles(self.paths, self.first, self.options)


def names_files(data: object) -> bool:
    """Tell whether `data` is a path or a pattern, or a list of them."""
    several = data if isinstance(data, list | tuple) else [data]
    return bool(several) and all(isinstance(each, str | os.PathLike) for each in several)


def _matches(path: Path) -> list[Path]:
    if glob.escape(str(path)) == str(path) or os.path.lexists(path):
        return [path]
    folder = next((each for each in path.parents if each.is_dir()), Path())  # As in run[1]/*.csv.
    pattern = str(path.relative_to(folder))
    found = [folder / each for each in glob.glob(pattern, root_dir=folder, recursive=True)]
    # Writers leave markers such as _SUCCESS, and ** finds folders as well as what is in them.
    found = [each for each in found if each.name[0] != "_" or path.name[0] == "_"]
    if not (found := [each for each in found if "**" not in pattern or not each.is_dir()]):
        raise InputError(f"No file matches {path}.")
    return sorted(found, key=_naturally)


def _in_folder(folder: Path) -> list[Path]:
    """Return the files at any depth, without the markers and work folders that writers leave."""
    inside = glob.glob("**", root_dir=folder, recursive=True)
    found = [folder / each for each in inside if all(part[0] != "_" for part in Path(each).parts)]
    if not (found := [each for each in found if not each.is_dir()]):
        raise InputError(f"{folder} is a folder without files. Name a file, or a folder of them.")
    return sorted(found, key=_naturally)


def _naturally(path: Path) -> list[object]:
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", str(path)))]


def _start(path: Path) -> Source:
    try:
        with path.open("rb") as stream:
            return Source(path, stream.read(16))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _is_parquet(start: Source) -> bool:
    """A Parquet file without rows has no page after its first four bytes."""
    return is_parquet(start) or (start.data[:4] == b"PAR1" and start.path.suffix == ".parquet")


def _size(path: Path) -> tuple[int, int]:
    """Return about how many bytes a file unpacks to, and the most that can be read whole."""
    with suppress(OSError):
        if path.is_file():  # A pipe can be read only once.
            size, start = path.stat().st_size, _start(path)
            if is_parquet(start):
                import pyarrow.parquet as pq

                with explained(str(path)):
                    return unpacked_size(pq.read_metadata(path)), MOST_BYTES
            if not is_packed(path):
                return size, MOST_BYTES
            with path.open("rb") as stream:
                stream.seek(-4, os.SEEK_END)
                stated = int.from_bytes(stream.read(), "little")
            return max(stated, _PACKING * size), MOST_UNPACKED_BYTES
    return 0, MOST_BYTES
