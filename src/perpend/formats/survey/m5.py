"""The M5 format of Trimble's and Zeiss's DiNi levels."""

import re
from dataclasses import dataclass
from math import isnan, nan

from perpend.formats.survey.book import UNNAMED, Book, Line, Reading
from perpend.formats.survey.values import point_name

_RECORD = re.compile(r"\s*For[ _]M5 ?\|[^|]*\|(?P<type>\w\w\w?)(?P<text>[^|]*)((?:\|[^|]*){3})\|.*")
_VALUE = re.compile(r"([^\s\d+-]{1,3})\s*([+-]?[0-9]{1,9}(?:[.,]([0-9]{0,9}))?)\s*(\w*)")
_METRES = {"m": 1.0, "ft": 0.3048, "in": 0.0254, "inch": 0.0254}
_GERMAN = {"Lr": "Rb", "Lv": "Rf", "Lz": "Rz", "L": "R", "E": "HD"}
_TAGS = ("Rb", "Rf", "Rz", "R", "HD", "Z", "Sh", "dz")
_TEXT_WIDTH, _POINT_WIDTH, _NUMBER_WIDTH = 27, 8, 4
_DISCARDED = "#####"

_METHOD = r"a?(?:BF|BFFB|BFBF|BBFF|FBBF|RV|RVVR|RVRV|RRVV|VRRV)"
_STARTS = re.compile(r"(?i:start.?line|zug.?(?:beginn|anfang|start))")
_NAMES_METHOD = re.compile(rf"(?<![A-Za-z])({_METHOD})(?![A-Za-z])")
_ENDS = re.compile(r"end.?line|zug.?ende", re.IGNORECASE)
_RESUMES = re.compile(
    r"cont\w*.?.?line|zug.?(?:fort|weiter)|weiter.?zug|fort\w*.?.?zug", re.IGNORECASE
)
_INVERTS = re.compile(r"^(?:inverted rod|invers\w* latte|latte invers)", re.IGNORECASE)
_RIGHTS = re.compile(r"^(?:normal rod|normal\w* latte|latte normal)", re.IGNORECASE)


@dataclass(frozen=True)
class _Record:
    """Line `row` of a file. `values` gives metres, and the size of the last digit, by tag."""

    row: int
    is_text: bool
    text: str
    values: dict[str, tuple[float, float]]
    in_feet: bool

    @property
    def point(self) -> str:
        """The name: in fixed columns, unless an editor has changed the spacing."""
        if len(self.text) == _TEXT_WIDTH:
            return point_name(self.text[:_POINT_WIDTH]) or UNNAMED
        return next(iter(self.text.split()), UNNAMED)

    @property
    def number(self) -> str:
        """The number of the levelling line, or ""."""
        if len(self.text) == _TEXT_WIDTH:
            return self.text[-_NUMBER_WIDTH:].strip()
        match = re.search(r"\d+$", self.text[-_NUMBER_WIDTH:].strip())
        return match[0] if match else ""


def read_m5(name: str, text: str) -> tuple[list[Line], tuple[str, ...]]:
    """Return the lines in the `text` of the file called `name`, and notes."""
    records = [
        _record(Book(name), row, record)
        for row, record in enumerate(text.replace("\xa0", " ").splitlines(), 1)
        if record.strip(" \t\x1a") not in ("", "END")
    ]
    lines, notes = _book(name, records, invert=True).finished()
    if not all(line.adds_up for line in lines):
        # An inverted rod reads negative. The sums show if a file means its signs as written.
        written = _book(name, records, invert=False).finished()[0]
        lines = [
            b if b.adds_up and not a.adds_up else a for a, b in zip(lines, written, strict=True)
        ]
    return lines, notes


def _record(book: Book, row: int, record: str) -> _Record:
    match = _RECORD.fullmatch(record)
    if match is None:
        raise book.error(row, "this is not a whole M5 record. Correct or remove it.")
    is_text = match["type"] == "TO"
    text = (match["type"] + match["text"])[4:]
    values, in_feet = {}, False
    for cell in [] if is_text or _DISCARDED in text else match[3].split("|")[1:]:
        word = re.match(r"\s*([^\s\d+-]*)", cell)
        tag = _GERMAN.get(word[1], word[1]) if word else ""
        if tag not in _TAGS:
            continue
        value = _VALUE.fullmatch(cell.strip())
        if value is None or value[4] not in _METRES:
            raise book.error(row, f"{' '.join(cell.split())!r} is not a length in m, ft or inches.")
        size = _METRES[value[4]]
        values[tag] = float(value[2].replace(",", ".")) * size, size / 10 ** len(value[3] or "")
        in_feet |= value[4] != "m"
    return _Record(row, is_text, text, values, in_feet)


def _book(name: str, records: list[_Record], *, invert: bool) -> Book:
    book, inverted = Book(name), False
    single: Reading | None = None
    for record in records:
        book.in_feet |= record.in_feet
        if record.is_text:
            inverted = bool(_INVERTS.search(record.text)) or (
                inverted and not _RIGHTS.search(record.text)
            )
            _follow(book, record)
        elif rod := next((tag for tag in ("Rb", "Rf", "Rz", "R") if tag in record.values), None):
            value, step = record.values[rod]
            length = abs(record.values.get("HD", (nan, nan))[0])
            value = -abs(value) if inverted and invert else value
            single = _sight(
                book, rod, Reading(record.point, value, length, step, record.row), single
            )
        else:
            _heights(book, record)
    return book


def _follow(book: Book, record: _Record) -> None:
    method = _NAMES_METHOD.search(record.text)
    # In any language, a line's first record names its method under a new number.
    renumbered = record.number not in ("", book.line.number if book.line else "")
    if _RESUMES.search(record.text):
        book.resume(record.number)
    elif _ENDS.search(record.text):
        book.line = None
    elif _STARTS.search(record.text) or (method and renumbered):
        book.start(record.number, method[1].replace("R", "B").replace("V", "F") if method else "")


def _sight(book: Book, rod: str, reading: Reading, single: Reading | None) -> Reading | None:
    """Add a reading. A `single` one waits: it is a backsight if intermediate sights follow."""
    if rod == "R":
        book.ignored.append(reading.row)
        return reading
    if rod != "Rz":
        book.sight(reading, back=rod == "Rb")
        return None
    if single and not (book.line and book.line.method):
        book.ignored.remove(single.row)
        book.sight(single, back=True)
    book.intermediate(reading)
    return None


def _heights(book: Book, record: _Record) -> None:
    """Take a line's sum, its typed heights, or the instrument's height so far."""
    line = book.line
    values = {tag: value for tag, (value, _) in record.values.items()}
    at_end = line is not None and ("Sh" in values or line.ends_on(record.point))
    if line is None or not at_end:
        if values.keys() == {"Z"}:
            book.typed_start(values["Z"])
        return
    if "Sh" in values and line.whole:
        line.recorded = values["Sh"]
    elif values.keys() == {"Z"} and isnan(line.recorded):
        line.recorded = values["Z"] - line.start_height
    if values.keys() >= {"Z", "dz"}:
        line.closing_height = values["Z"]
