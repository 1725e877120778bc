"""The datum defect, and the inner constraints that remove it.

A free part of a network can shift, turn, tilt or stretch without changing any observation. With
those motions as the columns of G, so that AG = 0, and S marking the datum points, the solution
nearest to the approximate coordinates x₀ has

    GᵀS(x − x₀) = 0.

All parts are handled at once: an array over the unknowns holds each part's motions side by side,
padded with zero columns, and `Parts` sums and solves part by part.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.network.design import Design
from perpend.network.links import HEIGHT, PLAN, Links, find_links, parts_of
from perpend.network.model import Network, Role
from perpend.phrases import listed

# An eigenvalue of a small Gram matrix is zero below this share of 1 + the largest. Rounding leaves
# 1e-16, and two fixed points 1 m apart in a network of 100 km give 1e-10.
_ZERO = 1e-13


@dataclass(frozen=True)
class Parts:
    """Groups of unknowns, or of observations. `of` gives each one's part."""

    of: Ints
    count: int

    def total(self, values: Floats) -> Floats:
        """Sum `values` over each part."""
        if self.count == 1:  # The usual case, and ten times faster.
            return np.array([values.sum()])
        return np.bincount(self.of, values, self.count).astype(np.float64, copy=False)

    def largest(self, values: Floats) -> Floats:
        """Return the largest of each part's `values`, none of which is negative."""
        tops = np.zeros(self.count)
        np.maximum.at(tops, self.of, values)
        return tops

    def cross(self, left: Floats, right: Floats) -> Floats:
        """Return leftᵀright over each part's rows, with shape (parts, a, b)."""
        sums = [[self.total(a * b) for b in right.T] for a in left.T]
        return np.moveaxis(np.array(sums), 2, 0)

    def times(self, rows: Floats, matrices: Floats) -> Floats:
        """Multiply each row by its part's matrix."""
        product = np.zeros((len(rows), matrices.shape[2]))
        for k, column in enumerate(rows.T):
            product += column[:, None] * matrices[self.of, k]
        return product

    def orthonormalising(self, motions: Floats, weights: Floats) -> Floats:
        """Return T with (GT)ᵀS(GT) = I, but for zero columns where the rank of G falls short."""
        values, vectors = np.linalg.eigh(self.cross(motions * weights[:, None], motions))
        scale = 1 / np.sqrt(np.where(_vanishing(values), np.inf, values))
        return np.asarray(vectors * scale[:, None, :])

    def nearest(self, motions: Floats, weights: Floats, target: Floats) -> Floats:
        """Return the motion Gt that is nearest to `target`, in weighted least squares."""
        basis = self.times(motions, self.orthonormalising(motions, weights))
        return self.times(basis, self.cross(basis, (weights * target)[:, None]))[:, 0]


def _vanishing(eigenvalues: Floats) -> Bools:
    return eigenvalues < _ZERO * (1 + eigenvalues[:, -1:])


@dataclass(frozen=True)
class _Similarities:
    """Shifts in z, x and y, a turn, two tilts, and changes of scale in plan and in height."""

    design: Design
    parts: Parts
    centre: Floats  # (parts, 3)
    radius: Floats  # (parts,)

    def at(self, state: Floats, count: int) -> Floats:
        """Return how the first `count` move each unknown: by about 1 m at the part's rim."""
        design, part = self.design, self.parts.of
        point, axis = _points_and_axes(design)
        is_x, is_y, is_z, is_circle = ((axis == each).astype(np.float64) for each in range(4))
        if count <= 3:
            return np.array([is_z, is_x, is_y][:count]).T
        x, y, z = (design.coordinates(state)[point] - self.centre[part]).T / self.radius[part]
        height = design.column[3 * point + 2]
        z = np.where((height >= 0) & (part[height] == part), z, 0.0)
        turn = is_y * x - is_x * y + is_circle * design.frame.sense / self.radius[part]
        tilts = is_z * y - is_y * z, is_x * z - is_z * x
        return np.array([is_z, is_x, is_y, turn, *tilts, is_x * x + is_y * y, is_z * z][:count]).T


def _points_and_axes(design: Design) -> tuple[Ints, Ints]:
    """Return each unknown's point and axis. An orientation counts as axis 3 of point 0."""
    point, axis = np.divmod(design.unknowns, 3)
    circles = point >= design.point_count
    return np.where(circles, 0, point), np.where(circles, 3, axis)


@dataclass(frozen=True)
class Datum:
    """The free motions of a network, and the unknowns that settle them.

    `chosen` is S for the deviations. `placing` is S for the position, which differs only where
    some heights have no value to stay near. `defects` counts each part's motions.
    """

    similarities: _Similarities
    mixtures: Floats  # (parts, similarities, d): the combinations that change no observation
    defects: Ints
    chosen: Floats
    placing: Floats

    @property
    def parts(self) -> Parts:
        """The groups of unknowns that observations tie together."""
        return self.similarities.parts

    def motions(self, state: Floats) -> Floats:
        """Return G, of shape (unknowns, d)."""
        return self.parts.times(self.similarities.at(state, self.mixtures.shape[1]), self.mixtures)

    def pins(self, state: Floats) -> Bools:
        """Choose as many unknowns as the defect which, held still, stop all motion most firmly.

        This is Gram–Schmidt with pivoting on the rows of G.
        """
        parts, motions = self.parts, self.motions(state)
        pinned = np.zeros(len(motions), np.bool_)
        for turn in range(motions.shape[1]):
            reach = (motions * motions).sum(axis=1)
            tops = np.flatnonzero(reach == parts.largest(reach)[parts.of])
            best = np.zeros(parts.count, np.intp)
            best[parts.of[tops]] = tops
            moving = self.defects > turn
            pinned[best[moving]] = True
            pivot = (motions[best] / np.sqrt(np.where(moving, reach[best], np.inf))[:, None])[
                parts.of
            ]
            motions = motions - pivot * (motions * pivot).sum(axis=1, keepdims=True)
        return pinned


def find_datum(network: Network, design: Design, state: Floats, matrix: csr_array) -> Datum | None:
    """Return the datum defect at `state`, where A is `matrix`, or None if there is none."""
    plan, height = find_links(network, PLAN), find_links(network, HEIGHT)
    loose_plan = plan.observed.any() and (plan.held.sum() < 2 or plan.chosen.any())
    if not (loose_plan or height.floating.any()) or not len(design.unknowns):
        return None

    point, axis = _points_and_axes(design)
    similarities = _similarities(design, state, matrix)
    parts = similarities.parts
    motions = similarities.at(state, 8 if not design.linear else 3 if loose_plan else 1)
    motions[:, 1:] *= _may_move_in_plan(parts, plan, point, axis)[parts.of, None]
    mixtures, defects = _free_mixtures(similarities, motions, matrix, axis)
    if not defects.any():
        return None

    marked = network.points.roles == Role.DATUM
    for links, axes in ((plan, PLAN), (height, HEIGHT)):
        marked[~links.in_part_with(links.chosen), axes] = True
    chosen = np.append(marked, np.zeros((len(marked), 1)), axis=1)[point, axis]
    datum = Datum(similarities, mixtures, defects, chosen, _placing(network, design, parts, chosen))
    ranks = parts.orthonormalising(datum.motions(state), chosen).any(axis=1).sum(axis=1)
    if (ranks < defects).any():
        short = np.unique(point[(ranks < defects)[parts.of] & (axis < 3)])
        raise InputError(
            f"The datum points are too few to stop {listed(network.points.names[short])} from "
            "turning or changing scale. Name more of these points under datum."
        )
    return datum


def _similarities(design: Design, state: Floats, matrix: csr_array) -> _Similarities:
    """Split the unknowns into parts, and find the centre and radius of each."""
    widths, count = np.diff(matrix.indptr), matrix.shape[1]
    first = np.repeat(matrix.indices[matrix.indptr[:-1][widths > 0]], widths[widths > 0])
    labels = parts_of(first, matrix.indices, count)
    found = int(labels.max()) + 1
    parts = Parts(labels, found)
    if design.linear:  # It can only shift.
        return _Similarities(design, parts, np.zeros((found, 3)), np.ones(found))

    point, axis = _points_and_axes(design)
    weights, places = (axis < 3).astype(np.float64), design.coordinates(state)[point]
    size = np.maximum(parts.total(weights), 1)
    centre = np.array([parts.total(weights * values) / size for values in places.T]).T
    spread = parts.total(weights * ((places - centre[parts.of]) ** 2).sum(axis=1)) / size
    return _Similarities(design, parts, centre, np.maximum(np.sqrt(spread), 1.0))


def _may_move_in_plan(parts: Parts, plan: Links, point: Ints, axis: Ints) -> Bools:
    """Tell the parts whose freedom is a matter of datum from those that lack observations.

    A network may swing about its only fixed point. One point that swings about one of several is
    undetermined.
    """
    sizes = parts.total((axis == 0).astype(np.float64))
    largest = np.arange(parts.count) == sizes.argmax()
    has_chosen = parts.total((plan.chosen[point] & (axis < 2)).astype(np.float64)) > 0
    held = plan.held.sum()
    swinging = (held == 1) & largest & (sizes > 1)
    return np.asarray((held == 0) | swinging | has_chosen & (largest | (sizes > 1)))


def _free_mixtures(
    similarities: _Similarities, motions: Floats, matrix: csr_array, axis: Ints
) -> tuple[Floats, Ints]:
    """Return the combinations of `motions` that A sends to zero, and their number, by part."""
    parts = similarities.parts
    per_metre = np.where(axis < 3, 1.0, 1 / similarities.radius[parts.of])
    weights = 1 / (per_metre**2 * np.bincount(parts.of)[parts.of])
    basis = parts.orthonormalising(motions, weights)

    # Each row is scaled to length 1, so that the test depends on neither units nor weights.
    rows = matrix[np.diff(matrix.indptr) > 0]
    lengths = np.sqrt(rows.multiply(rows) @ per_metre**2)
    changes = (rows @ parts.times(motions, basis)) / np.where(lengths > 0, lengths, 1.0)[:, None]
    gram = Parts(parts.of[rows.indices[rows.indptr[:-1]]], parts.count).cross(changes, changes)
    gram += np.eye(motions.shape[1]) * ~basis.any(axis=1, keepdims=True)  # No motion is no defect.
    values, vectors = np.linalg.eigh(gram)
    free = _vanishing(values)
    defects = free.sum(axis=1)
    return (basis @ (vectors * free[:, None, :]))[:, :, : defects.max()], defects


def _placing(network: Network, design: Design, parts: Parts, chosen: Floats) -> Floats:
    """Place a levelled part on the heights that it was given, or else at a mean of zero."""
    if not design.linear:
        return chosen
    given = (~np.isnan(network.points.coordinates.ravel()[design.unknowns])).astype(np.float64)
    placing = chosen
    for better in (given, given * chosen):
        placing = np.where(parts.total(better)[parts.of] > 0, better, placing)
    return placing
