"""Leica's GSI-8 and GSI-16, as digital levels write them."""

import re
from math import nan

from perpend.formats.survey.book import UNNAMED, Book, Line, Reading
from perpend.formats.survey.values import point_name

# Six characters of index and flags, a sign, and the data.
_WORD = re.compile(r"(?:^\*?|\s)(\d\d[\d.]{4})([+-])")
_DATA = re.compile(r"[0-9]{8}|[0-9]{16}")
_METHOD = re.compile(r"0*\?\.*(\d{1,2})")
_METHODS = {1: "BF", 2: "BFFB", 3: "aBF", 4: "aBFFB"}
# The size of the last digit in metres, by the word's sixth character.
_STEPS = {"0": 1e-3, "6": 1e-4, "8": 1e-5, "1": 0.3048e-3, "7": 0.3048e-4}
_FEET = "17"
_POINT, _CODE, _LENGTH, _HEIGHT = "11", "41", "32", "83"
_BACKSIGHTS, _FORESIGHTS = ("331", "335"), ("332", "336")
_INTERMEDIATES = ("333", "334")  # The second is a point being set out.
_SINGLE = "330"

# By index: the unit's character, the sign and the data.
Block = dict[str, tuple[str, str, str]]


def read_gsi(name: str, text: str) -> tuple[list[Line], tuple[str, ...]]:
    """Return the lines in the `text` of the file called `name`, and notes."""
    book = Book(name)
    calibrating = after_intermediate = False
    for row, record in enumerate(text.splitlines(), 1):
        block = _block(book, row, record)
        if _CODE in block and (method := _METHOD.fullmatch(block[_CODE][2])):
            calibrating = int(method[1]) not in _METHODS
            book.start(method=_METHODS.get(int(method[1]), ""))
        rod = next(
            (i for i in (*_BACKSIGHTS, *_FORESIGHTS, *_INTERMEDIATES, _SINGLE) if i in block), None
        )
        if rod == _SINGLE or (rod and calibrating):
            book.ignored.append(row)
        elif rod:
            after_intermediate = rod in _INTERMEDIATES
            _sight(book, row, block, rod)
        if _HEIGHT in block and not (after_intermediate and book.line and book.line.stations):
            _height(book, row, block)
    return book.finished()


def _block(book: Book, row: int, record: str) -> Block:
    before, *pieces = _WORD.split(record.strip().strip("\x1a"))
    if before:
        raise book.error(row, f"{before[:40]!r} is not a GSI word. Correct or remove it.")
    block: Block = {}
    for head, sign, data in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        index = head[:2] if head[:2] in (_POINT, _CODE) else head[:3].rstrip(".")
        if index in block:
            raise book.error(row, f"word {index} stands twice. Put each block on its own line.")
        block[index] = head[5], sign, data.strip()
    return block


def _sight(book: Book, row: int, block: Block, rod: str) -> None:
    value, step = _metres(book, row, block, rod)
    length = abs(_metres(book, row, block, _LENGTH)[0]) if _LENGTH in block else nan
    reading = Reading(_point(block), value, length, step, row)
    if rod in _INTERMEDIATES:
        book.intermediate(reading)
    else:
        book.sight(reading, back=rod in _BACKSIGHTS)


def _height(book: Book, row: int, block: Block) -> None:
    """Take a height as the typed start of a line, or as the instrument's result so far."""
    height = _metres(book, row, block, _HEIGHT)[0]
    if book.line and book.line.ends_on(_point(block)):
        book.line.recorded = height - book.line.start_height
    else:
        book.typed_start(height)


def _point(block: Block) -> str:
    data = block[_POINT][2] if _POINT in block else ""
    return point_name(data.lstrip("0 ")) or data[:1] or UNNAMED


def _metres(book: Book, row: int, block: Block, index: str) -> tuple[float, float]:
    """Return a word's value, and the size of its last digit."""
    unit, sign, data = block[index]
    if unit not in _STEPS or not _DATA.fullmatch(data):
        raise book.error(
            row,
            f"word {index} needs a unit of length and 8 or 16 digits, but has unit {unit} and "
            f"{data[:40]!r}. The file may be cut short; export it again.",
        )
    book.in_feet |= unit in _FEET
    return int(sign + data) * _STEPS[unit], _STEPS[unit]
