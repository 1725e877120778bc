"""The unknowns of a network, and its observation equations linearised as a sparse matrix.

The state is one vector: x, y and z of each point in turn, then the orientation of each direction
set. A place in it is a slot. The unknowns are the slots that some observation reads and that are
not fixed.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from perpend.arrays import Floats, Ints
from perpend.network.equations import EQUATIONS, ORIENTATION, Equation, Read, by_kind
from perpend.network.model import Kind, Network, Observations, Role

Entry = TypeVar("Entry", bound=np.generic)

_WIDTHS = by_kind(lambda equation: len(equation.reads))


@dataclass(frozen=True)
class _Group:
    """The observations of one kind, and the (reads, observations) slots that they read."""

    kind: int
    rows: Ints | slice
    observations: Observations
    slots: Ints

    @property
    def equation(self) -> Equation:
        return EQUATIONS[self.kind]


class Design:
    """What stays the same from one linearisation to the next.

    `unknowns` and `fixed` are slots in use. `column` gives each slot's unknown, or −1.
    `set_of` renumbers the observations' direction sets from 0.
    """

    def __init__(self, network: Network) -> None:
        observations = network.observations
        self.frame, self.point_count = network.frame, len(network.points)
        self.directions = np.flatnonzero(observations.kind == Kind.DIRECTION)
        sets, self.set_of = np.unique(
            observations.direction_set[self.directions], return_inverse=True
        )
        kinds = np.flatnonzero(np.bincount(observations.kind)).tolist()
        self._groups = [self._group(observations, kind, len(kinds) == 1) for kind in kinds]
        self.linear = all(group.equation.linear for group in self._groups)

        self._starts = np.append(0, np.cumsum(_WIDTHS[observations.kind]))
        self._slots = np.empty(self._starts[-1], np.intp)
        for group in self._groups:
            for position, slots in enumerate(group.slots):
                self._slots[self._entries(group, position)] = slots

        self.used = np.zeros(3 * self.point_count + len(sets), np.bool_)
        self.used[self._slots] = True
        held = np.append(network.points.roles.ravel() == Role.FIXED, np.zeros(len(sets), np.bool_))
        self.fixed = np.flatnonzero(self.used & held)
        self.unknowns = np.flatnonzero(self.used & ~held)
        self.column = np.full(len(held), -1)
        self.column[self.unknowns] = np.arange(len(self.unknowns))

        columns = self.column[self._slots]
        self._free = columns >= 0
        skipped = np.bincount(
            self._rows_of(np.flatnonzero(~self._free)), minlength=len(observations)
        )
        self._structure = columns[self._free], self._starts - np.append(0, np.cumsum(skipped))

    def coordinates(self, state: NDArray[Entry]) -> NDArray[Entry]:
        """Return the (n, 3) view of the coordinates in a vector over the slots."""
        return state[: 3 * self.point_count].reshape(-1, 3)

    def first_state(self, coordinates: Floats) -> Floats:
        """Return the state at `coordinates`, with each circle turned to its mean orientation."""
        state = np.zeros(len(self.column))
        np.copyto(self.coordinates(state), coordinates, where=~np.isnan(coordinates))
        if len(self.directions):
            zeros = self.evaluate(state)[0][self.directions]
            sines, cosines = (np.bincount(self.set_of, part(zeros)) for part in (np.sin, np.cos))
            state[3 * self.point_count :] = np.arctan2(sines, cosines)
        return state

    def evaluate(self, state: Floats) -> tuple[Floats, Floats]:
        """Return each misfit, computed minus observed, and all derivatives, row after row.

        A planned observation fits. Derivatives are not finite where a sight has no length.
        """
        misfit, derivatives = np.empty(len(self._starts) - 1), np.empty(len(self._slots))
        for group in self._groups:
            equation, observations = group.equation, group.observations
            with np.errstate(divide="ignore", invalid="ignore"):
                values, slopes = equation.evaluate(state[group.slots], observations, self.frame)
            values -= observations.value
            if equation.circular:
                values -= 2 * np.pi * np.rint(values / (2 * np.pi))
            misfit[group.rows] = values
            for position, slope in enumerate(slopes):
                derivatives[self._entries(group, position)] = slope
        misfit[np.isnan(misfit)] = 0.0
        return misfit, derivatives

    def matrix(self, derivatives: Floats) -> csr_array:
        """Return A, the derivatives by the unknowns. It always stores the same entries."""
        shape = len(self._starts) - 1, len(self.unknowns)
        return csr_array((derivatives[self._free], *self._structure), shape=shape)

    def by_fixed(self, derivatives: Floats) -> csr_array:
        """Return the derivatives by the fixed coordinates, one row for each of `fixed`."""
        entries = np.flatnonzero(~self._free)
        places = np.searchsorted(self.fixed, self._slots[entries]), self._rows_of(entries)
        shape = len(self.fixed), len(self._starts) - 1
        return csr_array((derivatives[entries], places), shape=shape)

    def undefined(self, derivatives: Floats) -> Ints:
        """Return the observations that lack a derivative."""
        return np.unique(self._rows_of(np.flatnonzero(~np.isfinite(derivatives))))

    def _rows_of(self, entries: Ints) -> Ints:
        return np.searchsorted(self._starts, entries, side="right") - 1

    def _entries(self, group: _Group, position: int) -> Ints | slice:
        """Return where one read of each of the group's observations lies among all entries."""
        if isinstance(group.rows, slice):
            return slice(position, None, len(group.slots))
        return np.asarray(self._starts[group.rows] + position)

    def _group(self, observations: Observations, kind: int, alone: bool) -> _Group:
        rows = slice(None) if alone else np.flatnonzero(observations.kind == kind)
        chosen = observations if isinstance(rows, slice) else observations.take(rows)
        slots = [self._slots_read(chosen, read) for read in EQUATIONS[kind].reads]
        return _Group(kind, rows, chosen, np.array(slots))

    def _slots_read(self, observations: Observations, read: Read) -> Ints:
        if read == ORIENTATION:
            return 3 * self.point_count + self.set_of
        points: Ints = getattr(observations, read[0])
        return 3 * points + read[1]
