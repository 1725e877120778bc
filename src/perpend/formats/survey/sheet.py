"""A surveyor's table: its columns by their usual headers, as numbers and point names."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.formats.numbers import GAP
from perpend.formats.survey.part import LARGEST
from perpend.formats.survey.values import DASHES, PADDING, number, point_name
from perpend.phrases import agreeing, listed, named

METRES = {"m": 1.0, "mm": 1e-3, "cm": 1e-2, "km": 1e3, "ft": 0.3048}
# So many cells show what a column holds.
SAMPLE = 100

_UNIT = re.compile(r"(.+?)[\W_]+(?:in )?(mm|cm|km|m|ft|gon|deg|cc|arcsec)\W*")
_CYRILLIC_UNIT = re.compile(r"(?<=[\W_])(мм|см|км|м)(?=\W*$)")
# Also "R 0.650" and "0.650 m".
_FIGURES = re.compile(r"[+−-]?\d+|\D{0,6}\d*[.,]\d+(?:[eE][-+]?\d+)?\D{0,6}")
_GAP = re.compile(GAP)
_LATIN = str.maketrans("мск", "mck")
_POINT = "|point|pt|station|stn|id|name|bm|mark|benchmark"
_FROM = "from|start|begin|origin|at|station|standpoint|von|от|начало"
_TO = "to|end|finish|target|nach|bis|до|конец"


def spelled(words: str, endings: str = "") -> set[str]:
    """Return each of the `words`, which "|" separates, with each of the `endings`."""
    return {word + ending for word in words.split("|") for ending in endings.split("|")}


FROM = spelled(_FROM, _POINT) | spelled("point|pt|p|bm", "1")
END = spelled(_TO, _POINT) | spelled("point|pt|p|bm", "2")
FORESIGHT = spelled("foresight|fs|fore", _POINT)
TO = END | FORESIGHT
BACKSIGHT = spelled("backsight|bs|back", _POINT)
VALUE = spelled("value|val|observed|measured|measurement|reading")
ID = spelled("id|obs|obsid|observation|observationid|no|nr|number|section|run")
SIGMA = spelled("sigma|σ|sd|std|stdev|stddev|stdv|deviation|standarddeviation|stderr|ско")
POINT = spelled("point|pt|station|stn|sta|mark|benchmark|bm|punkt|пункт|", "|id|name|no|nr|number")


def heading(header: Hashable) -> tuple[str, str]:
    """Return the word and the unit in a header: ("length", "km") for "Length (km)"."""
    text = str(header).strip().casefold()[:100].replace("∆", "δ")
    text = _CYRILLIC_UNIT.sub(lambda unit: unit[0].translate(_LATIN), text)
    match = _UNIT.fullmatch(text) or re.fullmatch(r"(length|dist|distance|sigma|dh)(km|mm|m)", text)
    word, unit = match.groups() if match else (text, "")
    return re.sub(r"[\W_]", "", word), unit


def holds_names(header: str) -> bool:
    """Tell whether a column holds names, which must stay as they were typed."""
    unheaded = {"v1", "v2"}  # What the reader calls the first columns of a file with no header.
    return any(heading(header)[0] in words for words in (FROM, TO, BACKSIGHT, POINT, unheaded))


def _unless_gap(text: str) -> str:
    return "" if not text.strip(DASHES) or _GAP.fullmatch(text) else text


@dataclass(frozen=True)
class Sheet:
    """The table that messages call `name`. `place` says where the row at a position is."""

    name: str
    frame: pd.DataFrame
    place: Callable[[int], str]

    def has(self, words: set[str]) -> bool:
        """Tell whether any column is headed by one of `words`."""
        return any(heading(header)[0] in words for header in self.frame.columns)

    def columns(self, spellings: Mapping[str, set[str]]) -> dict[str, Hashable]:
        """Return the header of each wanted column that is there. Its own name is preferred."""
        found: dict[str, Hashable] = {}
        for key, words in spellings.items():
            free = [header for header in self.frame.columns if header not in found.values()]
            headers = [header for header in free if heading(header)[0] in words]
            headers = [header for header in headers if heading(header)[0] == key] or headers
            if len(headers) > 1 and key != "id":
                raise InputError(
                    f"{self.name}: columns {listed(headers)} could each be {key}. "
                    "Remove or rename all but one."
                )
            if headers:
                found[key] = headers[0]
        return found

    def require(self, found: Mapping[str, Hashable], *keys: str) -> None:
        """Refuse a table that is empty or lacks any of these columns."""
        if lacking := [key for key in keys if key not in found]:
            raise InputError(
                f"{self.name} needs the {named('column', lacking)}. "
                f"Its columns are {listed(list(self.frame.columns), 20) or 'none'}."
            )
        if self.frame.empty:
            raise InputError(f"{self.name} has no rows.")

    def unused(self, found: Mapping[str, Hashable]) -> tuple[str, ...]:
        """Return a note on columns of numbers that were not recognised: one may be misspelled."""
        others = [
            header
            for header, dtype in self.frame.dtypes.items()
            if header not in found.values() and pd.api.types.is_numeric_dtype(dtype)
        ]
        verb = agreeing(others, "was", "were")
        return (f"{self.name}: {named('column', others)} {verb} not used.",) if others else ()

    def holds_numbers(self, header: Hashable) -> bool:
        """Tell whether most of a column's first filled cells are numbers, even if held as text."""
        cells = self.frame[header].dropna().head(SAMPLE)
        if cells.dtype.kind in "iuf":
            return len(cells) > 0
        texts = [text for cell in cells if (text := _unless_gap(str(cell).strip(PADDING)))]
        return 2 * sum(_FIGURES.fullmatch(text) is not None for text in texts) > len(texts)

    def check_plan(self, used: Collection[Hashable], measurement: str) -> None:
        """Refuse to take a table for a plan while a column not `used` could be the measurement."""
        others = [
            header
            for header in self.frame.columns
            if header not in used and heading(header)[0] not in ID and self.holds_numbers(header)
        ]
        if others:
            raise InputError(
                f"{self.name} has no measured values under a known header, but has numbers in "
                f"{named('column', others)}. If {agreeing(others, 'that', 'one')} is the "
                f"measurement, call it {measurement}. To plan a network, remove "
                f"{agreeing(others, 'it', 'them')}."
            )

    def refuse(self, wrong: Bools, problem: str) -> None:
        """Raise the error for the first row that is `wrong`, if any."""
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()))}: {problem}")

    def words(self, header: Hashable | None) -> tuple[Ints, list[str]]:
        """Return a column as positions in a list of its trimmed texts. A gap is ""."""
        if header is None:
            return np.zeros(len(self.frame), np.intp), [""]
        position, distinct = pd.factorize(self.frame[header], use_na_sentinel=False)
        return position, ["" if pd.isna(cell) else str(cell).strip() for cell in distinct]

    def numerals(self, header: Hashable) -> tuple[Ints, list[str]]:
        """Return `words` for a column of numbers as text, which may have one decimal mark only."""
        position, texts = self.words(header)
        if any("." in text for text in texts):
            commas = np.array(["," in text for text in texts])[position]
            self.refuse_cell(header, commas, "written with a decimal point and no comma")
        return position, texts

    def numbers(self, header: Hashable | None) -> Floats:
        """Return a column as numbers, NaN for gaps and dashes. With no such column, all are."""
        if header is None:
            return np.full(len(self.frame), np.nan)
        column = self.frame[header]
        if column.dtype.kind in "iuf":
            values = column.to_numpy(np.float64, copy=True, na_value=np.nan)
        else:
            position, texts = self.numerals(header)
            texts = list(map(_unless_gap, texts))
            values = np.array([number(text) for text in texts], float)[position]
            self.refuse_cell(header, np.isnan(values) & np.array(texts, bool)[position], "a number")
        self.refuse_cell(header, np.abs(values) > LARGEST, "a number of a usual size")
        return values

    def refuse_cell(self, header: Hashable, wrong: Bools, wanted: str) -> None:
        """Raise the error for the first cell of a column that is `wrong`, if any."""
        if wrong.any():
            cell = self.frame[header].iloc[int(wrong.argmax())]
            found = "empty" if pd.isna(cell) is True else repr(str(cell))
            self.refuse(wrong, f"{header} must be {wanted}, not {found}.")

    def metres(self, header: Hashable | None, default: str) -> Floats:
        """Return a column of lengths in metres; the header gives the unit, or else `default`."""
        unit = heading(header)[1] or default
        if unit not in METRES:
            raise InputError(f"{self.name}: column {header} must be a length, not in {unit}.")
        return self.numbers(header) * METRES[unit]

    def names(self, *headers: Hashable) -> tuple[pd.Index, list[Ints]]:
        """Return the distinct points in some columns, and each column as positions among them.

        Whole numbers stay whole numbers, and all else is trimmed text. A gap is −1.
        """
        columns = [_as_names(self.frame[header]) for header in headers]
        if not all(column.dtype.kind in "iu" or column.isna().all() for column in columns):
            columns = [column.astype("str") for column in columns]
        position, names = pd.factorize(pd.concat(columns, ignore_index=True))
        if names.dtype.kind in "iu":
            names = pd.Index(names.to_numpy(np.int64))
        else:
            trimmed = names.astype("str").str.strip(PADDING)
            if trimmed.str.contains("[^ -~]|  ").any():
                trimmed = trimmed.map(point_name)
            if not trimmed.equals(names) or (trimmed == "").any():
                again, names = pd.factorize(trimmed.where(trimmed != ""))
                position = np.append(again, -1)[position]
        return pd.Index(names), np.split(position, len(headers))

    def ids(self, header: Hashable | None) -> pd.Index:
        """Return the ids of the rows: a column of unique values, or else the table's own index."""
        if header is not None and self.frame[header].is_unique and not self.frame[header].hasnans:
            column: pd.Series = self.frame[header]
            ids: pd.Index = pd.Index(column.array.copy())
            return ids
        index = self.frame.index
        return index if index.is_unique and index.nlevels == 1 else pd.RangeIndex(len(index))


def _as_names(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column))
    if column.dtype.kind == "f":  # One gap, or an array, turns point 7 into 7.0.
        known = column.dropna()
        if (known.abs() < 2**53).all() and (known % 1 == 0).all():
            return column.astype("Int64")
    return column
