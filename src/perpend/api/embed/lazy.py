"""Maps of Dask's data: a sample is mapped, and `place` runs on every partition."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from perpend.api.embed.alignment import axis_names
from perpend.api.embed.placer import Placer
from perpend.api.embed.result import Embedding
from perpend.api.inputs import Data
from perpend.arrays import Floats
from perpend.blocks.base import Chunk
from perpend.blocks.cluster import Cluster, Partitions, as_array, as_cluster
from perpend.blocks.long import Long, LongSummary
from perpend.embedding.sources import Selection, Source
from perpend.errors import InputError, check_whole
from perpend.phrases import counted
from perpend.summary import Summary

# The sample sets the scaling and supplies the landmarks. It has at most so many rows and cells.
SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 10_000_000
_LEAST_SAMPLE_ROWS = 2000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LazyEmbedding(Embedding):
    """`points` and `coordinates` are Dask's, and cover all `count` rows.

    All else describes the map of the `sample`.
    """

    sample: Embedding
    count: int
    _blocks: Cluster

    @cached_property
    def points(self) -> Any:
        """Each row's coordinates, `stress_share` and `color`. The shares sum to about 1."""
        return self._blocks.table(self._place, self._blocks.columns)

    def for_picture(self, kind: str | None = None) -> Embedding:
        return self.sample

    def summary(self) -> Summary:
        summary = replace(self.sample, notes=self.notes, _more=self._more).summary()
        tables = [
            replace(table, key="sample", title="Points of the sample")
            if table.key == "points"
            else table
            for table in summary.tables
        ]
        summary = replace(summary, tables=tables, inputs=(*summary.inputs, *self._blocks.paths))
        long = {"points": Long(partial(self._blocks.each, self._place, self._blocks.columns))}
        return LongSummary.of(summary, long, "points" if tables[0].key == "sample" else None)

    @cached_property
    def _place(self) -> Callable[[Chunk], pd.DataFrame]:
        """Estimate all rows' stress from the sample, so that each partition stands by itself."""
        prepared, drawn = self.sample._prepared, self.sample._map
        assert prepared.rows is not None
        stress = _ToAnchors(self.placer, prepared.rows).stresses(drawn.coordinates).sum()
        total = stress * self.count / len(prepared.labels)
        return partial(_points, self.placer, self.color, total or 1.0)


class _ToAnchors(Source):
    """The dissimilarities from measured `rows` to the anchors of a table's map."""

    def __init__(self, placer: Placer, rows: Floats) -> None:
        self.placer, self.rows, self.count = placer, rows, len(rows)

    def between(self, rows: Selection, columns: Selection) -> Floats:
        assert self.placer.measure is not None
        assert self.placer.rows is not None
        return self.placer.measure.between(self.rows[rows], self.placer.rows)

    def stresses(self, spots: Floats) -> Floats:
        """Return each row's own stress at its spot, as a landmark map in memory has it."""
        return self.placer.anchors.stresses_at(self, spots)


def embed_spread(embed: Callable[..., Embedding], data: Data, options: dict[str, Any]) -> Embedding:
    """Return the map that `embed` makes of a sample of `data`, with every row placed on it."""
    by_row = not isinstance(options["start"], str | list | tuple | None)
    refused = {name: options[name] is not None for name in ("weights", "variables")}
    for name, given in (refused | {"exact": options["exact"], "start": by_row}).items():
        if given:
            raise InputError(
                f"{name} concerns every row, and with Dask only a sample is mapped before the "
                f"rest are placed. Leave {name} out, or map a table in memory."
            )
    check_whole("seed", options["seed"], least=0)
    blocks = as_cluster(data)
    size = int(
        np.clip(SAMPLE_CELLS // max(len(blocks.columns), 1), _LEAST_SAMPLE_ROWS, SAMPLE_ROWS)
    )
    frame, count = blocks.sample(size, options["seed"])
    sample = embed(frame, **options)
    which = f"all {counted(count, 'row')}"
    if len(frame) < count:
        which = f"a sample of {len(frame):,} of the {count:,} rows (seed {options['seed']})"
    note = (
        f"The map was made from {which}, which its stress and other notes describe. "
        "For the table points, each row is placed on it by itself."
    )
    parts = {each.name: getattr(sample, each.name) for each in fields(Embedding)}
    parts["notes"] = (note, *sample.notes, *blocks.notes)
    if isinstance(blocks, Partitions):
        parts["coordinates"] = placed(sample.placer, data)
    return LazyEmbedding(**parts, sample=sample, count=count, _blocks=blocks)


def placed(placer: Placer, new: Data) -> Data:
    """Return the coordinates of a Dask frame's or array's rows, as a lazy array."""
    return as_array(Partitions(new).table(partial(_placed, placer), None), like=new)


def _placed(placer: Placer, chunk: Chunk) -> pd.DataFrame:
    frame, axes = chunk.frame, axis_names(placer.anchors.coordinates.shape[1])
    if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        frame = frame.set_axis(pd.RangeIndex(frame.shape[1]), axis=1)
    label: Any = placer.label
    own = label in frame.columns and label != frame.index.name
    labels = pd.Index(frame[label]) if own else frame.index
    return pd.DataFrame(placer(frame) if len(frame) else np.empty((0, len(axes))), labels, axes)


def _points(placer: Placer, color: Hashable | None, total: float, chunk: Chunk) -> pd.DataFrame:
    points, measure = _placed(placer, chunk), placer.measure
    spots, shares = points.to_numpy(), np.full(len(points), np.nan)
    if (known := ~np.isnan(spots[:, 0])).any():
        assert measure is not None
        rows = measure.rows(measure.columns.encode(chunk.frame)[known], points.index[known])
        shares[known] = _ToAnchors(placer, rows).stresses(spots[known]) / total
    points["stress_share"] = shares
    if color is not None and color not in (*points.columns, points.index.name):
        points[color] = chunk.frame[color].array
    return points
