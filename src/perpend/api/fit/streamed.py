"""The result of a fit whose rows were read in blocks, and are read again for what needs them."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from perpend.api.fit.pieces import Ledger, Piece, Pieces, Some
from perpend.api.fit.questions import Extent
from perpend.api.fit.result import Fit
from perpend.api.fit.source import Omissions, reasons
from perpend.api.fit.tables import FormulaSource
from perpend.blocks.base import CannotStreamError, stacked
from perpend.blocks.long import Long, LongSummary
from perpend.linear.moments import shifted
from perpend.parallel import serial_blas
from perpend.regression import influence
from perpend.regression.checks import KINDS, Examination, Findings, Sums
from perpend.regression.formula.design import Design
from perpend.regression.geometry import Geometry
from perpend.regression.model import Model
from perpend.regression.rows import ChangedDataError
from perpend.summary import Summary, Table

MOST_FLAGGED = 1000
MOST_INFLUENTIAL = 10
_BRIEF_INFLUENTIAL = 5


@dataclass(frozen=True, kw_only=True)
class StreamedSource(FormulaSource):
    """`whole` fits the same model in memory, if the data is one file that fits there."""

    pieces: Pieces
    ledger: Ledger
    whole: Callable[[], Fit] | None

    def omissions(self) -> Omissions:
        return self.ledger.omissions(self.pieces.reader.keys)


@dataclass(frozen=True)
class _Audit:
    """The checks' sums, how many rows stand out in each way, and the worst of those `rows`."""

    sums: Sums
    counts: Any
    rows: pd.DataFrame

    @classmethod
    def of(cls, examination: Examination, design: Design, piece: Piece) -> "_Audit":
        work = partial(examination.summarise, strongest=MOST_INFLUENTIAL)
        sums = reduce(Sums.merge, map(work, piece.rows(design).blocks()))
        excesses, (at, h, t, cook) = examination.excesses(sums.unusual), sums.unusual
        at = at.astype(np.intp)
        columns = {"leverage": h, "studentized": t, "cooks_distance": cook}
        columns["pull"] = np.nan_to_num(cook if examination.least_squares else h)
        rows = pd.DataFrame(columns | dict(zip(KINDS, excesses, strict=True)), piece.labels[at])
        if piece.chunk.where:
            rows["place"] = piece.chunk.places(piece.positions(at))
        return cls(sums, np.count_nonzero(excesses, axis=1), rows)._trimmed()

    def merge(self, other: "_Audit") -> "_Audit":
        rows = stacked([self.rows, other.rows])
        return _Audit(self.sums.merge(other.sums), self.counts + other.counts, rows)._trimmed()

    def worst(self, column: str, most: int) -> Any:
        """Return the positions of the rows with the largest positive values."""
        sizes = self.rows[column].to_numpy()
        return np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]

    def _trimmed(self) -> "_Audit":
        """Keep the worst rows only. Of the sums' own, the checks need the outliers that pull."""
        kept = [self.worst("pull", MOST_INFLUENTIAL), *(self.worst(k, MOST_FLAGGED) for k in KINDS)]
        unusual = self.sums.unusual
        pulling = unusual[:, np.argsort(-unusual[3], kind="stable")[:MOST_INFLUENTIAL]]
        rows = self.rows.take(np.unique(np.concatenate(kept)))
        return _Audit(replace(self.sums, unusual=pulling), self.counts, rows)


@dataclass(frozen=True, repr=False, eq=False)
class StreamedFit(Fit):
    """A fit to files or to Dask. Its tables of rows are pandas for files, and lazy for Dask."""

    _source: StreamedSource

    @cached_property
    def rows(self) -> Any:
        """Each row's fitted value, residual, leverage and influence."""
        return self._source.pieces.table(self._per_row["rows"])

    @cached_property
    def dfbetas(self) -> Any:
        """How far deleting each row moves each coefficient, in its standard errors."""
        return self._source.pieces.table(self._per_row["dfbetas"])

    @cached_property
    def dropped(self) -> Any:
        """Why each row that was left out was, by its label."""
        return self._source.pieces.table(_dropped)["reason"]

    @cached_property
    def flagged(self) -> pd.DataFrame:
        """The rows that the notes single out, and for what: the worst 1,000 of each kind."""
        marks = self._audit.rows[list(KINDS)] > 0
        return marks[marks.any(axis=1).to_numpy()]

    @cached_property
    def influential(self) -> pd.DataFrame:
        """The ten rows of largest Cook's distance, or for ridge of largest leverage."""
        audit, deletion = self._audit, ["studentized", "cooks_distance"] * (self.method == "ols")
        rows = audit.rows.take(audit.worst("pull", MOST_INFLUENTIAL))
        return rows.filter(["leverage", *deletion, "place"])

    @cached_property
    def predictors(self) -> pd.DataFrame:
        """The columns that the right side uses, as they were given, in the rows used."""
        return self.in_memory("predictors").predictors

    @property
    def weights(self) -> Any:
        """The precision of each row used, if any were given."""
        return self._source.pieces.table(_weights)["weight"] if self._source.weighted else None

    @cached_property
    def geometry(self) -> Geometry:
        """The fit as a projection, for which the data is read whole."""
        return self.in_memory("geometry").geometry

    def in_memory(self, need: str = "This") -> Fit:
        if self._source.whole is None:
            raise CannotStreamError(
                f"{need} needs all rows in memory, and these were read in blocks. "
                "Fit a table in memory, such as a sample of them."
            )
        self._source.pieces.blocks.check_unchanged()
        return self._source.whole()

    def for_picture(self, kind: str | None = None) -> Fit:
        return self if kind in (None, "coefficients") else self.in_memory(f"The picture {kind}")

    def summary(self) -> Summary:
        summary, pieces = super().summary(), self._source.pieces
        long = {
            table.key: Long(partial(pieces.each, self._per_row[table.key]))
            for table in summary.tables
            if table.key in self._per_row
        }
        tables = [table for table in summary.tables if table.key not in long]
        title = "Most influential rows" if self.method == "ols" else "Rows of most leverage"
        title += " (for every row, write the table rows to a .parquet or .csv file)"
        brief = _BRIEF_INFLUENTIAL if self._checked else 0
        influential = Table("influential", title, lambda: self.influential, brief)
        tables.insert([table.key for table in tables].index("flagged"), influential)
        return LongSummary.of(replace(summary, tables=tables), long)

    @property
    def _per_row(self) -> Mapping[str, Callable[[Piece], pd.DataFrame]]:
        parts = self._source.design, self._model, self.method == "ols"
        return {
            "rows": partial(_measures, *parts),
            "dfbetas": partial(_dfbetas, *parts, self._names.rename(None)),
            "dropped": _dropped,
        }

    @cached_property
    @serial_blas()
    def _audit(self) -> _Audit:
        work = partial(_Audit.of, self._examination, self._source.design)
        return self._source.pieces.fold(work, _Audit.merge)

    @property
    def _checked(self) -> bool:
        """Whether the rows could be read again."""
        with suppress(ChangedDataError):
            return bool(self._audit)
        return False

    @cached_property
    def _findings(self) -> Findings:
        return self._examination.finish(self._audit.sums)

    def _standing_out(self) -> Mapping[str, Collection[object]]:
        audit = self._audit
        return {
            kind: Some(int(count), tuple(audit.rows.index[audit.worst(kind, MOST_FLAGGED)]))
            for kind, count in zip(KINDS, audit.counts, strict=True)
        }

    @cached_property
    def _extent(self) -> Extent:
        design, factor, names = self._source.design, self._model.factor, list(self._source.kinds)

        def extent(piece: Piece) -> Extent:
            return Extent.of(piece.rows(design), {n: piece.columns[n] for n in names}, factor)

        return self._source.pieces.fold(extent, Extent.merge)


def _measures(design: Design, model: Model, deletion: bool, piece: Piece) -> pd.DataFrame:
    lines = np.empty((len(influence.MEASURES), len(piece.labels)))
    for block in piece.rows(design).blocks():
        lines[:, block.span] = influence.measures(block, model, deletion)
    return pd.DataFrame(lines.T, piece.labels, list(influence.MEASURES), copy=False)


def _dfbetas(
    design: Design, model: Model, deletion: bool, names: pd.Index, piece: Piece
) -> pd.DataFrame:
    measures = _measures(design, model, deletion, piece)
    h, t = (measures[name].to_numpy() for name in ("leverage", "studentized"))
    mapping, lines = influence.dfbetas_map(model), np.empty((len(names), len(h)))
    for block in piece.rows(design).blocks():
        at = block.span
        influence.dfbetas(shifted(block, model.factor.shift), mapping, t[at], h[at], lines[:, at])
    return pd.DataFrame(lines.T, piece.labels, names, copy=False)


def _dropped(piece: Piece) -> pd.DataFrame:
    return reasons(piece.left_out, piece.all_labels).to_frame()


def _weights(piece: Piece) -> pd.DataFrame:
    return pd.DataFrame({"weight": piece.weights}, piece.labels)
