"""Blocks that Dask schedules: the partitions of its frames, or files that its workers read."""

import pickle
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial, reduce
from importlib.metadata import version
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from perpend import progress
from perpend.arrays import Ints
from perpend.blocks.base import Blocks, Chunk, Outcome, Wanted
from perpend.blocks.local import Files
from perpend.errors import InputError, import_extra
from perpend.parallel import serial_blas, spans
from perpend.phrases import named

dask = import_extra("dask", extra="dask")
da = import_extra("dask.array", extra="dask")
dd = import_extra("dask.dataframe", extra="dask")

# Summaries are merged this many at a time, in a tree.
_FAN_IN = 8
# This many partitions are fetched at a time, for a file to be written.
_AT_ONCE = 8
_CONNECT_SECONDS = 3
# Dask warns of a graph of over 10 MB. Work of half that goes to the cluster ahead of its graph.
_HEAVY_BYTES = 5_000_000


@dataclass(frozen=True, eq=False)
class _Sealed:
    """A function as one piece of data, which Dask neither takes apart nor sends with each task."""

    call: Callable[..., Any]


def _sealed(call: Callable[..., Any]) -> Any:
    return dask.delayed(_Sealed(call), traverse=False)


def _sent_ahead(sealed: Any) -> Any:
    """Leave work that holds a pool of donors on the cluster, for many graphs to refer to."""
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        return sealed.persist()


@serial_blas()
def _run(part: pd.DataFrame | _Sealed, work: _Sealed) -> Any:
    return work.call([Chunk.of(part)] if isinstance(part, pd.DataFrame) else part.call())


def _of_one(work: Callable[[Chunk], Outcome], chunks: Iterable[Chunk]) -> Outcome:
    """Unlike a lambda, this lets a result that holds a lazy table be pickled."""
    return work(*chunks)


def _merged(merge: _Sealed, *outcomes: Any) -> Any:
    return reduce(merge.call, outcomes)


class Cluster(Blocks):
    """A table in parts, each of which is one task."""

    @abstractmethod
    def _parts(self, wanted: Wanted) -> list[Any]:
        """Return, for each part, a delayed frame or a sealed function that yields its chunks."""

    @abstractmethod
    def lengths(self) -> Sequence[int]:
        """Return how many rows each part has."""

    def each(self, work: Callable[[Chunk], Outcome], wanted: Wanted) -> Iterator[Outcome]:
        tasks = self._tasks(_sent_ahead(_sealed(lambda chunks: list(map(work, chunks)))), wanted)
        for wave in spans(len(tasks), _AT_ONCE):
            for outcomes in dask.compute(*tasks[wave]):
                yield from outcomes
            progress.report("Fetching partitions", wave.stop, len(tasks))

    def fold(
        self,
        work: Callable[[Chunk], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome],
        wanted: Wanted,
    ) -> Outcome:
        """Only summaries leave the workers, and only the last of them reaches this process."""
        tasks = self._tasks(_sealed(lambda chunks: reduce(merge, map(work, chunks))), wanted)
        merged, how = dask.delayed(_merged), _sealed(merge)
        while len(tasks) > 1:
            tasks = [merged(how, *tasks[group]) for group in spans(len(tasks), _FAN_IN)]
        outcome: Outcome = tasks[0].compute()
        return outcome

    def sample(self, size: int, seed: int) -> tuple[pd.DataFrame, int]:
        """Return `size` rows at random, in their order, and the number of all rows.

        Which rows those are does not depend on the partitioning.
        """
        starts = list(accumulate(self.lengths(), initial=0))
        if not (total := starts[-1]):
            raise InputError("The table has no rows.")
        chosen = np.sort(np.random.default_rng(seed).choice(total, min(size, total), replace=False))
        shares = np.split(chosen, chosen.searchsorted(starts[1:-1]))
        run, parts = dask.delayed(_run), self._parts(self.columns)
        tasks = [
            run(part, _sealed(partial(_taken, at - start)))
            for part, at, start in zip(parts, shares, starts, strict=False)
            if len(at)
        ]
        return joined([frame for frames in dask.compute(*tasks) for frame in frames]), total

    def _tasks(self, sealed: Any, wanted: Wanted) -> list[Any]:
        run = dask.delayed(_run)
        return [run(part, sealed) for part in self._parts(wanted)]


def _taken(positions: Ints, chunks: Iterable[Chunk]) -> list[pd.DataFrame]:
    frames = []
    for chunk in chunks:
        here = positions.searchsorted(len(chunk.index))
        frames.append(chunk.take(positions[:here]))
        positions = positions[here:] - len(chunk.index)
    return frames


def joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put partitions one under another as Dask does, which unites their categories."""
    whole: pd.DataFrame = dd.dispatch.concat([each for each in frames if len(each)] or frames[:1])
    return whole.infer_objects()


class Partitions(Cluster):
    """A Dask frame, series or array. Each partition is one chunk."""

    keeps_order = True

    def __init__(self, data: Any) -> None:
        self.frame = as_frame(data)
        self.columns = list(self.frame.columns)
        if not self.frame.columns.is_unique:
            raise InputError("Some columns of the Dask frame share a name. Rename them.")

    def lengths(self) -> Sequence[int]:
        return _lengths(self.frame)

    def table(self, work: Callable[[Chunk], pd.DataFrame], wanted: Wanted) -> Any:
        """Return a lazy frame. `work` must give its columns for an empty chunk too."""
        frame = self._narrowed(wanted)
        meta, shared = work(Chunk.of(frame._meta)), _sealed(partial(_of_one, work))
        if len(pickle.dumps(work)) > _HEAVY_BYTES:
            shared = _sent_ahead(shared)
        table = frame.map_partitions(_run, shared, meta=meta, enforce_metadata=False)
        return table if meta.index.identical(frame._meta.index) else table.clear_divisions()

    def first_frames(self, rows: int) -> Iterator[pd.DataFrame]:
        tasks, start = self._tasks(_sealed(lambda chunks: chunks[0].frame.head(rows)), None), 0
        while start < len(tasks):
            yield from dask.compute(*tasks[start : 2 * start + 1])
            start = 2 * start + 1

    def _narrowed(self, wanted: Wanted) -> Any:
        """Keep the frame's own order of columns: after `categorize`, Dask fails on any other."""
        names = set(self.columns if wanted is None else wanted)
        return self.frame[[name for name in self.columns if name in names]]

    def _parts(self, wanted: Wanted) -> list[Any]:
        return list(self._narrowed(wanted).to_delayed())


class SpreadFiles(Cluster):
    """Files that the workers read, at the same paths as here."""

    def __init__(self, files: Files) -> None:
        self.columns, self.paths, self.first = files.columns, files.paths, files.first
        self._files, parts, lengths = files, files.parts(), files.lengths()
        if lengths is None:
            count = _sealed(lambda chunks: sum(len(chunk.index) for chunk in chunks))
            tasks = (dask.delayed(_run)(_sealed(partial(part, [], 0)), count) for part in parts)
            lengths = dask.compute(*tasks)
        self._filled = [(part, size) for part, size in zip(parts, lengths, strict=True) if size]
        self.notes = files.notes

    def lengths(self) -> Sequence[int]:
        return [size for _, size in self._filled]

    def first_frames(self, rows: int) -> Iterator[pd.DataFrame]:
        return self._files.first_frames(rows)

    def check_unchanged(self) -> None:
        self._files.check_unchanged()

    def _parts(self, wanted: Wanted) -> list[Any]:
        self.check_unchanged()
        starts = accumulate(self.lengths(), initial=self.first)
        pairs = zip(self._filled, starts, strict=False)
        return [_sealed(partial(part, wanted, start)) for (part, _), start in pairs]


def as_cluster(data: Any) -> Cluster:
    """Return Dask's data as blocks, unless it is that already."""
    return data if isinstance(data, Cluster) else Partitions(data)


def as_array(frame: Any, like: Any) -> Any:
    """Return a lazy frame as an array. Its chunks have known lengths if those of `like` do."""
    known = isinstance(like, da.Array) and not np.isnan(like.shape[0])
    return frame.to_dask_array(lengths=like.chunks[0] if known else None)


def _lengths(frame: Any) -> tuple[int, ...]:
    return tuple(map(int, frame.index.map_partitions(len).compute()))


def as_frame(data: Any) -> Any:
    """Return a Dask frame, series or array as a frame. An array's columns are numbered from 0."""
    if not isinstance(data, da.Array):
        return data.to_frame() if isinstance(data, dd.Series) else data
    if data.ndim not in (1, 2):
        raise InputError(f"An array must have rows and columns, but its shape is {data.shape}.")
    data = _measured(data[:, None] if data.ndim == 1 else data)
    return dd.from_dask_array(data.rechunk({1: -1}))


def _measured(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def with_columns(frame: Any, columns: Mapping[str, Any], *, labelled: bool) -> Any:
    """Return `frame` with more columns, matched by position as they are in memory.

    If its rows are `labelled`, a series must have the same labels. Dask's own `assign` would join
    on them instead, and pair the wrong rows wherever each partition counts from 0.
    """
    lengths = cache(partial(_lengths, frame))
    for name, values in columns.items():
        if isinstance(values, dd.DataFrame | pd.DataFrame) and len(values.columns) == 1:
            values = values[values.columns[0]]
        compare = labelled and isinstance(values, dd.Series | pd.Series)
        if compare and isinstance(values, dd.Series):
            parts = _cut_like(frame, name, values)
        else:
            parts = _cut_into(lengths(), name, values)
        meta = frame._meta.assign(**{name: parts._meta.array})
        options = {"meta": meta, "align_dataframes": False, "enforce_metadata": False}
        frame = frame.map_partitions(_with_column, parts, name, compare, **options)
    return frame


def _cut_like(frame: Any, name: str, series: Any) -> Any:
    if frame.known_divisions and series.known_divisions:
        if any(frame.divisions[end] != series.divisions[end] for end in (0, -1)):
            raise _other_labels(name)
        series = series.repartition(divisions=frame.divisions)
    if series.npartitions != frame.npartitions:
        raise _other_labels(name)
    return series


def _cut_into(lengths: tuple[int, ...], name: str, values: Any) -> Any:
    values = values.to_dask_array() if isinstance(values, dd.Series | dd.DataFrame) else values
    values = _measured(values) if isinstance(values, da.Array) else values
    if np.shape(values) not in ((sum(lengths),), (sum(lengths), 1)):
        raise InputError(
            f"{name} must have one value for each of the {sum(lengths):,} rows, "
            f"but its shape is {np.shape(values)}."
        )
    if isinstance(values, da.Array):
        return dd.from_dask_array(values.reshape(-1).rechunk((lengths,)))
    series = values if isinstance(values, pd.Series) else pd.Series(np.ravel(values))
    cuts = pairwise(accumulate(lengths, initial=0))
    parts = [dask.delayed(series.iloc[start:stop]) for start, stop in cuts]
    return dd.from_delayed(parts, meta=series.iloc[:0], verify_meta=False)


def _with_column(part: pd.DataFrame, values: pd.Series, name: str, compare: bool) -> pd.DataFrame:
    if compare and not part.index.equals(values.index):
        raise _other_labels(name)
    return part.assign(**{name: values.array})


def _other_labels(name: str) -> InputError:
    return InputError(
        f"{name} has other row labels than the table, or has them in another order or in other "
        "partitions. Take it from the same frame, or pass its values alone."
    )


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send Dask's work to the scheduler at `address` meanwhile."""
    distributed = import_extra("distributed", extra="dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check that it runs, and give its address "
            "as it printed it, like tcp://HOST:8786."
        ) from error
    with client:
        found = client.run(version, "perpend", on_error="return")
        if not found:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start some.")
        if others := [worker for worker, has in found.items() if has != version("perpend")]:
            raise InputError(
                f"perpend {version('perpend')} is not installed on {named('worker', others)}. "
                "Install it on the scheduler and on every worker."
            )
        try:
            yield
        except (distributed.KilledWorker, CancelledError) as error:
            raise InputError(f"The cluster at {address} gave up the work: {error}") from error
