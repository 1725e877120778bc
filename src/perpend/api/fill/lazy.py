"""Filling Dask's data: `apply` runs on every partition, with one pool of donors."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from perpend.api.fill.result import Filling
from perpend.api.inputs import Data, find_columns
from perpend.blocks.base import Chunk
from perpend.blocks.cluster import Cluster, Partitions, as_array, as_cluster, as_frame, da, joined
from perpend.blocks.long import Long, LongSummary
from perpend.errors import InputError, check_whole
from perpend.phrases import MOST_LISTED, counted
from perpend.summary import Summary

# The pool goes to every worker, and is searched for each partition. It has at most so many cells.
POOL_CELLS = 5_000_000
# A group under `by` has at least this many rows in a sampled pool, or all that it has.
_LEAST_IN_GROUP = 30
_PER_CELL = ("donors", "unfilled")


@dataclass(frozen=True, eq=False)
class _Applier:
    """Fills a chunk from the `pool`. Rows of files count from `first`, and are given `types`."""

    pool: Filling
    first: int = 0
    types: dict[Hashable, Any] | None = None

    def __call__(self, table: str, chunk: Chunk) -> pd.DataFrame:
        frame = chunk.frame if self.types is None else chunk.frame.astype(self.types)
        new: Data = frame.set_axis(frame.index - self.first) if self.first else frame
        traced = self.pool.trace(new)
        if self.pool._donors.label not in frame.columns:
            traced = replace(traced, _labels=frame.index)
        found: pd.DataFrame = getattr(traced, table)
        return _with_words_like(frame, found).set_axis(frame.index) if table == "frame" else found


def _with_words_like(given: pd.DataFrame, filled: pd.DataFrame) -> pd.DataFrame:
    """Keep the type of categories to which a donor added one, or Dask cannot join partitions."""
    filled = filled.copy(deep=False)
    for name in given.select_dtypes("category"):
        before, after = given[name].cat.categories, filled[name].cat.categories
        if after.dtype != before.dtype and pd.api.types.is_string_dtype(before):
            filled[name] = filled[name].cat.set_categories(after.astype(before.dtype), rename=True)
    return filled


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LazyFilling(Filling):
    """A filling of `count` rows, whose tables of rows and of cells are Dask's.

    `pool` is the filling of the donors alone, which `columns`, `check` and the pictures describe.
    """

    pool: Filling
    count: int
    _gap_count: int
    _reading_notes: tuple[str, ...]
    _data: Data
    _blocks: Cluster
    _applier: _Applier

    @cached_property
    def table(self) -> Data:
        """The filled table, of the kind that was given."""
        return _like(self._data, self.frame)

    @cached_property
    def frame(self) -> Any:
        """The filled table as a Dask frame."""
        return self._lazy("frame")

    @cached_property
    def donors(self) -> Any:
        """Each filled cell: its row and column, the donor, their distance, and the rule."""
        return self._lazy("donors")

    @cached_property
    def unfilled(self) -> Any:
        """Each gap that should have been filled and was not: its row and column, and the reason."""
        return self._lazy("unfilled")

    @cached_property
    def gaps(self) -> Any:
        """True where the given table has a gap."""
        return self._lazy("gaps")

    @cached_property
    def filled(self) -> Any:
        """True where a cell was filled."""
        return self._lazy("filled")

    @cached_property
    def columns(self) -> pd.DataFrame:
        """Each column in use, with the gaps that it has in the pool."""
        return self.pool.columns

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Which rows the donors are, and then the pool's own notes."""
        note = f"The donors are the whole table of {counted(self.count, 'row')}."
        if self._sampled:
            note = (
                f"The donors are a sample of {len(self._labels):,} of the {self.count:,} rows "
                f"(seed {self._donors.seed}), which the other notes and the table of columns "
                "describe. Gaps that remain in any row are in the table unfilled."
            )
        return (note, *self.pool.notes, *self._reading_notes)

    def for_picture(self, kind: str | None = None) -> Filling:
        return self.pool

    def summary(self) -> Summary:
        summary, blocks = self.pool.summary(), self._blocks
        labelled = not blocks.paths and summary.tables[0].keep_index
        each = partial(blocks.each, wanted=blocks.columns)
        long = {key: Long(partial(each, partial(self._applier, key)), False) for key in _PER_CELL}
        long["table"] = Long(partial(each, partial(self._applier, "frame")), labelled)
        verdict = summary.verdict
        if self._sampled:
            verdict = (
                f"{counted(self._gap_count, 'gap')} in {self.count:,} rows are filled as the "
                "table is computed or written, wherever the sample has a donor."
            )
        summary = replace(
            summary,
            verdict=verdict,
            notes=self.notes,
            tables=[table for table in summary.tables if table.key not in long],
            inputs=blocks.paths,
        )
        return LongSummary.of(summary, long, "table")

    @property
    def _sampled(self) -> bool:
        return len(self._labels) < self.count

    def _lazy(self, table: str) -> Any:
        lazy = self._blocks.table(partial(self._applier, table), self._blocks.columns)
        return lazy.clear_divisions() if table in _PER_CELL else lazy


def fill_spread(fill: Callable[..., Filling], data: Data, options: dict[str, Any]) -> Filling:
    """Return the lazy filling of `data`, from the donors that `fill` finds in all or some of it."""
    if options["draws"] is not None:
        raise InputError(
            "draws needs the whole table in memory, so it cannot be used with Dask. "
            "Leave it out, or fill a sample in memory."
        )
    check_whole("seed", options["seed"], least=0)
    blocks = as_cluster(data)
    size = POOL_CELLS // max(len(blocks.columns), 1)
    frame, count = blocks.sample(size, options["seed"])
    if (groups := find_columns(options["by"], frame.columns)) and len(frame) < count:
        frame = _with_small_groups(frame, blocks, groups)
    survey = _survey(blocks)
    gaps, types = survey.gaps, _common_types([*survey.examples.values()]) if blocks.paths else None
    labels, frame = frame.index, frame if types is None else frame.astype(types)
    # Ties are settled by a file's row numbers from 0, however they are shown.
    pool = fill(frame.set_axis(labels - blocks.first) if blocks.first else frame, **options)
    if pool._donors.label is None:
        pool = replace(pool, _labels=labels, _donors=replace(pool._donors, labels=labels))
    parts = {each.name: getattr(pool, each.name) for each in fields(Filling)}
    return LazyFilling(
        **parts,
        pool=pool,
        count=count,
        _gap_count=int(gaps[gaps.index.isin(pool._donors.wanted)].sum()),
        _reading_notes=tuple(dict.fromkeys([*blocks.notes, *survey.notes])),
        _data=data,
        _blocks=blocks,
        _applier=_Applier(_for_workers(pool, gaps), blocks.first, types),
    )


def applied(filling: Filling, new: Data) -> Data:
    """Return a Dask frame or array, filled lazily from the donors of `filling`."""
    frame, names = as_frame(new), filling._donors.frame.columns
    if isinstance(new, da.Array):  # It has only the order of its columns.
        filling.trace(frame._meta.to_numpy())
        frame = frame.rename(columns=dict(enumerate(names)))
    for name in names.intersection(frame.select_dtypes("category").columns):
        if frame[name].dtype != filling._donors.frame[name].dtype:  # A donor may add a category.
            frame = frame.assign(**{name: frame[name].cat.as_unknown()})
    blocks = Partitions(frame)
    gaps = None if filling._donors.flagged is None else _survey(blocks).gaps
    applier = _Applier(_for_workers(filling, gaps))
    return _like(new, blocks.table(partial(applier, "frame"), None))


def _like(given: Data, frame: Any) -> Data:
    if isinstance(given, da.Array):
        filled = as_array(frame, like=given)
        return filled[:, 0] if given.ndim == filled.shape[1] == 1 else filled
    return frame


def _for_workers(pool: Filling, gaps: pd.Series | None) -> Filling:
    """Return only what `trace` needs, with the same columns flagged in every partition."""
    donors = pool._donors
    if donors.flagged is not None and gaps is not None:
        gappy = (name for name in donors.wanted if gaps.get(name, 0))
        donors = replace(donors, flagged=list(dict.fromkeys([*donors.flagged, *gappy])))
    else:
        donors = replace(donors)
    return Filling(donors, None, None, None)  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Survey:
    """Each column's number of `gaps`, a few rows for each mix of types, and the reader's notes."""

    gaps: pd.Series
    examples: dict[object, pd.DataFrame]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, chunk: Chunk) -> "_Survey":
        frame, gaps = chunk.frame, chunk.frame.isna()
        rows: Any = np.unique(gaps.to_numpy().argmin(axis=0)) if len(frame) else []
        mix = (*map(str, frame.dtypes), *gaps.all())
        return cls(gaps.sum(), {mix: frame.take(rows)}, chunk.notes)

    def merge(self, other: "_Survey") -> "_Survey":
        notes = (self.notes + other.notes)[:MOST_LISTED]
        return _Survey(self.gaps + other.gaps, other.examples | self.examples, notes)


def _survey(blocks: Cluster) -> _Survey:
    return blocks.fold(_Survey.of, _Survey.merge, blocks.columns)


def _common_types(examples: list[pd.DataFrame]) -> dict[Hashable, Any]:
    """Return one type for each column whose type differs between chunks."""
    types = {}
    for name in examples[0]:
        if len({str(frame[name].dtype) for frame in examples}) > 1:
            shown = [frame[[name]] for frame in examples if frame[name].count()] or examples[:1]
            cells = joined(shown)[name]
            if not isinstance(cells.dtype, pd.CategoricalDtype):
                types[name] = (cells.convert_dtypes() if cells.dtype.kind in "iub" else cells).dtype
    return types


def _with_small_groups(
    sample: pd.DataFrame, blocks: Cluster, groups: list[Hashable]
) -> pd.DataFrame:
    """Give the groups of which the `sample` has few rows, or none, their first rows instead."""
    sizes = sample.groupby(groups, observed=True).transform("size")
    kept = sample[(sizes >= _LEAST_IN_GROUP).to_numpy()]
    enough, most = pd.MultiIndex.from_frame(kept[groups].drop_duplicates()), len(sample)

    def firsts(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame[~pd.MultiIndex.from_frame(frame[groups]).isin(enough)]
        if len(frame := frame.groupby(groups, observed=True).head(_LEAST_IN_GROUP)) > most:
            raise InputError(
                "by makes so many small groups that their donors do not fit in one pool. "
                "Widen the groups, or fill each partition by itself with map_partitions."
            )
        return frame

    def merge(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
        return firsts(joined([first, second]))

    return joined([kept, blocks.fold(lambda chunk: firsts(chunk.frame), merge, blocks.columns)])
