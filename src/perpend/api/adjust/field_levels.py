"""The lines of digital levels' files, as one network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from perpend.api.adjust import field_report
from perpend.api.adjust.field_control import entries, groups, items, new_names, united
from perpend.api.adjust.field_options import FieldOptions
from perpend.errors import InputError
from perpend.formats.survey.book import Line
from perpend.formats.survey.deviations import SIGMA_KM, Precision, Weighting, levelled
from perpend.formats.survey.matching import Matching
from perpend.formats.survey.part import Part
from perpend.formats.survey.visits import Visit, addressed, rename_visits, runs_of
from perpend.network.closures import DEVIATIONS_ALLOWED
from perpend.network.model import Kind, Network, Observations, Points, Role
from perpend.summary import Table


@dataclass(frozen=True)
class Levels:
    """The `part` that some lines make, and their `tables`.

    `renamed` are the old names that only these lines hold. `points` gives the point that each
    name to be joined became.
    """

    part: Part
    tables: tuple[Table, ...]
    renamed: frozenset[str]
    points: dict[str, str]


def read_levels(
    lines: Sequence[Line],
    options: FieldOptions,
    precision: Precision,
    k: float | None,
    elsewhere: set[str],
) -> Levels:
    """Match the points of `lines`. Names that other inputs use are among `elsewhere`."""
    runs = runs_of(lines, items(options.lines))
    visits = [visit for run in runs for visit in run.visits]
    changes = new_names(options.rename)
    renamed = frozenset(old for old in changes if addressed(visits, old)) - elsewhere
    rename_visits(visits, changes)

    controlled = {*entries("fixed", options.fixed), *entries("control", options.control)}
    k = k or DEVIATIONS_ALLOWED * (options.sigma_km or SIGMA_KM)
    matching = Matching(
        runs, k, controlled | elsewhere | {*items(options.datum), *changes.values()}
    )
    apart = _split(visits, items(options.split))
    joins = groups(options.join)
    meant = {
        name: [visit for visit in addressed(visits, name) if visit not in apart]
        for name in chain(*joins)
    }
    matching.settle(united([v for name in group for v in meant[name]] for group in joins), apart)
    points = {name: matching.marks[some[0]].name for name, some in meant.items() if some}

    network, weighting = _network(matching, precision)
    if options.typed_heights:
        _fix_typed(matching, network.points, controlled)
    tables, notes = field_report.report(matching, held=options.typed_heights or bool(controlled))
    notes += field_report.shared_number_notes(matching, elsewhere)
    part = Part(lines[0].file, network, notes, weighting.sigma_km, weighting.stated)
    return Levels(part, tables, renamed, points)


def _network(matching: Matching, precision: Precision) -> tuple[Network, Weighting]:
    runs, visits = matching.runs, matching.visits
    legs = [leg for run in runs for leg in run.legs]
    km = np.array([leg.km for leg in legs])
    sigma, weighting = levelled(np.full(len(km), np.nan), km, np.ones(len(km)), precision)
    names = pd.Index(list(dict.fromkeys(matching.marks[visit].name for visit in visits)))
    observations = Observations.of(
        names.get_indexer(pd.Index([matching.marks[leg.start].name for leg in legs])),
        [leg.id for leg in legs],
        end=names.get_indexer(pd.Index([matching.marks[leg.end].name for leg in legs])),
        kind=Kind.DH,
        value=[leg.rise for leg in legs],
        sigma=sigma,
        length_km=km,
    )
    return Network(_points(matching, names), observations, sigma0=weighting.sigma0), weighting


def _split(visits: Sequence[Visit], wanted: Sequence[str]) -> set[Visit]:
    apart: set[Visit] = set()
    for name in wanted:
        if not (named := addressed(visits, name)):
            raise InputError(f"split names {name}, which the chosen lines do not visit.")
        apart.update(named)
    return apart


def _points(matching: Matching, names: pd.Index) -> Points:
    """Return free points whose heights are carried from the first typed one in each part.

    A free network then stands on that height, and a later, mistyped one cannot shift it.
    """
    points, parts = Points.unknown(names), matching.parts
    zeros: dict[str, float] = {}
    for visit in matching.visits:
        if visit.typed:
            zeros.setdefault(parts.members[visit.line][0], visit.height - parts.height(visit))
    heights = {
        matching.marks[visit].name: zeros.get(parts.members[visit.line][0], np.nan)
        + parts.height(visit)
        for visit in reversed(matching.visits)
    }
    points.coordinates[:, 2] = [heights[name] for name in names]
    return points


def _fix_typed(matching: Matching, points: Points, controlled: set[str]) -> None:
    typed: dict[str, Visit] = {}
    for visit in matching.visits:
        name = matching.marks[visit].name
        if not visit.typed or name in controlled:
            continue
        first = typed.setdefault(name, visit)
        if abs(first.height - visit.height) > 1e-9:
            raise InputError(
                f"Point {name} was typed as {first.height:.5f} m in line {first.line} and as "
                f"{visit.height:.5f} m in line {visit.line}. Give its height under fixed."
            )
    if not typed and not controlled:
        raise InputError("These lines have no typed heights. Give a height under fixed.")
    rows = points.names.get_indexer(pd.Index(list(typed)))
    points.coordinates[rows, 2] = [visit.height for visit in typed.values()]
    points.roles[rows, 2] = Role.FIXED
