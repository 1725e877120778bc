"""The options that the four verbs share: how files are read, and where results go."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from perpend.api.result import Result
    from perpend.formats.table import ReadOptions, TableFile

# A path on the command line. "-" is standard input.
File = Annotated[Path, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """Options that settle what the reader would otherwise decide."""

    separator: str | None = None
    """The character between cells."""
    encoding: str | None = None
    """The text encoding, such as cp1251."""
    header: bool | None = None
    """Whether the first row names the columns."""

    def options(self) -> "ReadOptions":
        """Return these options in the reader's own form."""
        from perpend.formats.table import ReadOptions

        return ReadOptions(**asdict(self))

    def table(self, path: Path) -> "TableFile":
        """Read a table, with its rows numbered from 1 as people count them."""
        import pandas as pd

        from perpend.formats.table import read_file

        file = read_file(path, self.options())
        numbers = pd.RangeIndex(1, len(file.frame) + 1, name="row")
        return replace(file, frame=file.frame.set_axis(numbers))


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Options that say where a result goes."""

    output: Annotated[tuple[Path, ...], Parameter(alias="-o")] = ()
    """Write the result to this file. May be repeated."""
    table: str | None = None
    """Which of the result's tables a .csv or .parquet file gets."""
    json: Annotated[bool, Parameter(negative=())] = False
    """Print the whole result as JSON instead of a summary."""

    def deliver(self, job: Callable[[], "Result"], *, inputs: Sequence[Path | None]) -> None:
        """Run `job`, which reads `inputs`, then print and write its result."""
        from perpend.api.files import write
        from perpend.output.json import as_json

        result = job()
        for path in self.output:
            write(result, path, table=self.table)
        print(as_json(result.summary()) if self.json else result)
