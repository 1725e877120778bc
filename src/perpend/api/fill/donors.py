"""The donor table: which of its columns do what, and how any rows are measured against it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from perpend.api.columns import Columns, sort_columns
from perpend.api.fill.tables import Given
from perpend.api.inputs import Names, find_column, find_columns
from perpend.api.labels import Labelled, label_rows
from perpend.arrays import Floats
from perpend.dissimilarity.scaling import Scaling
from perpend.errors import InputError
from perpend.filling.chance import content_keys, luck_of
from perpend.filling.rules import Plan, Rows
from perpend.phrases import agreeing, named

# A lighter column would be lost in the rounding of the others' sum.
_WIDEST_WEIGHT_RATIO = 1e9


@dataclass(frozen=True, eq=False)
class Roles:
    """What each column is for.

    `wanted` are those whose gaps should be filled, `chosen` by the user or not, whether they can
    be or not. `weights` go with `columns.used`, and are 0 where a column is not matched on.
    """

    labelled: Labelled
    columns: Columns
    wanted: list[Hashable]
    chosen: bool
    weights: Floats
    by: list[Hashable]


def assign_roles(
    frame: pd.DataFrame,
    *,
    columns: Names,
    match: Names,
    weights: Mapping[Hashable, float] | None,
    by: Names,
    label: Hashable | None,
    ignore: Names,
) -> Roles:
    """Settle the options that name columns."""
    filled, matched, groups = (find_columns(each, frame.columns) for each in (columns, match, by))
    weight_of = _checked_weights(weights, frame.columns)
    asked_for = [*filled, *matched, *weight_of]
    labelled = label_rows(frame, label=label, ignore=ignore, in_use=[*asked_for, *groups])
    variables = dict.fromkeys(name for name in labelled.variables if name not in groups)
    if clash := [n for n in dict.fromkeys(asked_for) if n not in variables and n not in groups]:
        raise InputError(
            f"{named('Column', clash)} {agreeing(clash, 'is', 'are')} set aside by label or "
            "ignore, but also named under columns, match or weights. Choose one use."
        )
    if match is not None and (idle := [name for name in weight_of if name not in matched]):
        raise InputError(f"weights has {named('column', idle)}, but match does not. Add it there.")
    if match is not None and not matched and not groups:
        raise InputError("match names no column. Name some, or leave it out to match on all.")

    wanted = [n for n in frame if n in variables or n in groups] if columns is None else filled
    in_play = [name for name in variables if match is None or name in matched or name in wanted]
    kinds = sort_columns(frame, in_play, in_use=asked_for)
    strengths = [weight_of.get(name, match is None or name in matched) for name in kinds.names]
    return Roles(labelled, kinds, wanted, columns is not None, np.array(strengths, float), groups)


def _checked_weights(
    weights: Mapping[Hashable, float] | None, columns: pd.Index
) -> dict[Hashable, float]:
    if weights is None:
        return {}
    if not isinstance(weights, Mapping | pd.Series):
        raise InputError("weights must give a number for each column named, as in {'age': 2}.")
    found = {find_column(name, columns): weight for name, weight in weights.items()}
    for name, weight in found.items():
        if not isinstance(weight, Real) or not 0 <= weight < np.inf:
            raise InputError(f"The weight of {name} must be a number, 0 or more, not {weight!r}.")
    positive = [weight for weight in found.values() if weight] + [1] * (len(found) < len(columns))
    if positive and max(positive) > _WIDEST_WEIGHT_RATIO * min(positive):
        raise InputError(
            f"Column weights may differ by a factor of {_WIDEST_WEIGHT_RATIO:g} at most. "
            "To keep donors within groups, name the column under by."
        )
    return found


def rows_of(
    frame: pd.DataFrame, columns: Columns, scaling: Scaling, groups: pd.MultiIndex | None
) -> Rows:
    """Return `frame` as scaled values, with each row's position among the `groups`."""
    values = np.require(scaling.apply(columns.encode(frame)), requirements="W")
    if groups is None:
        return Rows(values)
    keys = frame[find_columns(groups.names, frame.columns)]
    found = groups.get_indexer(pd.MultiIndex.from_frame(keys))
    return Rows(values, np.where(keys.isna().any(axis=1), -1, found))


def luck_by_label(given: Given, seed: int) -> Floats:
    """Return each row's luck from its pandas index, or else from its position."""
    index = given.frame.index
    if given.file:  # However a file's rows are numbered, the command and the library agree.
        index = pd.RangeIndex(len(index))
    numbered = index.dtype.kind in "iu" and not index.hasnans
    keys = index if numbered else pd.util.hash_pandas_object(index)
    return luck_of(keys.to_numpy().astype(np.uint64), seed)


@dataclass(frozen=True, eq=False)
class Donors:
    """The table whose rows donate, and all that is needed to fill any rows from it.

    `labels` name its rows. `flagged` are the columns that always get a flag; with none, `None`.
    """

    frame: pd.DataFrame
    labels: pd.Index
    label: Hashable | None
    columns: Columns
    wanted: list[Hashable]
    scaling: Scaling
    groups: pd.MultiIndex | None
    plan: Plan
    flagged: list[Hashable] | None
    seed: int

    @cached_property
    def rows(self) -> Rows:
        """The donors' own scaled values."""
        return self.measure(self.frame)

    def measure(self, frame: pd.DataFrame) -> Rows:
        """Return any rows on the donors' scale."""
        return rows_of(frame, self.columns, self.scaling, self.groups)

    def luck_of_new(self, new: Given, rows: Rows) -> Floats:
        """Return luck that no other row can change: by label, or by content where there is none."""
        if new.native is None:
            return luck_by_label(new, self.seed)
        return luck_of(content_keys(rows.values), self.seed)
