"""Parquet files, read a batch at a time however long their row groups are."""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from perpend import progress
from perpend.arrays import Floats, Ints
from perpend.blocks.base import Chunk, Outcome, Wanted
from perpend.blocks.local import Files, Part, lacking, numbered
from perpend.formats.layout import UNNAMED
from perpend.formats.parquet import column_values, explained, stored_names
from perpend.parallel import map_blocks, serial_blas, spans

_BATCH_CELLS = 2_200_000
_BATCH_ROWS = (1024, 131_072)
# Short row groups are joined into parts of at least this many rows.
_PART_ROWS = 250_000
# Without a buffer, Arrow reads all of a row group's column at once.
_BUFFER_BYTES = 2**16
# The summaries of this many parts wait to be merged. Those of wide tables are large.
_WAITING_CELLS = 4_000_000
# A thread holds some 6 MB of pages for each column that it reads. Beyond two threads, this many
# columns are open at once, whatever the number of cores.
_OPEN_COLUMNS = 90


class _Batch(Chunk):
    """Its `cells` map names to Arrow arrays."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = {name: self.column(name) for name in self.cells}
        return pd.DataFrame(columns, pd.RangeIndex(len(self.index)), copy=False).set_axis(
            self.index
        )

    def column(self, name: Hashable) -> pd.Series:
        return column_values(self.cells[name])

    def take(self, positions: Ints) -> pd.DataFrame:
        some = {name: cells.take(positions) for name, cells in self.cells.items()}
        return _Batch(some, self.index[positions]).frame

    def floats(self, name: Hashable) -> Floats | None:
        cells = self.cells[name]
        if not isinstance(cells, pa.DoubleArray | pa.FloatArray | pa.IntegerArray):
            return None
        return np.asarray(cells.to_numpy(zero_copy_only=False), dtype=np.float64)


@dataclass(frozen=True)
class _File:
    """`names` maps the table's columns to the file's. `constants` come from its folders' names."""

    path: Path
    metadata: Any
    names: Mapping[Hashable, str]
    constants: Mapping[Hashable, object]
    notes: tuple[str, ...]

    @classmethod
    def open(cls, path: Path, constants: Mapping[Hashable, object]) -> "_File":
        with explained(str(path)), pq.ParquetFile(path) as file:
            names, notes = stored_names(file.schema_arrow)
            return cls(path, file.metadata, names, constants, notes)


@dataclass(frozen=True)
class _Groups:
    """Some row groups of a file: `count` rows, which follow `before` others in it."""

    file: _File
    absolute: Path
    groups: range
    before: int
    count: int
    first: int

    def __call__(self, wanted: Wanted, start: int) -> Iterator[Chunk]:
        file = self.file
        wanted = [*file.names, *file.constants] if wanted is None else wanted
        if absent := [n for n in wanted if n not in file.names and n not in file.constants]:
            raise lacking(file.path, absent[0])
        stored = {name: file.names[name] for name in wanted if name in file.names}
        size = int(np.clip(_BATCH_CELLS // max(len(stored), 1), *_BATCH_ROWS))
        line, where = self.before + 1, f"{file.path}, row"
        options = {"metadata": file.metadata, "pre_buffer": False, "buffer_size": _BUFFER_BYTES}
        with explained(str(file.path)), pq.ParquetFile(self.absolute, **options) as reader:
            for batch in reader.iter_batches(size, self.groups, list(stored.values()), False):
                count, read = len(batch), dict(zip(batch.schema.names, batch.columns, strict=True))
                cells = {
                    name: read[stored[name]]
                    if name in stored
                    else pa.repeat(file.constants[name], count)
                    for name in wanted
                }
                index, lines = numbered(start, count, self.first), range(line, line + count)
                yield _Batch(cells, index, where, lines)
                start, line = start + count, line + count


class ParquetFiles(Files):
    """Folders below `root` with names like year=2024 give their files one more column."""

    def __init__(self, paths: Sequence[Path], first: int, root: Path) -> None:
        super().__init__(paths, first)
        files = list(map(_File.open, paths, _constants(paths, root)))
        files = [file for file in files if file.metadata.num_rows]
        names = dict.fromkeys(name for file in files for name in (*file.names, *file.constants))
        # pandas stores an index only where it is not a plain count.
        everywhere = all(UNNAMED in file.names for file in files)
        self.columns = [name for name in names if name != UNNAMED or everywhere]
        self.notes = tuple(dict.fromkeys(note for file in files for note in file.notes))
        self._parts = [part for file in files for part in _cut(file, first)]
        self._starts = list(accumulate((part.count for part in self._parts), initial=first))

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        pairs = zip(self._parts, self._starts, strict=False)
        return chain.from_iterable(part(wanted, start) for part, start in pairs)

    def parts(self) -> list[Part]:
        return list(self._parts)

    def lengths(self) -> Sequence[int]:
        return [part.count for part in self._parts]

    def fold(
        self,
        work: Callable[[Chunk], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome],
        wanted: Wanted,
    ) -> Outcome:
        """Let each thread read a part of its own, and work on each batch while it is in cache."""

        def folded(i: int) -> Outcome:
            return reduce(merge, map(work, self._parts[i](wanted, self._starts[i])))

        def outcomes() -> Iterator[Outcome]:
            count, width = len(self._parts), len(wanted or self.columns)
            size = int(np.clip(_WAITING_CELLS // (width + 2) ** 2, 2, 64))
            with serial_blas() as threads:
                readers = max(2, _OPEN_COLUMNS // width)
            for wave in spans(count, size if threads <= readers else min(size, readers)):
                yield from map_blocks(folded, range(count)[wave])
                progress.report("Reading blocks", wave.stop, count)

        self.check_unchanged()
        merged = reduce(merge, outcomes())
        self.check_unchanged()
        return merged


def _cut(file: _File, first: int) -> Iterator[_Groups]:
    groups, absolute = file.metadata.num_row_groups, file.path.absolute()
    start = before = count = 0
    for stop in range(1, groups + 1):
        count += file.metadata.row_group(stop - 1).num_rows
        if count >= _PART_ROWS or (count and stop == groups):
            yield _Groups(file, absolute, range(start, stop), before, count, first)
            start, before, count = stop, before + count, 0


def _constants(paths: Sequence[Path], root: Path) -> list[Mapping[Hashable, object]]:
    """Return, for each file, the columns that folders below `root` stand for."""
    below = [Path(os.path.abspath(path)).relative_to(root) for path in paths]
    if not any("=" in str(path.parent) for path in below):
        return [{}] * len(paths)

    import pyarrow.dataset as ds
    from pyarrow.fs import LocalFileSystem

    names, base = [(root / path).as_posix() for path in below], root.as_posix()
    options = ds.FileSystemFactoryOptions(base, ds.HivePartitioning.discover())
    with explained(str(root)):
        factory = ds.FileSystemDatasetFactory(
            LocalFileSystem(), names, ds.ParquetFileFormat(), options
        )
        # The folders' schema alone: polars stores such a column in the files too, as another type.
        hive = ds.HivePartitioning(factory.inspect(fragments=0))
        return [ds.get_partition_keys(hive.parse(path.as_posix())) for path in below]
