"""A table file as it was read."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from perpend.errors import InputError

Location = str | PathLike[str]


@dataclass(frozen=True)
class ReadOptions:
    """What the user settled about a file. `None` leaves the decision to the reader."""

    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None


@dataclass(frozen=True)
class TableFile:
    """The typed columns of a file, and notes on whatever about it was not the plain case."""

    frame: pd.DataFrame
    notes: tuple[str, ...]
    path: Path


def read_file(path: Location, options: ReadOptions | None = None) -> TableFile:
    """Read the table at `path`."""
    options = options or ReadOptions()
    try:
        frame = pd.read_csv(
            path,
            sep=options.separator or ",",
            encoding=options.encoding,
            header=None if options.header is False else 0,
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from error
    return TableFile(frame, (), Path(path))
