"""Numbers and gaps as people spell them. Arrow does the conversion, correctly rounded."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Bools
from perpend.formats.grid import Cells, blanked, flags, matching

# What a spreadsheet shows for a failed formula. These are never words.
SHEET_ERROR = (
    r"#(?:N/A|NA|NV|N/D|Н/Д|N/A N/A|GETTING_DATA)|Err:\d{3}"
    r"|#[¡¿]?(?:DIV/0|VALUE|REF|NAME|NUM|NULL|SPILL|CALC|ERROR|FIELD|BLOCKED|UNKNOWN|WERT|BEZUG"
    r"|ZAHL|VALEUR|VALORE?|NOM|NOMBRE|ДЕЛ/0|ЗНАЧ|ССЫЛКА|ИМЯ|ЧИСЛО|ПУСТО)[!?]"
)
GAP = (
    r"(?i:n[./]?a\.?|[-+]?nan|nat|null|none|nil|missing|n\.d\.|k\.a\.|н/д|<na>)"
    r"|\\N|[-–—−]{1,3}|\.{1,3}|…|\?|" + SHEET_ERROR
)
_SPACES = " \u00a0\u202f\u2009'’"
_EXPONENT = r"(?:[eE][-+−]?\d+)?"
_CURRENCY = "[$€£¥₽₹]"
_LETTER = "[A-Za-zµμΩа-яА-Я]"  # RE2 takes milliseconds to compile the class of all letters.
_UNIT = rf"{_CURRENCY}|[ \xa0]?(?:{_CURRENCY}|[%‰]|°[CF])"
_UNIT += rf"|[ \xa0]{_LETTER}{{1,4}}(?:/{_LETTER}{{1,3}})?"


def _pattern(decimal: str) -> str:
    other = "," if decimal == "." else r"\."
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{other}\d{{3}})+|(?:[{_SPACES}]\d{{3}})+)"
    point = re.escape(decimal)
    size = rf"(?:(?:\d+|{grouped})(?:{point}\d*)?|{point}\d+){_EXPONENT}"
    # Accountants bracket a negative number, or put the minus sign last.
    return rf"[-+−–]?(?:{size}|(?i:inf|infinity))|\({size}\)|{size}-"


NUMBER = {decimal: _pattern(decimal) for decimal in ".,"}
ANY_NUMBER = "|".join(NUMBER.values())
MEASURE = rf"-?{_CURRENCY}?(?:{ANY_NUMBER})(?:{_UNIT})?"


def gaps(cells: Cells, also: Collection[str] = ()) -> Bools:
    """Tell which `cells` spell a gap, in a usual way or in one of those `also` given."""
    return matching(cells, GAP) | among(cells, also)


def among(cells: Cells, words: Collection[str]) -> Bools:
    """Tell which `cells` are one of `words`."""
    return flags(pc.is_in(cells, pa.array(list(words), pa.string())))


def cast(cells: Cells, kind: Any) -> Any:
    """Return `cells` as numbers of an Arrow `kind`, or None unless all are plainly spelled so."""
    with suppress(pa.ArrowInvalid):
        if len(cells) > 1000:
            pc.cast(cells.slice(0, 100), kind)  # Failing on every cell of a long column is slow.
        return pc.cast(cells, kind)
    return None


def respelled(cells: Cells, decimal: str) -> Cells:
    """Return the numbers among `cells` spelled plainly, such as -1234.5, and null for the rest."""
    plain = matching(cells, rf"-?\d+(?:[{decimal}]\d+)?").sum()
    if plain + cells.null_count < len(cells):
        cells = blanked(cells, ~matching(cells, NUMBER[decimal]))
    if plain + cells.null_count < len(cells):
        other = "," if decimal == "." else "."
        for old, new in (
            (f"[{other}{_SPACES}]", ""),
            ("[−–]", "-"),
            (r"^\((.*)\)$", r"-\1"),
            ("^(.*)-$", r"-\1"),
            (r"^\+", ""),
        ):
            cells = pc.replace_substring_regex(cells, old, new)
    return cells if decimal == "." else pc.replace_substring(cells, ",", ".")


def shared_unit(spellings: Cells) -> str:
    """Return the unit or currency that is typed beside each one of `spellings`, if any."""
    first = spellings[0].as_py()
    unit = re.sub(r"[-+−–\d.,()\s'’]", "", first)
    if not unit or not matching(spellings, MEASURE).all() or matching(spellings, ANY_NUMBER).any():
        return ""
    return unit if matching(without_unit(spellings, unit), ANY_NUMBER).all() else ""


def without_unit(cells: Cells, unit: str) -> Cells:
    """Return `cells` with `unit` taken out."""
    return pc.utf8_trim_whitespace(pc.replace_substring(cells, unit, "")) if unit else cells
