"""What one input gives, and several inputs as one network."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from perpend.arrays import Floats, Ints
from perpend.errors import InputError
from perpend.network.model import (
    NO_POINT,
    Correlations,
    Network,
    Observations,
    Points,
    Role,
)

MM = 1e-3
# No survey measures more; the bound also keeps squares and weights far from overflow.
LARGEST = 1e9
SMALLEST_SIGMA = 1e-15
IN_METRES = "Results, and heights that you fix, are in metres."


@dataclass(frozen=True)
class Part:
    """The network in the input that messages call `name`.

    `sigma_km` is the mm/√km, if any deviation rests on it. `stated` is false if any deviation is
    only a default. `framed` says whether the input itself settles the axes.
    """

    name: str
    network: Network
    notes: tuple[str, ...] = ()
    sigma_km: float | None = None
    stated: bool = True
    framed: bool = False


def merged(parts: Sequence[Part]) -> Part:
    """Return one part, in which points of the same name are one point."""
    if len(parts) == 1:
        return parts[0]
    networks = [part.network for part in parts]
    names = [network.points.names for network in networks]
    if len({pd.api.types.is_integer_dtype(index) for index in names if len(index)}) > 1:
        names = [index.astype(str) for index in names]
    sizes = np.cumsum([0, *map(len, names)])
    points = Points(
        names[0].append(names[1:]),
        np.concatenate([network.points.coordinates for network in networks]),
        np.concatenate([network.points.roles for network in networks]),
    )
    observations, correlations = _stacked(parts, sizes)
    lead = next((n for n in networks if n.sigma_known is not None), networks[0])
    framed = [part for part in parts if part.framed]
    if len({part.network.frame for part in framed}) > 1:
        raise InputError(
            f"{' and '.join(part.name for part in framed)} differ in their axes or in the sense "
            "of their angles. Bring them to one convention."
        )
    frame = (framed or parts)[0].network.frame
    network = replace(
        lead, points=points, observations=observations, correlations=correlations, frame=frame
    )
    return Part(
        "The input",
        renamed(network, points.names),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        next((part.sigma_km for part in parts if part.sigma_km), None),
        all(part.stated for part in parts),
        bool(framed),
    )


def renamed(network: Network, names: pd.Index) -> Network:
    """Return `network` with new names for its points. Those that share one become one point."""
    position, unique = pd.factorize(names)
    old, new = network.points, Points.unknown(unique)
    new.roles[:] = Role.UNUSED
    for role in (Role.UNUSED, Role.FREE, Role.DATUM, Role.FIXED):  # The strongest claim wins.
        rows, axes = np.nonzero(old.roles == role)
        new.roles[position[rows], axes] = role
        known = ~np.isnan(old.coordinates[rows, axes])
        rows, axes = rows[known], axes[known]
        new.coordinates[position[rows], axes] = old.coordinates[rows, axes]
    _check_fixed_once(old, new.coordinates[position], names)
    return replace(network, points=new, observations=_moved(network.observations, position))


def _check_fixed_once(old: Points, kept: Floats, names: pd.Index) -> None:
    rows, axes = np.nonzero((old.roles == Role.FIXED) & (np.abs(old.coordinates - kept) > 0))
    if len(rows):
        at = rows[0], axes[0]
        raise InputError(
            f"Point {names[rows[0]]} is fixed at both {old.coordinates[at]} and {kept[at]} m. "
            "Keep one of the two."
        )


def _moved(observations: Observations, position: Ints) -> Observations:
    lookup = np.append(position, NO_POINT)  # NO_POINT is −1, so it finds itself.
    return replace(
        observations,
        start=lookup[observations.start],
        end=lookup[observations.end],
        backsight=lookup[observations.backsight],
    )


def _stacked(parts: Sequence[Part], sizes: Ints) -> tuple[Observations, Correlations]:
    """Put the parts' observations end to end. The points of part i start at `sizes[i]`."""
    blocks, pairs = [], []
    rows = sets = 0
    for index, part in enumerate(parts):
        block = _moved(part.network.observations, np.arange(sizes[index], sizes[index + 1]))
        numbers = block.direction_set
        blocks.append(replace(block, direction_set=np.where(numbers < 0, -1, numbers + sets)))
        linked = part.network.correlations
        pairs.append((linked.first + rows, linked.second + rows, linked.coefficient))
        rows += len(block)
        sets += int(numbers.max(initial=-1)) + 1
    columns = [
        np.concatenate([getattr(block, column.name) for block in blocks])
        for column in fields(Observations)[1:]
    ]
    correlations = Correlations(*map(np.concatenate, zip(*pairs, strict=True)))
    return Observations(_unique_ids([block.ids for block in blocks]), *columns), correlations


def _unique_ids(ids: Sequence[pd.Index]) -> pd.Index:
    """Keep the ids unless they clash; then row 5 of the second input becomes "2:5"."""
    filled = [index for index in ids if len(index)] or [ids[0]]
    if len(filled) == 1:
        return filled[0]
    plain = filled[0].astype(str).append([index.astype(str) for index in filled[1:]])
    if plain.is_unique:
        return plain
    marked = [f"{number}:" + index.astype(str) for number, index in enumerate(filled, 1)]
    return pd.Index(marked[0].append(marked[1:]))
