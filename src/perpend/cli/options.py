"""The options that the four verbs share: how files are read, and where results go."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from perpend.errors import InputError

if TYPE_CHECKING:
    from perpend.api.result import Result
    from perpend.blocks.base import Blocks
    from perpend.blocks.files import FileSet
    from perpend.formats.source import Source
    from perpend.formats.table import ReadOptions, TableFile

# A path on the command line. "-" is standard input.
File = Annotated[Path, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """Options that settle what the reader would otherwise decide."""

    separator: str | None = None
    """The character between cells, or tab or space."""
    decimal: str | None = None
    """The decimal mark: point or comma."""
    encoding: str | None = None
    """The text encoding, such as cp1251."""
    header: bool | None = None
    """Whether the table's first row names the columns."""
    skip: int | None = None
    """How many lines stand above the table."""
    sheet: str | None = None
    """The name of a workbook's sheet, or its number from 1."""
    dates: str | None = None
    """The order in dates such as 01/02/2024: day-first or month-first."""
    gap: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    """A further spelling of a missing value. May be repeated."""
    text: tuple[str, ...] = ()
    """A column to keep as typed. May be repeated."""
    numeric: tuple[str, ...] = ()
    """A column to read as numbers. May be repeated."""

    def options(self) -> "ReadOptions":
        """Return these options in the reader's own form."""
        from perpend.formats.table import ReadOptions

        return ReadOptions(**asdict(self))

    def table(
        self, path: "Path | Source", *, text: Callable[[str], object] | None = None
    ) -> "TableFile":
        """Read a table, with its rows numbered from 1 as people count them.

        Columns whose header satisfies `text` stay as they were typed.
        """
        from perpend.api.inputs import read_numbered

        return read_numbered(path, self.options(), 1, text)

    def files(self, *paths: Path) -> "FileSet":
        """Return the files that paths, patterns and folders stand for."""
        from perpend.blocks.files import FileSet

        found = FileSet.find(paths if paths[1:] else paths[0])
        return replace(found, options=self.options(), first=1)


class Scheduler(ExitStack):
    """The Dask scheduler at `address`, if any. It is first called on when files are `spread`."""

    def __init__(self, address: str | None) -> None:
        super().__init__()
        self.address = address

    def spread(self, files: "FileSet") -> "Blocks":
        """Return `files` as a table that the workers read."""
        from perpend.blocks.cluster import SpreadFiles, connected

        if not all(path.is_file() for path in files.paths if path.exists() or str(path) == "-"):
            raise InputError("The workers of a scheduler cannot read a pipe. Name a file.")
        opened = files.open()
        self.enter_context(connected(str(self.address)))
        return SpreadFiles(opened)


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Options that say where a result goes."""

    output: Annotated[tuple[Path, ...], Parameter(alias="-o")] = ()
    """Write a .csv, .tsv, .parquet, .xlsx, .json, .html, .png or .svg file. May be repeated."""
    table: str | None = None
    """Which of the result's tables a .csv, .tsv, .parquet or .xlsx file gets."""
    picture: str | None = None
    """Which of the result's pictures a .png or .svg file gets."""
    json: Annotated[bool, Parameter(negative=(), show_default=False)] = False
    """Print the whole result as JSON instead of a summary."""

    def deliver(self, job: Callable[[], "Result"], *, inputs: Sequence[Path | None]) -> None:
        """Check the outputs, run `job`, which reads `inputs`, then write and print its result."""
        from perpend.api.files import write_result
        from perpend.cli.progress import shown_on_terminal
        from perpend.output.json import json_pieces
        from perpend.output.text import printable

        self._check(inputs)
        with shown_on_terminal():
            result = job()
            notes = [
                note
                for path in self.output
                for note in write_result(result, path, self.table, self.picture)
            ]
            pieces = json_pieces(result.summary()) if self.json else iter([f"{result}\n".encode()])
            first = next(pieces)  # Costly tables are computed here.
        for note in notes:
            print(f"perpend: {printable(note)}", file=sys.stderr)
        sys.stdout.writelines(piece.decode() for piece in chain([first], pieces))

    def _check(self, inputs: Sequence[Path | None]) -> None:
        if not self.output:
            for option, value in (("table", self.table), ("picture", self.picture)):
                if value is not None:
                    raise InputError(f"--{option} chooses what a file gets. Name the file with -o.")
            return

        from perpend.output.files import check_output

        for path in self.output:
            check_output(path, inputs)
