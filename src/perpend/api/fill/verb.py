"""The function `fill`."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from perpend import progress
from perpend.api.fill.donors import Donors, Roles, assign_roles, luck_by_label, rows_of
from perpend.api.fill.result import Filling, flag_name
from perpend.api.fill.tables import Given
from perpend.api.inputs import Data, Names, is_spread
from perpend.dissimilarity.mixed import Metric
from perpend.dissimilarity.scaling import fit_scaling
from perpend.errors import InputError, check_choice, check_whole
from perpend.filling.chance import draw_donors, luck_of
from perpend.filling.rules import RULES, Cells, Plan, Rows, Rule, find_donors
from perpend.parallel import serial_blas

MOST_NEIGHBOURS = 1000
MOST_DRAWS = 1000
# The very nearest row is in most bootstrap samples, so draws from it alone would vary too little.
NEIGHBOURS_FOR_DRAWS = 5


@serial_blas()
def fill(
    data: Data,
    *,
    rule: Rule = "auto",
    columns: Names = None,
    match: Names = None,
    weights: Mapping[Hashable, float] | None = None,
    by: Names = None,
    neighbours: int | None = None,
    draws: int | None = None,
    flag: bool = False,
    check: bool = False,
    label: Hashable | None = None,
    ignore: Names = None,
    seed: int = 0,
) -> Filling:
    """Fill each gap with the value of the nearest row that has one.

    Parameters
    ----------
    data
        A pandas, polars or Arrow table, a NumPy array or a path. It is not changed. A Dask
        frame or array is filled lazily, from one pool of donors.
    rule
        Which rows may donate. "row": complete rows, one for all of a row's gaps. "cell": rows
        that have the gap's column and all that its row has. "shared": rows that have the gap's
        column and half of those that its row has. "auto": for each row, the first of these that
        leaves each gap √n donors.
    columns, match
        The columns to fill, and those on which nearness is measured. Both default to all.
    weights
        By column, what its squared difference is multiplied by. Others have weight 1.
    by
        Columns whose groups donors may not cross.
    neighbours
        Take the donor at random from this many nearest rows: 1, or 5 with `draws`.
    draws
        Also fill this many tables from bootstrap samples of the donors, for `fit` to pool.
    flag
        Add columns `NAME_filled` that are true where a cell was filled.
    check
        Hide known cells, fill them, and compare with mean filling.
    label, ignore
        The column that names the rows, and columns to leave alone.
    seed
        Settles ties and all else that is random.
    """
    if is_spread(data):
        same = {name: value for name, value in locals().items() if name != "data"}
        from perpend.api.fill.lazy import fill_spread

        return fill_spread(fill, data, same)
    check_choice("rule", rule, ("auto", *RULES))
    check_whole("seed", seed, least=0)
    if neighbours is None:
        neighbours = NEIGHBOURS_FOR_DRAWS if draws else 1
    _check_count("neighbours", neighbours, 1, MOST_NEIGHBOURS)
    if draws is not None:
        _check_count("draws", draws, 2, MOST_DRAWS)

    given = Given.of(data, tolerant=True)
    if given.frame.empty:
        raise InputError("The table has no rows or no columns, so there is nothing to fill.")
    roles = assign_roles(
        given.frame,
        columns=columns,
        match=match,
        weights=weights,
        by=by,
        label=label,
        ignore=ignore,
    )
    kinds, labelled = roles.columns, roles.labelled
    if given.file:
        given.file.check([*roles.wanted, *kinds.names, *roles.by])
    wanted = set(roles.wanted)
    fillable = np.array([name in wanted for name in kinds.names], dtype=bool)
    plan = Plan(Metric.of(kinds.categorical, roles.weights), fillable, rule, int(neighbours))
    flagged = _flagged(given.frame, roles) if flag else None
    scaling = fit_scaling(kinds.encode(labelled.frame), "standard", kinds.categorical)
    groups = None
    if roles.by:
        groups = pd.MultiIndex.from_frame(given.frame[roles.by].dropna().drop_duplicates())

    # The scaled values are gone before the table is copied, which bounds the memory in use.
    cells, drawn = _find(given, rows_of(given.frame, kinds, scaling, groups), plan, draws, seed)
    given, labels = given.kept(), labelled.frame.index
    donors = Donors(
        given.frame,
        labels,
        labelled.label,
        kinds,
        roles.wanted,
        scaling,
        groups,
        plan,
        flagged,
        seed,
    )
    filling = Filling(donors, given, labels, cells, drawn, labelled.notes)
    return replace(filling, check=filling.run_check()) if check else filling


def _check_count(option: str, value: int, least: int, most: int) -> None:
    check_whole(option, value, least=least)
    if value > most:
        raise InputError(f"{option} can be {most:,} at most, not {value:,}.")


def _flagged(frame: pd.DataFrame, roles: Roles) -> list[Hashable]:
    """Return the columns that get a flag: those chosen for filling, or else those with gaps."""
    names = [name for name in roles.columns.names if name in roles.wanted]
    flagged = [name for name in names if roles.chosen or frame[name].hasnans]
    for name in flagged:
        flag_name(name, frame.columns)  # A clash is reported before the long work.
    return flagged


def _find(
    given: Given, rows: Rows, plan: Plan, draws: int | None, seed: int
) -> tuple[Cells, tuple[Cells, ...]]:
    """Return the donors of the plain filling, and of each draw."""
    if given.frame.index.is_unique:
        luck = luck_by_label(given, seed)
    else:
        luck = luck_of(np.arange(len(given.frame), dtype=np.uint64), seed)
    cells = find_donors(rows, rows, plan, luck)
    drawn = []
    for rng in np.random.default_rng(seed).spawn(draws or 0):
        drawn.append(draw_donors(rows, plan, cells, rng))
        progress.report("Drawing tables", len(drawn), draws)
    return cells, tuple(drawn)
