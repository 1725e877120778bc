"""The result of `embed`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from perpend.api.embed.alignment import Alignment, aligned, axis_names
from perpend.api.embed.placer import Placer
from perpend.api.embed.prepared import Prepared
from perpend.api.embed.summary import summarise
from perpend.api.embed.variables import all_columns, arrows
from perpend.api.inputs import Data, is_dask
from perpend.api.result import Result
from perpend.arrays import Floats
from perpend.embedding import trust
from perpend.embedding.geometry import procrustes
from perpend.embedding.mapping import draw
from perpend.embedding.records import GapError, Map, Problem, Settings
from perpend.errors import check_whole
from perpend.parallel import serial_blas
from perpend.summary import Summary, Table

_WORST_PAIRS = 20
_NEIGHBOURS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Embedding(Result):
    """A map, and how far it can be trusted.

    `coordinates` is (n, dims), in the unit of the dissimilarities. `stress` is the method's own;
    a classical map reports the metric one. Where it is an estimate, `stress_error` is its standard
    error. `history` holds the stress at the start and after each step, and `path`, for a small
    map, the coordinates. `placer` is all that `place` needs. `color` names one of `columns`.
    """

    method: str
    coordinates: Floats
    stress: float
    stress_error: float | None
    history: Floats
    path: Floats | None
    stopped: str
    converged: bool
    color: Hashable | None
    notes: tuple[str, ...]
    placer: Placer
    _prepared: Prepared
    _map: Map
    _settings: Settings
    _more: tuple[Table, ...] = ()

    @property
    def dims(self) -> int:
        """The number of dimensions."""
        return self._settings.dims

    @property
    def steps(self) -> int:
        """The number of steps in `history`."""
        return len(self.history) - 1

    @property
    def exact(self) -> bool:
        """Whether every measured pair was used."""
        return self.stress_error is None

    @cached_property
    def points(self) -> pd.DataFrame:
        """Each object's coordinates (dim1, dim2, ...) and its `stress_share`; those sum to 1."""
        stresses = self._map.stresses
        table = self._labelled(self._prepared.for_all(self._map.coordinates), self._prepared.labels)
        table["stress_share"] = self._prepared.for_all(stresses / (stresses.sum() or 1))
        return table

    @cached_property
    def columns(self) -> pd.DataFrame:
        """The columns of the table and of `variables=`, row for row with `points`."""
        return all_columns(self._prepared)

    @cached_property
    def variables(self) -> pd.DataFrame:
        """Each column's arrow, or the centre of each category (see `kind`), and its `r_squared`.

        The columns that took no part in the distances come first; then the best fits lead.
        """
        prepared = self._prepared
        names = dict.fromkeys([*prepared.variables, *([self.color] * (self.color is not None))])
        inner = set(prepared.measure.columns.names if prepared.measure else ())
        y = prepared.for_all(self._map.coordinates)
        with serial_blas():
            return arrows(self.columns, list(names), inner, y)

    @property
    def eigenvalues(self) -> Floats | None:
        """Those of a classical map, falling: all, or for a large matrix those of the axes."""
        return self._map.classical.eigenvalues.copy() if self._map.classical else None

    @property
    def variance_shares(self) -> Floats | None:
        """The share of the variance on each axis of a classical map."""
        if not (classical := self._map.classical):
            return None
        variances: Floats = np.sum(self._map.coordinates**2, axis=0)
        return variances / (classical.total or np.nan)

    @cached_property
    def shepard(self) -> pd.DataFrame:
        """Pairs by rising dissimilarity, with their distances: all, or up to 50,000 at random."""
        with serial_blas():
            return self._pairs(trust.shepard(self._prepared.problem, self._map, self.method))

    @cached_property
    def worst_pairs(self) -> pd.DataFrame:
        """The pairs that add most to the stress, the worst first."""
        with serial_blas():
            found = trust.worst_pairs(self._prepared.problem, self._map, self.method, _WORST_PAIRS)
        return self._pairs(found)

    @property
    def classical(self) -> Floats | None:
        """The classical map of the same data, turned to match this one. None if it has gaps."""
        if (other := self._classical) is None:
            return None
        motion, _ = procrustes(other.coordinates, self._map.coordinates, stretch=False)
        return self._prepared.for_all(motion.apply(other.coordinates))

    @cached_property
    def _classical(self) -> Map | None:
        if self._map.classical:
            return self._map
        settings = Settings("classical", self.dims, seed=self._settings.seed)
        try:
            with serial_blas():
                return (
                    None
                    if self._map.gaps
                    else draw(Problem(self._prepared.problem.given), settings)
                )
        except GapError:
            return None

    def place(self, new: Data) -> Data:
        """Return the coordinates, (m, dims), of new objects. The map does not move.

        On a table's map, `new` has the same columns. Otherwise it has a row for each new object
        with its dissimilarities to those of the map, or is a list of such pairs. Each object is
        placed by itself, where its own stress is lowest; on a classical map, by projection.
        Dask input gives a lazy Dask array.
        """
        if is_dask(new):
            from perpend.api.embed.lazy import placed

            return placed(self.placer, new)
        return self.placer(new)

    def neighbourhoods(self, k: int | None = None) -> pd.DataFrame:
        """Return how well each object keeps its `k` nearest neighbours, by default 10.

        `preserved` is the share that are also its nearest on the map. `trustworthiness` falls
        below 1 as strangers come near, and `continuity` as neighbours move away. A large map is
        examined on a sample.
        """
        given = self._prepared.problem.given
        k = min(_NEIGHBOURS, max(1, (given.count - 1) // 2)) if k is None else k
        check_whole("k", k, least=1)
        with serial_blas():
            examined, scores = trust.neighbourhoods(given, self._map.coordinates, k)
        columns = ["preserved", "trustworthiness", "continuity"]
        return pd.DataFrame(scores, index=self._prepared.mapped[examined], columns=columns)

    def stress_by_dims(self, most: int = 5) -> pd.DataFrame:
        """Map the data again in 1 to `most` dimensions, and return the stress of each."""
        check_whole("most", most, least=1)

        def stress(dims: int) -> float:
            if dims == self.dims:
                return self.stress
            settings = replace(self._settings, dims=dims, start=None, spectrum=False)
            return draw(self._prepared.problem, settings).stress

        index = pd.RangeIndex(1, min(most, max(len(self._map.leader) - 1, 1)) + 1, name="dims")
        with serial_blas():
            return pd.DataFrame({"stress": [stress(dims) for dims in index]}, index=index)

    def align(self, other: "Embedding | Data", *, stretch: bool = True) -> Alignment:
        """Lay this map over another, or over a table of coordinates, matching objects by label.

        This is Procrustes analysis: a shift, a rotation or reflection, and with `stretch` a scale.
        """
        other = other.points if isinstance(other, Embedding) else other
        y = self._prepared.for_all(self._map.coordinates)
        return aligned(y, self._prepared.labels, other, stretch=stretch)

    def extended(self, *tables: Table, notes: tuple[str, ...] = ()) -> "Embedding":
        """Return this result with more tables and notes in its summary."""
        return replace(self, _more=(*self._more, *tables), notes=(*self.notes, *notes))

    def summary(self) -> Summary:
        return summarise(self, self._prepared, self._more)

    def _labelled(self, y: Floats, labels: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(y, index=labels, columns=axis_names(self.dims), copy=True)

    def _pairs(self, found: trust.Misfits) -> pd.DataFrame:
        labels = self._prepared.mapped
        columns = {"from": labels[found.first], "to": labels[found.second]}
        table = pd.DataFrame({**columns, "dissimilarity": found.delta, "distance": found.distance})
        if self.method == "nonmetric":
            table["disparity"] = found.target
        return table
