"""What kind of values each column holds, and the columns as one array of numbers."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from perpend.api.inputs import find_column
from perpend.api.labels import named_like_identifier
from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.phrases import agreeing, named

Kind = Literal["number", "date", "ordered", "category", "boolean"]
Unusable = Literal["identifier", "text", "empty"]

# By the names that pandas gives to the contents of a column.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "date"),
    "boolean": "boolean",
}
# "household_id" is an identifier even where it repeats; "code" or "sample" only if it does not.
_SURELY_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(uu)?id|id[\W_].*)|.*[a-z](Id|ID)")
# "order_no" numbers things if it never repeats, and "zip" names places however it is stored.
_NUMBERING = re.compile(
    r"(?i:.*[\W_](no|nr|num|number|code|key)\.?)|.*[a-z](No|Nr|Number|Code|Key)"
)
_POSTAL = re.compile(r"(?i:(.*[\W_])?(zip|plz|(zip|post|postal)[\W_]?code))")
_COMMENTS = re.compile(r"(?i:(.*[\W_])?(comment|remark|note|feedback)s?)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_LARGEST_EXACT_INTEGER = 2**53
_FEW = 20  # So few counts or measurements may all differ by chance.
_DAY = pd.Timedelta(days=1).as_unit("s")
_WHY_UNUSABLE: dict[Unusable, tuple[str, str]] = {
    "identifier": ("looks like an identifier", "look like identifiers"),
    "text": ("holds free text", "hold free text"),
    "empty": ("is empty", "are empty"),
}


@dataclass(frozen=True, eq=False)
class Column:
    """One usable column, and how its values become numbers.

    Categories, ordered or not, and booleans become their positions in `levels`. Dates and
    durations become days from `origin`. Integers too long for a float count from `origin` too.
    """

    name: Hashable
    kind: Kind
    levels: pd.Index | None = None
    origin: Any = None

    @property
    def categorical(self) -> bool:
        """Whether two values can only match or differ."""
        return self.kind in ("category", "boolean")

    def encode(self, cells: pd.Series) -> Floats:
        """Return `cells` as numbers, with NaN for gaps. An unseen category matches no level."""
        if self.levels is not None:
            return self._codes(cells, self.levels)
        try:
            if cells.dtype.kind != "f" and not cells.count():
                return np.full(len(cells), np.nan)
            return self._days(cells) if self.kind == "date" else self._numbers(cells)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"Column {self.name} must hold {self.kind}s like those of the first table, "
                f"all of one type: {error}"
            ) from error

    def _numbers(self, cells: pd.Series) -> Floats:
        if cells.dtype.kind in "mM":
            raise TypeError("it holds dates")
        if self.origin is not None:  # Python's integers neither round nor overflow.
            cells = cells.astype(object) - self.origin
        return cells.to_numpy(dtype=float, na_value=np.nan)

    def _days(self, cells: pd.Series) -> Floats:
        days: pd.Series = (_as_times(cells) - self.origin) / _DAY
        return days.to_numpy(dtype=float, na_value=np.nan)

    def _codes(self, cells: pd.Series, levels: pd.Index) -> Floats:
        codes, values = pd.factorize(cells)
        places = levels.get_indexer(pd.Index(values.tolist(), dtype=object, tupleize_cols=False))
        if self.kind == "ordered" and (places < 0).any():
            raise InputError(
                f"Column {self.name} is ordered, and {values[int(places.argmin())]!r} has no place "
                "in its order. Add it to the categories of the first table."
            )
        return np.append(np.where(places < 0, len(levels), places), np.nan)[codes]


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns that distances can use, in the table's order, and those `left_out`."""

    used: tuple[Column, ...]
    left_out: dict[Hashable, Unusable]

    @property
    def names(self) -> list[Hashable]:
        """The names of the used columns."""
        return [column.name for column in self.used]

    @property
    def categorical(self) -> Bools:
        """Which of the used columns can only match or differ."""
        return np.array([column.categorical for column in self.used], dtype=bool)

    def notes(self, consequence: str = "left out of the distances") -> tuple[str, ...]:
        """Return one sentence for each kind of column that was left out."""
        notes = []
        for why, verbs in _WHY_UNUSABLE.items():
            if names := [name for name, reason in self.left_out.items() if reason == why]:
                notes.append(
                    f"{named('Column', names, 20)} {agreeing(names, *verbs)} and "
                    f"{agreeing(names, 'was', 'were')} {consequence}."
                )
        return tuple(notes)

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Return the used columns of `frame`, the first table or new rows, as an (n, p) array.

        Columns are found by name. The array may be a view of `frame`, in either memory order,
        and must not be written to.
        """
        names = self.names
        if list(frame.columns) != names:
            have = set(frame.columns)
            frame = frame[[n if n in have else find_column(n, frame.columns) for n in names]]
        plain = all(column.kind == "number" and column.origin is None for column in self.used)
        if plain and all(_is_plain_number(dtype) for dtype in frame.dtypes):
            values = frame.to_numpy(dtype=float)
        else:
            values = np.empty(frame.shape, order="F")
            for j, (column, (_, cells)) in enumerate(zip(self.used, frame.items(), strict=True)):
                values[:, j] = column.encode(cells)
        if np.isinf(values).any():
            i, j = np.argwhere(np.isinf(values))[0]
            raise InputError(
                f"Column {names[j]} is infinite in row {frame.index[i]}. "
                "Correct the value, or empty the cell to make it a gap."
            )
        return values


def sort_columns(
    frame: pd.DataFrame, names: Sequence[Hashable], *, in_use: Collection[Hashable] = ()
) -> Columns:
    """Sort the columns `names` of `frame` into their kinds.

    A column that the user asked for by name (`in_use`) is never an identifier or free text.
    """
    dtypes = frame.dtypes.to_dict()
    # Most columns of a wide table are measurements, which need no closer look.
    started = frame.columns[np.flatnonzero(frame.head(8).notna().to_numpy().any(axis=0))].tolist()
    plain = {name for name in started if dtypes[name] == np.float64 and not _named_like_code(name)}
    found = {
        name: Column(name, "number")
        if name in plain
        else _describe(name, frame[name], name in in_use)
        for name in names
    }
    return Columns(
        tuple(each for each in found.values() if isinstance(each, Column)),
        {name: each for name, each in found.items() if isinstance(each, str)},
    )


def _describe(name: Hashable, cells: pd.Series, asked_for: bool) -> Column | Unusable:
    if pd.isna(cells.array[:1]).all() and not cells.count():
        return "empty"
    if isinstance(cells.dtype, pd.ArrowDtype) and hasattr(cells.dtype.pyarrow_dtype, "ordered"):
        cells = cells.array.__arrow_array__().to_pandas()
    kind = _KINDS.get(pd.api.types.infer_dtype(cells.dropna() if cells.dtype == object else cells))
    if kind == "date" or (kind is None and _spells_dates(cells)):
        return Column(name, "date", origin=_as_times(cells).min())
    if kind == "boolean":
        return Column(name, kind, pd.Index([False, True], dtype=object))
    if kind == "number" and not _POSTAL.fullmatch(str(name).strip()):
        identifies = not asked_for and _identifies(name, cells, numeric=True)
        return "identifier" if identifies else Column(name, kind, origin=_integer_origin(cells))
    try:
        return _describe_words(name, cells, asked_for)
    except TypeError:  # Lists and other values that cannot be compared.
        return "text"


def _describe_words(name: Hashable, cells: pd.Series, asked_for: bool) -> Column | Unusable:
    if not asked_for and _identifies(name, cells, numeric=False):
        return "identifier"
    if isinstance(cells.dtype, pd.CategoricalDtype):
        kind: Kind = "ordered" if cells.dtype.ordered else "category"
        return Column(name, kind, cells.dtype.categories.astype(object))
    codes, levels = pd.factorize(cells)
    if not asked_for and _is_prose(name, levels, np.bincount(codes[codes >= 0])):
        return "text"
    if not asked_for and _mostly_distinct(len(levels), cells.count()):
        return "text" if any(" " in str(level) for level in levels[:100]) else "identifier"
    return Column(name, "category", pd.Index(levels.tolist(), dtype=object, tupleize_cols=False))


def _spells_dates(cells: pd.Series) -> bool:
    """Tell whether a column of text holds only ISO dates, as `pandas.read_csv` leaves them."""
    first = cells.iloc[int(cells.notna().to_numpy().argmax())]
    if isinstance(cells.dtype, pd.CategoricalDtype) or not isinstance(first, str):
        return False
    if not _ISO_DATE.fullmatch(first):
        return False
    return bool(
        pd.to_datetime(cells, utc=True, format="ISO8601", errors="coerce").count() == cells.count()
    )


def _named_like_code(name: Hashable) -> bool:
    text = str(name).strip()
    return named_like_identifier(name) or bool(
        _NUMBERING.fullmatch(text) or _POSTAL.fullmatch(text)
    )


def _identifies(name: Hashable, cells: pd.Series, *, numeric: bool) -> bool:
    if not _named_like_code(name):
        return False
    present = cells.dropna()
    if numeric and (present.to_numpy(dtype=float).round() != present.to_numpy(dtype=float)).any():
        return False  # A price "index" is a measurement.
    return _SURELY_IDENTIFIER.fullmatch(str(name).strip()) is not None or (
        present.is_unique and (named_like_identifier(name) or len(present) > _FEW)
    )


def _is_prose(name: Hashable, levels: pd.Index, counts: Ints) -> bool:
    """Tell comments, most of which may be "none", by their many sentences that never repeat."""
    once = levels[counts == 1]
    if len(once) <= (0 if _COMMENTS.fullmatch(str(name).strip()) else max(_FEW, len(levels) / 2)):
        return False
    return bool(np.median([str(each).count(" ") for each in once[:100]]) >= 2)


def _mostly_distinct(distinct: int, count: int) -> bool:
    """Tell whether words repeat too seldom to be categories. A short list needs more evidence."""
    return distinct > 4 and distinct > count * (0.5 if distinct > 20 else 0.8)


def _integer_origin(cells: pd.Series) -> int | None:
    if cells.dtype.kind not in "iu":
        return None
    low, high = int(cells.min()), int(cells.max())
    return low if max(-low, high) > _LARGEST_EXACT_INTEGER else None


def _as_times(cells: pd.Series) -> pd.Series:
    """Return dates or durations in pandas' own types. Zones become UTC, as does having none."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    contents = pd.api.types.infer_dtype(cells)
    if contents.startswith("timedelta"):
        return pd.Series(pd.to_timedelta(cells.to_numpy()))
    if _KINDS.get(contents) == "number":
        raise TypeError("it holds numbers")
    return pd.Series(pd.DatetimeIndex(pd.to_datetime(cells, utc=True, format="ISO8601")))


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"
