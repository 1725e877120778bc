"""Least squares for one network, by damped Gauss–Newton.

With misfits f (computed minus observed), derivatives A and weights P, each step solves

    AᵀPA δ = −AᵀPf

and is halved until fᵀPf falls. A linear network keeps its one factor, and its second step only
removes the rounding errors of the first.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from perpend import progress
from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.linear.sparse import SparseFactor, factorize
from perpend.linear.sparse_pattern import Pattern
from perpend.network.datum import Datum, Parts, find_datum
from perpend.network.design import Design
from perpend.network.model import NO_POINT, Network
from perpend.network.weights import Weights, sum_of_squares, weighted, weights_of
from perpend.phrases import listed, named

MOST_ITERATIONS = 100
# The last step must be this short, in metres, for the derivatives to hold at the solution, and
# the distance still to go, judged from how fast the steps shrink, must be a thousandth of that.
_LAST_STEP = 1e-4
_STILL_TO_GO = 1e-7
_MOST_HALVINGS = 30
# fᵀPf counts in variances, so a rise of this much is rounding, not a step too far.
_HARMLESS_RISE = 1e-2
# A coordinate that moves by less than this share of the most is not called undetermined yet: if
# it is, it shows once the others are gone.
_MOVING = 1e-3


class UndeterminedError(InputError):
    """The observations do not determine the marked (n, 3) `coordinates`."""

    def __init__(self, coordinates: Bools) -> None:
        super().__init__("The observations leave some points undetermined.")
        self.coordinates = coordinates


class StuckError(InputError):
    """The iteration does not converge."""


@dataclass(frozen=True)
class Solution:
    """An adjusted network. `start` and `state` are vectors over the slots of `design`.

    `matrix` and `factor` belong to the last linearisation; `residual` is adjusted minus observed.
    """

    network: Network
    design: Design
    weights: Weights
    datum: Datum | None
    start: Floats
    state: Floats
    matrix: csr_array
    factor: SparseFactor
    residual: Floats
    iterations: int

    @property
    def coordinates(self) -> Floats:
        """The (n, 3) coordinates, NaN where no observation reads them."""
        return self.design.coordinates(np.where(self.design.used, self.state, np.nan))

    @property
    def defect(self) -> int:
        """The number of free motions."""
        return 0 if self.datum is None else int(self.datum.defects.sum())

    @property
    def dof(self) -> int:
        """Observations − unknowns + defect."""
        return len(self.residual) - len(self.design.unknowns) + self.defect

    @property
    def sum_of_squares(self) -> float:
        """vᵀPv, with P = C⁻¹."""
        return sum_of_squares(self.weights, self.residual)


def solve(network: Network, coordinates: Floats, pattern: Pattern | None = None) -> Solution:
    """Adjust `network` from the approximate (n, 3) `coordinates`, where NaN counts as 0.

    The `pattern` of an earlier factor for the same unknowns saves ordering them again.
    """
    design, weights = Design(network), weights_of(network)
    start = design.first_state(coordinates)
    misfit, derivatives = design.evaluate(start)
    if not design.linear:
        _check_sights(network, design.undefined(derivatives), design.coordinates(start))
    matrix = design.matrix(derivatives)
    datum = find_datum(network, design, start, matrix)
    pins = np.zeros(len(design.unknowns), np.bool_) if datum is None else datum.pins(start)
    factor = factorize(matrix, weights, pattern=pattern, held=pins)
    first = Solution(network, design, weights, datum, start, start, matrix, factor, misfit, 0)
    if not pins[factor.dependent].all():
        _check_spread(first, pins)
        raise UndeterminedError(_undetermined(first, pins))
    return _iterate(first, pins)


def solve_again(solution: Solution, network: Network) -> Solution:
    """Adjust a `network` that differs only in its weights, starting from `solution`."""
    design, weights, state = solution.design, weights_of(network), solution.state
    pins = np.zeros(len(design.unknowns), np.bool_)
    pins[solution.factor.dependent] = True
    misfit, derivatives = design.evaluate(state)
    matrix = design.matrix(derivatives)
    factor = factorize(matrix, weights, pattern=solution.factor.pattern, held=pins)
    first = Solution(
        network, design, weights, solution.datum, solution.start, state, matrix, factor, misfit, 0
    )
    return _iterate(first, pins)


def _iterate(first: Solution, pins: Bools) -> Solution:
    """Improve `first`, whose residuals are the misfits at its state, until it settles."""
    design, weights, datum, start = first.design, first.weights, first.datum, first.start
    state, matrix, factor, misfit = first.state, first.matrix, first.factor, first.residual
    in_metres = np.searchsorted(design.unknowns, 3 * design.point_count)
    previous = 0.0
    for iteration in range(1, MOST_ITERATIONS + 1):
        if not pins[factor.dependent].all():
            raise _not_converging(first, "the points drifted to where nothing determines them")
        progress.report("Adjusting", iteration)
        step = -factor.solve(matrix.T @ weighted(weights, misfit))
        if datum is not None:
            offset = (state - start)[design.unknowns] + step
            step -= datum.parts.nearest(datum.motions(state), datum.placing, offset)
        length = np.abs(step[:in_metres]).max(initial=0.0)
        if length <= _LAST_STEP and length**2 <= _STILL_TO_GO * max(length, previous):
            state, residual = _moved(design, state, step), misfit + matrix @ step
            return Solution(
                first.network, design, weights, datum, start, state, matrix, factor, residual,
                1 if design.linear else iteration,
            )  # fmt: skip
        previous = length
        state, misfit, derivatives = _descend(first, state, step, sum_of_squares(weights, misfit))
        if not design.linear:
            matrix = design.matrix(derivatives)
            factor = factorize(matrix, weights, pattern=factor.pattern, held=pins)
    reason = f"after {MOST_ITERATIONS} iterations the points still move by {previous:.2g} m"
    raise _not_converging(first, reason)


def _moved(design: Design, state: Floats, step: Floats) -> Floats:
    moved = state.copy()
    moved[design.unknowns] += step
    return moved


def _descend(
    first: Solution, state: Floats, step: Floats, squares: float
) -> tuple[Floats, Floats, Floats]:
    """Halve `step` until fᵀPf falls. Return the new state, and its misfits and derivatives."""
    for halvings in range(_MOST_HALVINGS):
        moved = _moved(first.design, state, step * 0.5**halvings)
        misfit, derivatives = first.design.evaluate(moved)
        if first.design.linear or (
            sum_of_squares(first.weights, misfit) <= squares * (1 + 1e-12) + _HARMLESS_RISE
            and np.isfinite(derivatives).all()
        ):
            return moved, misfit, derivatives
    raise _not_converging(first, "no step improves the fit")


def _not_converging(first: Solution, reason: str) -> StuckError:
    observations, names = first.network.observations, first.network.points.names
    sizes = np.abs(first.design.evaluate(first.start)[0]) / observations.sigma
    worst = [
        f"{observations.ids[row]} (at {names[observations.start[row]]}, {sizes[row]:,.0f} σ)"
        for row in np.argsort(-sizes)[:3]
    ]
    return StuckError(
        f"The adjustment does not converge: {reason}. The usual cause is a grossly wrong "
        "observation, point name or approximate coordinate, or the wrong axes or angles. Furthest "
        f"from the approximate coordinates are {named('observation', worst)}. Correct what is "
        "wrong, or name it under exclude."
    )


def _check_sights(network: Network, undefined: Ints, coordinates: Floats) -> None:
    """Refuse observations between two points on one spot."""
    if not len(undefined):
        return
    observations, names = network.observations.take(undefined), network.points.names
    start, end, backsight = observations.start, observations.end, observations.backsight
    end_apart = (coordinates[start, :2] != coordinates[end, :2]).any(axis=1)
    other = np.where(end_apart & (backsight != NO_POINT), backsight, end)
    pairs = np.unique(np.sort([start, other], axis=0), axis=1)
    raise InputError(
        f"These points coincide: {listed([f'{names[a]} with {names[b]}' for a, b in pairs.T])}. "
        f"A sight between them has no direction ({named('observation', observations.ids)}). "
        "Correct their coordinates, or leave approximate ones empty to have them found."
    )


def _check_spread(first: Solution, pins: Bools) -> None:
    """Refuse a network that is singular only because rounding swallows its lightest weights."""
    matrix, observations = first.matrix, first.network.observations
    lengths = matrix.multiply(matrix).sum(axis=1)
    even = factorize(
        matrix, 1 / np.where(lengths > 0, lengths, 1.0), pattern=first.factor.pattern, held=pins
    )
    if pins[even.dependent].all():
        strength = np.where(lengths > 0, lengths / observations.sigma**2, np.nan)
        raise InputError(
            f"The deviations are too far apart to compute with: observation "
            f"{observations.ids[int(np.nanargmax(strength))]} outweighs observation "
            f"{observations.ids[int(np.nanargmin(strength))]} by a factor of "
            f"{np.nanmax(strength) / np.nanmin(strength):.0e}. Bring them closer. To hold a "
            "point, fix it; to ignore an observation, exclude it."
        )


def _undetermined(first: Solution, pins: Bools) -> Bools:
    """Mark the coordinates that can move, against the bulk of the network, unobserved."""
    design, factor, datum = first.design, first.factor, first.datum
    mixture = np.random.default_rng(0).uniform(1, 2, len(factor.dependent))
    motion = factor.null_space() @ (mixture * ~pins[factor.dependent])
    in_metres = design.unknowns < 3 * design.point_count
    if datum is not None:
        readers = np.bincount(first.matrix.indices, minlength=len(motion))
        trust = np.where(readers >= np.median(readers[in_metres]), 1.0, 1e-4)
        trust[~in_metres] = 0.0
        motion = _beyond_datum(datum.parts, datum.motions(first.state), motion, trust)
    size = np.abs(motion) * in_metres
    moving = np.zeros(len(first.state))
    moving[design.unknowns] = size > _MOVING * size.max()
    coordinates = design.coordinates(moving) > 0
    coordinates[:, :2] = coordinates[:, :2].any(axis=1, keepdims=True)
    return coordinates


def _beyond_datum(parts: Parts, motions: Floats, motion: Floats, trust: Floats) -> Floats:
    """Subtract the free motion that leaves the most trusted unknowns still.

    Weights that fall ever more steeply with the size of what is left single out one rigid body.
    """
    rest = motion - parts.nearest(motions, trust, motion)
    for floor in np.abs(rest[trust > 0]).max() * np.geomspace(1e-1, 1e-5, 30):
        rest -= parts.nearest(motions, trust * (floor / (np.abs(rest) + floor)) ** 2, rest)
    return rest
