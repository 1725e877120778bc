"""The `adjust` verb: from a surveyor's tables and files to an `Adjustment`."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perpend.api.adjust.field_options import ByPoint, FieldOptions
from perpend.api.adjust.names import positions
from perpend.api.adjust.result import Adjustment
from perpend.api.adjust.sources import Survey, read_survey
from perpend.api.adjust.suspects import FIXED, suspect_sentence
from perpend.api.adjust.tables import KIND_NAMES
from perpend.api.inputs import Data, Names, as_list
from perpend.arrays import Bools, Ints
from perpend.errors import InputError, check_between, check_choice
from perpend.formats.table import ReadOptions
from perpend.network.adjustment import adjust_network, levelled
from perpend.network.analysis import analyse
from perpend.network.model import Network
from perpend.network.reliability import Criteria
from perpend.network.rescue import Attempt
from perpend.parallel import serial_blas
from perpend.phrases import listed

Pairs = Iterable[Sequence[Hashable]] | str | None

_LEVEL = 0.95


@dataclass(frozen=True, kw_only=True)
class Method:
    """The options of `adjust` that do not concern its input."""

    solver: str = "parametric"
    sigma: str = "auto"
    level: float | None = None
    k: float | None = None
    exclude: Names = None
    robust: bool = False
    variance_components: bool = False
    between: Pairs = None

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, ("parametric", "condition"))
        check_choice("sigma", self.sigma, ("auto", "apriori", "aposteriori"))
        if self.level is not None:
            check_between("level", self.level, 0, 1)
        if self.k is not None:
            check_between("k", self.k, 0)


def adjust(
    observations: Data,
    *,
    points: Data = None,
    fixed: ByPoint = None,
    control: ByPoint = None,
    datum: ByPoint = None,
    exclude: Names = None,
    solver: str = "parametric",
    sigma: str = "auto",
    level: float | None = None,
    k: float | None = None,
    between: Pairs = None,
    robust: bool = False,
    variance_components: bool = False,
    sigma_km: float | None = None,
    sigma_station: float | None = None,
    sigma_distance: float | None = None,
    ppm: float | None = None,
    sigma_angle: float | None = None,
    centring: float | None = None,
    angle_unit: str | None = None,
    axes: str | None = None,
    angles: str | None = None,
    lines: ByPoint = None,
    join: ByPoint = None,
    split: ByPoint = None,
    rename: ByPoint = None,
    typed_heights: bool = False,
) -> Adjustment:
    """Adjust a levelling, plane or spatial network by least squares, and look for blunders.

    Parameters
    ----------
    observations
        A table, a path (a table, gama-local XML, Leica GSI or Trimble M5), or a list of them.
        With no measured values, the network is planned and gets its predicted precision.
    points
        A table of fixed and approximate coordinates.
    fixed
        Points held fixed: `{"Rp": 100.0}` or `{"A": {"x": 0.0, "y": 0.0}}`.
    control
        Points known to within a deviation in mm: `{"Rp": (100.0, 2.0)}`.
    datum
        The points on which a free network is placed. The default is all of them.
    exclude
        Ids of observations to leave out. No suspect is left out unless it is named here. With no
        column of ids, a file's rows count from 1, and a frame's go by its index.
    solver
        "parametric", or "condition" for the correlate equations of a levelling network.
    sigma
        The scale of deviations and tests: "apriori" (Baarda) or "aposteriori" (Pope). "auto"
        follows a gama file, and otherwise is a priori if the deviations were all given.
    level
        The confidence level of tests and ellipses. The default is a gama file's own, or 0.95.
    k
        A loop of L km may misclose by k√L mm. The default is three of the loop's deviations.
    between
        Pairs of points whose difference and its precision are wanted, in `differences`.
    robust
        Take the weight from observations with large residuals.
    variance_components
        Scale the deviations of each kind of observation to match its residuals.
    sigma_km, sigma_station
        The deviation of 1 km and of one station of levelling, in mm.
    sigma_distance, ppm, sigma_angle, centring
        The deviations of observations that have none: mm, mm per km, cc or arcseconds, and mm.
    angle_unit, axes, angles
        A table's conventions: "gon", "degrees" or "dms"; where +x and +y point, such as "en";
        "clockwise" or "counterclockwise".
    lines, join, split, rename, typed_heights
        Which lines of a level's file to use, which names are one point or several, and whether
        the heights typed into the level are fixed.
    """
    method = Method(
        solver=solver,
        sigma=sigma,
        level=level,
        k=k,
        exclude=exclude,
        robust=robust,
        variance_components=variance_components,
        between=between,
    )
    options = FieldOptions(
        fixed=fixed,
        control=control,
        datum=datum,
        sigma_km=sigma_km,
        sigma_station=sigma_station,
        sigma_distance=sigma_distance,
        ppm=ppm,
        sigma_angle=sigma_angle,
        centring=centring,
        angle_unit=angle_unit,
        axes=axes,
        angles=angles,
        lines=lines,
        join=join,
        split=split,
        rename=rename,
        typed_heights=typed_heights,
    )
    return read_and_adjust(observations, points, options, method)


def read_and_adjust(
    observations: Data,
    points: Data,
    options: FieldOptions,
    method: Method,
    reading: ReadOptions | None = None,
) -> Adjustment:
    """Do the work of `adjust`, for the command too."""
    survey = read_survey(observations, points=points, options=options, reading=reading, k=method.k)
    return adjust_survey(survey, method)


@serial_blas()
def adjust_survey(survey: Survey, method: Method) -> Adjustment:
    """Adjust a network that has been read."""
    network = survey.network
    excluded, between = _excluded(network, method.exclude), _pairs(network, method.between)
    conditions = method.solver == "condition"
    if conditions and (others := ~levelled(network) & ~excluded).any():
        kinds = [KIND_NAMES[kind] for kind in np.unique(network.observations.kind[others])]
        raise InputError(
            "The condition solver works on levelling networks only, and this one has observations "
            f"of kind {listed(kinds)}. Set solver to parametric."
        )
    known = survey.sigma_known if network.sigma_known is None else network.sigma_known
    criteria = Criteria(
        level=method.level or network.level or _LEVEL,
        sigma_known=known if method.sigma == "auto" else method.sigma == "apriori",
    )
    outcome = adjust_network(network, excluded)
    _refuse_obstacle(outcome.attempt, robust=method.robust)
    analysis = analyse(
        outcome,
        criteria,
        robust=method.robust,
        components=method.variance_components,
        conditions=conditions,
    )
    return Adjustment(method.solver, analysis, survey, method.k, between)


def _refuse_obstacle(attempt: Attempt, *, robust: bool) -> None:
    """Name the value that prevents a solution. Only the user, or `robust`, may set it aside."""
    if attempt.obstacle is None:
        return
    observed = attempt.obstacle.hypothesis < len(attempt.network.observations)
    if not (robust and observed):
        ratio = (attempt.solution.sum_of_squares / max(attempt.solution.dof, 1)) ** 0.5
        remedy = "name it under exclude, or turn robust on" if observed else "do not fix that point"
        raise InputError(
            "The adjustment does not converge, because of one gross error. "
            f"{suspect_sentence(attempt.network, attempt.obstacle, ratio)} Correct it, or {remedy}."
        )


def _excluded(network: Network, exclude: Names) -> Bools:
    excluded = np.zeros(len(network.observations), np.bool_)
    if exclude is not None:
        ids = as_list(exclude.index if isinstance(exclude, pd.DataFrame) else exclude)
        for name in ids:
            if str(name).startswith(FIXED) and name not in network.observations.ids:
                raise InputError(
                    f"exclude takes observations, and the {name} is none. Stop fixing that point: "
                    "take it out of fixed, or mark it as free in the input."
                )
        excluded[positions("exclude", ids, network.observations.ids)] = True
    return excluded


def _pairs(network: Network, between: Pairs) -> Ints:
    """Return the (n, 2) positions of pairs, each given as two names or as "A,B"."""
    given = [] if between is None else [between] if isinstance(between, str) else between
    pairs = [pair.split(",") if isinstance(pair, str) else pair for pair in given]
    if not all(isinstance(pair, Sequence | np.ndarray) and len(pair) == 2 for pair in pairs):
        raise InputError(
            'between takes pairs of points: A,B on the command line, or [("A", "B")] in Python.'
        )
    names = [name for pair in pairs for name in pair]
    return positions("between", names, network.points.names).reshape(-1, 2)
