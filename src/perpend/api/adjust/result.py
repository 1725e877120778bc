"""The result of `adjust`."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from perpend.api.adjust import notes, tables
from perpend.api.adjust.names import positions
from perpend.api.adjust.sources import Survey
from perpend.api.adjust.summary import summary_of
from perpend.api.adjust.suspects import suspects_table
from perpend.api.result import Result
from perpend.arrays import Ints
from perpend.errors import InputError
from perpend.network.analysis import Analysis
from perpend.network.closures import DEVIATIONS_ALLOWED, Closures, closures_of
from perpend.network.model import UNIT_NAMES
from perpend.parallel import serial_blas
from perpend.summary import Summary


class HeightDifference(NamedTuple):
    """An adjusted height difference in metres, and its deviation."""

    dh: float
    sigma_mm: float


@dataclass(frozen=True, repr=False, eq=False)
class Adjustment(Result):
    """An adjusted survey network. Its tables and notes are computed on first use.

    `solver` made the residuals.
    """

    solver: str
    _analysis: Analysis
    _survey: Survey
    _k: float | None
    _between: Ints

    @cached_property
    @serial_blas()
    def points(self) -> pd.DataFrame:
        """Coordinates in metres and their deviations in mm; NaN where they were not determined."""
        return tables.points_table(self._analysis)

    @cached_property
    @serial_blas()
    def observations(self) -> pd.DataFrame:
        """Each observation that was used. Its `residual` is adjusted minus observed."""
        return tables.observations_table(self._analysis)

    @cached_property
    @serial_blas()
    def suspects(self) -> pd.DataFrame:
        """The likely blunders in observations and fixed points, the likeliest first."""
        return suspects_table(self._analysis)

    @cached_property
    def loops(self) -> pd.DataFrame:
        """Independent levelling loops and lines between known heights, those that fail first."""
        return tables.loops_table(self._closures, self._survey.network.points.names)

    @cached_property
    def loop_observations(self) -> pd.DataFrame:
        """The observations along each of `loops`."""
        return tables.loop_observations_table(self._closures)

    @cached_property
    def dropped(self) -> pd.DataFrame:
        """The observations that were not used, each with its reason."""
        return tables.dropped_table(self._analysis)

    @cached_property
    @serial_blas()
    def ellipses(self) -> pd.DataFrame:
        """Standard error ellipses, and those that hold the point with probability `level`."""
        return tables.ellipses_table(self._analysis)

    @cached_property
    @serial_blas()
    def relative_ellipses(self) -> pd.DataFrame:
        """The same for each pair of points that an observation joins."""
        return tables.relative_ellipses_table(self._analysis)

    @cached_property
    @serial_blas()
    def orientations(self) -> pd.DataFrame:
        """The zero of each direction set, from +x towards +y."""
        return tables.orientations_table(self._analysis)

    @cached_property
    @serial_blas()
    def components(self) -> pd.DataFrame:
        """Variance components: each kind's estimated deviations over its a priori ones."""
        return tables.components_table(self._analysis)

    @cached_property
    @serial_blas()
    def differences(self) -> pd.DataFrame:
        """The differences between the pairs of points that `between` named."""
        return tables.differences_table(self._analysis, *self._between.T)

    @serial_blas()
    def difference(self, start: Hashable, end: Hashable) -> pd.Series:
        """Return `end` minus `start` with its precision: dh and sdh_mm; dx, dy and the ellipse."""
        pair = positions("The difference", (start, end), self._survey.network.points.names)
        return tables.differences_table(self._analysis, pair[:1], pair[1:]).iloc[0].rename(None)

    def height_difference(self, start: Hashable, end: Hashable) -> HeightDifference:
        """Return the height of `end` minus that of `start`, and its deviation."""
        row = self.difference(start, end)
        if np.isnan(row.get("sdh_mm", np.nan)):
            raise InputError(f"No observations tie the heights of {start} and {end} together.")
        return HeightDifference(float(row["dh"]), float(row["sdh_mm"]))

    @property
    def names(self) -> pd.DataFrame:
        """Point names that repeat or are nearly equal, and whether they were joined."""
        return self._field_table("names")

    @property
    def lines(self) -> pd.DataFrame:
        """The lines of a level's file, with their closures on the typed heights."""
        return self._field_table("lines")

    @property
    def sights(self) -> pd.DataFrame:
        """The sight lengths of a level's file."""
        return self._field_table("sights")

    @property
    def sigma0(self) -> float:
        """The estimated deviation of unit weight, σ̂₀; NaN without redundancy."""
        return self._analysis.ratio * self.sigma0_apriori

    @property
    def sigma0_apriori(self) -> float:
        """The deviation of unit weight that the weights assume."""
        return self._survey.network.sigma0

    @property
    def basis(self) -> str:
        """Which of the two scales the deviations and tests rest on: apriori or aposteriori."""
        return "apriori" if self._analysis.criteria.sigma_known else "aposteriori"

    @property
    def sigma_km(self) -> float | None:
        """The assumed mm per √km of levelling, if any weight rests on it."""
        return self._survey.sigma_km

    @property
    def k(self) -> float | None:
        """The loop tolerance in mm per √km, if it was given or follows from `sigma_km`."""
        return self._k or (self.sigma_km and DEVIATIONS_ALLOWED * self.sigma_km)

    @property
    def dof(self) -> int:
        """Degrees of freedom: observations − unknowns + defect."""
        return self._analysis.solution.dof

    @property
    def defect(self) -> int:
        """The datum defect: how many ways the network could move unobserved."""
        return self._analysis.solution.defect

    @property
    def unknowns(self) -> int:
        """The number of adjusted coordinates and orientations."""
        return len(self._analysis.solution.design.unknowns)

    @property
    def iterations(self) -> int:
        """The number of Gauss–Newton steps."""
        return self._analysis.solution.iterations

    @property
    def level(self) -> float:
        """The confidence level of the tests and the ellipses."""
        return self._analysis.criteria.level

    @property
    def chi_square(self) -> float:
        """vᵀC⁻¹v, which follows χ² with `dof` if the a priori deviations are right."""
        return self._analysis.ratio**2 * self.dof

    @property
    def sigma0_lower(self) -> float:
        """The least σ̂₀ that passes the two-sided χ² test."""
        return self._analysis.criteria.ratio_bounds(self.dof)[0] * self.sigma0_apriori

    @property
    def sigma0_upper(self) -> float:
        """The greatest σ̂₀ that passes the two-sided χ² test."""
        return self._analysis.criteria.ratio_bounds(self.dof)[1] * self.sigma0_apriori

    @property
    def test_passed(self) -> bool | None:
        """Whether σ̂₀ passes the χ² test. None if there is no σ̂₀, or nothing to test it against."""
        if np.isnan(self.sigma0) or not self._weights_mean_something:
            return None
        return self.sigma0_lower <= self.sigma0 <= self.sigma0_upper

    @property
    @serial_blas()
    def critical_value(self) -> float:
        """The limit of a standardized residual, allowing for the number of tests."""
        return self._analysis.criteria.limit(self._analysis.reliability.tests, self.dof)

    @property
    def axes(self) -> str:
        """Where +x and +y point, such as "ne" for north and east."""
        return self._survey.network.frame.axes

    @property
    def angle_unit(self) -> str:
        """The unit of an ellipse's `alpha`: gon or deg."""
        return UNIT_NAMES[tables.angle_unit(self._survey.network.observations)]

    @cached_property
    @serial_blas()
    def verdict(self) -> str:
        """The one sentence to read first."""
        failures = list(notes.closure_failures(self.loops, self.lines, self._k))
        return notes.verdict(self._analysis, failures, self.test_passed)

    @cached_property
    @serial_blas()
    def notes(self) -> tuple[str, ...]:
        """What was done to the data and what deserves a look, the most important first."""
        analysis = self._analysis
        return (
            *notes.blunder_notes(analysis),
            *notes.lost_point_notes(analysis),
            *notes.scale_notes(analysis, self.test_passed),
            *notes.loop_notes(self.loops, self._k),
            *self._survey.notes,
            *notes.dropped_notes(analysis),
            *notes.datum_notes(analysis),
            *notes.check_notes(analysis),
        )

    def summary(self) -> Summary:
        """Return the verdict, notes, figures and tables that every output is made from."""
        return summary_of(self, self._survey, asked_for_differences=bool(len(self._between)))

    @property
    def _weights_mean_something(self) -> bool:
        """False for a bare table of height differences, whose weights only say "all equal"."""
        return self._survey.sigma_known or self.sigma_km is not None or self.basis == "apriori"

    @cached_property
    def _closures(self) -> Closures:
        network = self._analysis.outcome.attempt.network
        return closures_of(network, self._k, weights_mean_something=self._weights_mean_something)

    def _field_table(self, key: str) -> pd.DataFrame:
        found = [table for table in self._survey.tables if table.key == key]
        return found[0].load() if found else pd.DataFrame()
