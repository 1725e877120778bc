"""From a path to bytes, and from bytes to text."""

import codecs
import gzip
import io
import math
import os
import re
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, cast

from charset_normalizer import CharsetMatch, from_bytes

from perpend.errors import InputError

Location = str | os.PathLike[str]

STANDARD_INPUT = Path("-")
# A file is held in memory several times over while it is read.
MOST_BYTES = 4 * 10**9
# A small packed file may not unpack to more than this.
MOST_UNPACKED_BYTES = 10**9
_PIECE = 2**24
_GZIP = b"\x1f\x8b"
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]


@dataclass(frozen=True)
class Text:
    """A file's text, without its byte-order `mark`. A legacy `encoding` is named in `notes`."""

    text: str = field(repr=False)
    encoding: str
    mark: bytes
    notes: tuple[str, ...]

    def encode(self, text: str) -> bytes:
        """Return other text as this file would hold it."""
        orders = {codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}
        try:
            return self.mark + text.encode(orders.get(self.mark, self.encoding))
        except UnicodeEncodeError as error:
            raise InputError(
                f"The filled file needs the letter {text[error.start]!r}, which {self.encoding} "
                "lacks. Save the original as UTF-8, or write .xlsx or .parquet."
            ) from error


@dataclass(frozen=True)
class Source:
    """The unpacked bytes of a file."""

    path: Path
    data: bytes = field(repr=False)

    @property
    def name(self) -> str:
        """Return what a message calls the file."""
        return name_of(self.path)

    def decode(self, encoding: str | None = None, declared: str | None = None) -> Text:
        """Return the text, in the user's `encoding` or else in the likeliest one.

        The encoding that a file has `declared` yields only to UTF-8, as an editor may save it.
        """
        likely = ["utf_8", _codec(declared)] if declared and not encoding else _ENCODINGS
        matches = from_bytes(
            self.data,
            cp_isolation=[_codec(encoding)] if encoding else likely,
            steps=20,  # A table has few words, so more of it is sampled.
            threshold=math.inf,  # Any finite one lets symbols disqualify valid UTF-8.
            preemptive_behaviour=False,
        )
        match = min(matches, key=_preference, default=None)
        if match is None:
            raise InputError(
                f"{self.name} is not text in {encoding or declared or 'any usual encoding'}. "
                "Set encoding to the one that it was saved in, such as cp1250."
            )
        text = str(match).removeprefix("\ufeff")
        notes: tuple[str, ...] = ()
        if not (encoding or declared) and not match.encoding.startswith("utf"):
            notes = (_guess_note(self.name, text, match.encoding),)
        marks = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        mark = next(filter(self.data.startswith, marks), b"")
        return Text(text, match.encoding, mark, notes)


def _preference(match: CharsetMatch) -> tuple[bool, float, bool]:
    """Rank UTF-8 first, then the least garbled reading, then the commoner legacy encoding."""
    return "utf_8" not in match.could_be_from_charset, match.chaos, match.encoding != "cp1252"


def _guess_note(name: str, text: str, encoding: str) -> str:
    """Show a word that depends on the guess, so that a wrong one is seen at once."""
    start = found.start() if (found := re.search(r"[^\0-\x7f]", text)) else 0
    words = re.findall(r"\w*[^\0-\x7f]\w*", text[max(start - 15, 0) : start + 15])
    other = "cp1251" if encoding == "cp1252" else "cp1252"
    return (
        f"{name} was read as {encoding}, which gives {''.join(words[:1])!r}. "
        f"If that is wrong, set encoding to another, such as {other}."
    )


def name_of(path: Path) -> str:
    """Return what a message calls the file at `path`."""
    return "Standard input" if path == STANDARD_INPUT else str(path)


def load(location: Location | Source) -> Source:
    """Read a file, or standard input for "-", and unpack it if it is gzip."""
    if isinstance(location, Source):
        return location
    path = Path(location)
    name = name_of(path)
    try:
        data = _read_to_limit(sys.stdin.buffer, name) if path == STANDARD_INPUT else _read(path)
        if data.startswith(_GZIP):
            unpacked = cast(BinaryIO, gzip.GzipFile(fileobj=io.BytesIO(data)))
            data = _read_to_limit(unpacked, name, MOST_UNPACKED_BYTES)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from error
    return Source(path, data)


def check_size(size: int, name: str, most: int) -> None:
    """Refuse a file that holds more than `most` bytes."""
    if size > most:
        raise InputError(
            f"{name} holds more than the limit of {most / 1e9:g} GB. "
            "Split it, or save it as plain CSV or Parquet with only the columns that you need."
        )


def _read(path: Path) -> bytes:
    with path.expanduser().open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        check_size(size, str(path), MOST_BYTES)
        return stream.read() if size else _read_to_limit(stream, str(path))  # A pipe has no size.


def _read_to_limit(stream: BinaryIO, name: str, most: int = MOST_BYTES) -> bytes:
    data = io.BytesIO()
    while piece := stream.read(_PIECE):
        check_size(data.tell() + len(piece), name, most)
        data.write(piece)
    return data.getvalue()


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError as error:
        raise InputError(f"encoding cannot be {encoding!r}. Try utf-8 or cp1252.") from error
