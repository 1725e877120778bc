"""Names, numbers and angles as surveyors type them."""

import re
from math import isfinite
from unicodedata import normalize

import pandas as pd

PADDING = " \t\r\n\0\xa0\u200b\ufeff"
DASHES = "-–—"

_THREE_NUMBERS = r"\d\D+\d\d?\D+\d"
_DMS = re.compile(
    r"""([+-]?)\s*(\d{1,3})\s*[-°º:\s]\s*(\d{1,2})\s*[-'′’:\s]\s*(\d{1,2}(?:\.\d*)?)\s*(?:["″”]|'')?"""
)


def point_name(text: object) -> str:
    """Return a name without padding, with single spaces, and with each accent in one form."""
    return " ".join(normalize("NFC", str(text)).split()).strip(PADDING)


def number(text: str) -> float | None:
    """Return the finite number in `text`, whose decimal mark may be a comma, or None."""
    try:
        value = float(_plain(text))
    except ValueError:
        return None
    return value if isfinite(value) and "_" not in text else None


def degrees(text: str) -> float | None:
    """Return the degrees in "57-32-28.4", "57°32'28.4"", "57:32:28.4" or "57 32 28.4", or None."""
    match = _DMS.fullmatch(_plain(text))
    if match is None:
        return None
    whole, minutes, seconds = map(float, match.groups()[1:])
    if minutes >= 60 or seconds > 60:  # Rounding leaves 60.0 seconds in real listings.
        return None
    size = whole + minutes / 60 + seconds / 3600
    return -size if match[1] == "-" else size


def holds_degrees(column: pd.Series) -> bool:
    """Tell whether any cell is an angle in degrees, minutes and seconds."""
    texts = column.dropna().astype(str)
    return any(degrees(text) is not None for text in texts[texts.str.contains(_THREE_NUMBERS)])


def _plain(text: str) -> str:
    return " ".join(text.split()).replace("−", "-").replace(",", ".")
