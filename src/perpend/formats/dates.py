"""Dates as people spell them."""

import pandas as pd

from perpend.formats.grid import Cells, matching

_ISO = "ISO8601"
_TIME = r"(?:(?:T|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm]| ?Z| ?[-+]\d\d(?::?\d\d)?)?)?"
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_YEAR = r"[12]\d{3}"

# Each shape of a date, and the formats that it may stand for. Of two, the first is day first.
# 12-30-45 is not among them: surveyors write angles so.
_SHAPES = {
    rf"{_YEAR}-\d\d-\d\d": (_ISO,),
    rf"{_YEAR}/\d\d?/\d\d?": ("%Y/%m/%d",),
    rf"{_YEAR}\.\d\d\.\d\d": ("%Y.%m.%d",),
    rf"\d\d?\.\d\d?\.{_YEAR}": ("%d.%m.%Y",),
    r"\d\d\.\d\d\.\d\d": ("%d.%m.%y",),
    rf"\d\d?/\d\d?/{_YEAR}": ("%d/%m/%Y", "%m/%d/%Y"),
    r"\d\d?/\d\d?/\d\d": ("%d/%m/%y", "%m/%d/%y"),
    rf"\d\d?-\d\d?-{_YEAR}": ("%d-%m-%Y", "%m-%d-%Y"),
    rf"\d\d? {_MONTH}[A-Za-z]* {_YEAR}": ("%d %b %Y",),
    rf"\d\d?-{_MONTH}-{_YEAR}": ("%d-%b-%Y",),
    rf"\d\d?-{_MONTH}-\d\d": ("%d-%b-%y",),
    rf"{_MONTH}[A-Za-z]* \d\d?,? {_YEAR}": ("%b %d %Y",),
}
DATE = f"(?:{'|'.join(_SHAPES)}){_TIME}"


def date_formats(spellings: Cells, order: str | None) -> list[str]:
    """Return the formats that suit the most `spellings`. Two mean that the order is open."""
    shape = max(_SHAPES, key=lambda shape: matching(spellings[:200], shape + _TIME).sum())
    formats = list(_SHAPES[shape])
    if len(formats) == 1:
        return formats
    if order:
        return [formats[order == "month-first"]]
    day_first, month_first = (parse_dates(spellings, each) for each in formats)
    if day_first.count() == month_first.count() and not day_first.equals(month_first):
        return formats
    return [formats[int(month_first.count() > day_first.count())]]


def parse_dates(cells: Cells, format_: str) -> pd.Series:
    """Return `cells` as dates, with NaT for any that is none. Times with offsets become UTC."""
    texts = cells.to_pandas().where(matching(cells, DATE))
    if format_ == _ISO:
        dates = pd.to_datetime(texts, format=_ISO, errors="coerce", utc=True)
        zoned = matching(cells, r".*:\d\d(?:\.\d+)? ?(?:Z|[-+].*)").any()
        return pd.Series(dates if zoned else dates.dt.tz_localize(None))
    texts = texts.str.replace(",", "").str.replace(rf"({_MONTH})[a-zA-Z]+", r"\1", regex=True)
    dates = pd.Series(pd.NaT, index=texts.index, dtype="datetime64[us]")
    for time in _TIME_FORMATS:
        open_ = dates.isna() & texts.notna()
        if open_.any():
            found = pd.to_datetime(texts[open_], format=format_ + time, errors="coerce")
            dates[open_] = found.dt.as_unit("us")
    return pd.Series(dates)
