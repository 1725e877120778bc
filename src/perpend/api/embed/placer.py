"""What is needed to put new objects on a map, and no more."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from perpend.api.embed.lists import is_pair_list, names_an_end, pair_list
from perpend.api.embed.matrices import as_numbers, refuse_value
from perpend.api.embed.measure import Measure
from perpend.api.embed.prepared import Prepared
from perpend.api.inputs import Data, Input, as_table
from perpend.arrays import Floats
from perpend.embedding.classical import Projection
from perpend.embedding.placing import Anchors
from perpend.embedding.records import Map
from perpend.embedding.sources import BLOCK_CELLS
from perpend.errors import InputError
from perpend.formats.table import read_file
from perpend.parallel import map_blocks, serial_blas, spans
from perpend.phrases import agreeing, listed, named

# A new object this many times further out than the map is wide overflows single precision.
_FARTHEST = 1e12


@dataclass(frozen=True)
class Placer:
    """Places new objects: `placer(new)`. It pickles, and holds only the anchors of a large table.

    A table's map has the `measure` and the anchors' `rows`. Any other has its objects' `labels`.
    """

    anchors: Anchors
    projection: Projection | None
    measure: Measure | None
    rows: Floats | None
    labels: pd.Index | None
    label: object = None

    @classmethod
    def of(cls, prepared: Prepared, drawn: Map) -> "Placer":
        """Return the placer for a finished map."""
        rows, members = prepared.rows, drawn.anchors.members
        if rows is not None and len(members) < len(rows):
            rows = rows[members]
        projection = drawn.classical.projection if drawn.classical else None
        labels = prepared.labels if rows is None else None
        return cls(drawn.anchors, projection, prepared.measure, rows, labels, prepared.labels.name)

    def __call__(self, new: Data) -> Floats:
        """Return the coordinates of `new`, (m, dims)."""
        return self.labelled(new)[1]

    @serial_blas()
    def labelled(self, new: Data) -> tuple[pd.Index, Floats]:
        """Return the labels of `new` and its coordinates."""
        if isinstance(new, str | PathLike):
            new = read_file(new, text=names_an_end if self.measure is None else None)
        if isinstance(new, Mapping) and not any(map(np.ndim, new.values())):
            new = pd.DataFrame([new])
        elif isinstance(new, pd.Series):
            new = new.to_frame().T.infer_objects()
        elif isinstance(new, np.ndarray | list | tuple) and len(new) and np.isscalar(new[0]):
            single_column = self.measure is not None and len(self.measure.columns.used) == 1
            new = [[cell] for cell in new] if single_column else [list(new)]
        table = as_table(new)
        frame = table.frame
        if self.measure is not None and self.rows is not None:
            return self._from_rows(frame, self.measure, self.rows)
        assert self.labels is not None
        # Rows of dissimilarities have labels in their first column at most.
        if is_pair_list(frame) or (frame.shape[1] in (3, 4) and is_string_dtype(frame.iloc[:, 1])):
            return self._from_pairs(table, self.labels)
        return self._from_matrix(frame, self.labels)

    def _from_rows(
        self, frame: pd.DataFrame, measure: Measure, anchors: Floats
    ) -> tuple[pd.Index, Floats]:
        names = measure.columns.names
        if frame.columns.equals(pd.RangeIndex(len(names))):
            frame = frame.set_axis(pd.Index(names, tupleize_cols=False), axis=1)
        elif isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] != measure.width:
            raise InputError(
                f"The new rows have {frame.shape[1]} columns, but the map's had {measure.width}."
            )
        labels = frame.index
        if len(frame.columns) and frame.columns[0] not in names:
            first = frame.iloc[:, 0]
            if self.label in frame.columns:
                labels = pd.Index(frame[self.label])
            elif first.is_unique and is_string_dtype(first):
                labels = pd.Index(first).rename(self.label)
        values = measure.columns.encode(frame)

        def block(at: slice) -> Floats:
            rows = measure.rows(values[at], labels[at])
            if self.projection and self.projection.of_rows:
                spots = self.projection.apply(rows)
                if (gappy := np.isnan(spots[:, 0])).any():
                    spots[gappy] = self._settled(measure.between(rows[gappy], anchors))
                return spots
            return self._placed(measure.between(rows, anchors))

        blocks = spans(len(values), max(1, 4 * BLOCK_CELLS // len(anchors)))
        return labels, self._stacked(map_blocks(block, blocks, task="Placing new rows"))

    def _from_matrix(self, frame: pd.DataFrame, known: pd.Index) -> tuple[pd.Index, Floats]:
        """Place rows of dissimilarities, whose columns are the map's objects or some of them."""
        if isinstance(frame.columns, pd.RangeIndex):
            if frame.shape[1] != len(known):
                raise InputError(
                    f"Each new object needs {len(known):,} dissimilarities, one to each object of "
                    f"the map and NaN for a gap, but these rows have {frame.shape[1]:,}."
                )
            order = np.arange(len(known))
        else:
            order = known.astype(str).get_indexer(frame.columns.astype(str))
            if len(order) > 1 and order[0] < 0 and frame.dtypes.iloc[0].kind != "f":
                frame, order = frame.set_index(frame.columns[0]).rename_axis(None), order[1:]
            if (order < 0).any():
                raise InputError(
                    f"The map has no {named('object', frame.columns[order < 0])}. Name each "
                    f"column for one of its objects: {listed(known)}."
                )
        values = as_numbers(frame, "new dissimilarities")
        if (wrong := np.isinf(values) | (values < 0)).any():
            i, j = np.argwhere(wrong)[0]
            refuse_value("dissimilarity", [frame.index[i], known[order[j]]], values[i, j])

        def block(at: slice) -> Floats:
            delta = np.full((at.stop - at.start, len(known)), np.nan)
            delta[:, order] = np.abs(values[at])
            return self._placed(delta[:, self.anchors.members])

        blocks = spans(len(values), max(1, 4 * BLOCK_CELLS // len(known)))
        spots = self._stacked(map_blocks(block, blocks, task="Placing new objects"))
        return frame.index, _all_placed(frame.index, spots)

    def _from_pairs(self, table: Input, known: pd.Index) -> tuple[pd.Index, Floats]:
        """Place the objects that a list names and the map lacks, each by its pairs to the map."""
        labels, ends, delta, weight, _ = pair_list(table)
        anchor = known[self.anchors.members].astype(str).get_indexer(labels.astype(str))
        new = np.flatnonzero(~labels.astype(str).isin(known.astype(str)))
        own, other = np.concatenate([ends, ends[:, ::-1]]).T
        delta, weight = np.tile(delta, 2), np.tile(weight, 2)
        used = np.flatnonzero((anchor[other] >= 0) & ~np.isnan(delta) & (weight > 0))
        used = used[np.argsort(own[used], kind="stable")]
        starts, stops = (np.searchsorted(own[used], new, side) for side in ("left", "right"))
        spots = np.full((len(new), self.anchors.coordinates.shape[1]), np.nan)
        for row in np.flatnonzero(stops > starts):
            pairs = used[starts[row] : stops[row]]
            coordinates = self.anchors.coordinates[anchor[other[pairs]]]
            few = replace(self.anchors, coordinates=coordinates, masses=weight[pairs], doubtful=0.0)
            spots[row] = replace(self, anchors=few)._settled(np.abs(delta[None, pairs]))
        return labels[new], _all_placed(labels[new], spots)

    def _placed(self, delta: Floats) -> Floats:
        """Project onto a classical map. Other maps, and objects with gaps, need a descent."""
        if self.projection is None:
            return self._settled(delta)
        spots = self.projection.apply(delta**2)
        if (gappy := np.isnan(spots[:, 0])).any():
            spots[gappy] = self._settled(delta[gappy])
        return spots

    def _settled(self, delta: Floats) -> Floats:
        if np.fmax.reduce(delta, axis=None) > _FARTHEST * self.anchors.unit:
            raise InputError(
                f"A new object lies over {_FARTHEST:g} times further out than the map is wide. "
                "Check its values and their unit."
            )
        return self.anchors.place(delta)[0]

    def _stacked(self, parts: list[Floats]) -> Floats:
        return np.vstack([self.anchors.coordinates[:0], *parts])


def _all_placed(labels: pd.Index, spots: Floats) -> Floats:
    if len(lost := labels[np.isnan(spots[:, 0])]):
        raise InputError(
            f"New {named('object', lost)} {agreeing(lost, 'has', 'have')} no measured "
            "dissimilarity to an object of the map. Give at least one, and three to pin it down."
        )
    return spots
