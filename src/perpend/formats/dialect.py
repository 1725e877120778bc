"""How the lines of a text file are cut into cells."""

import re
from collections import Counter
from dataclasses import dataclass

from perpend.formats.options import SEPARATORS

_SAMPLE_CHARACTERS = 2**18
_SAMPLE_LINES = 100
QUOTED = r'"[^"]*(?:""[^"]*)*"'
COMMENT = re.compile(r"#[# ]|```")
_HINT = re.compile(r'"?sep=([,;|\t])"?[\r\n]')  # Excel's way to name the separator.
_LONE_NUMBER = re.compile(r"[-+−]?\d[\d.\s]*(,\d+)?([eE][-+]?\d+)?")
_COMMA_OUTSIDE_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")


@dataclass(frozen=True)
class Dialect:
    """The `separator` between cells. A space stands for a run of at least `run` blanks."""

    separator: str = ","
    run: int = 1

    @property
    def name(self) -> str:
        """Return the separator as a message names it."""
        names = {character: f"{name}s" for name, character in SEPARATORS.items()}
        return names.get(self.separator, repr(self.separator))

    def typed_cells(self, record: str) -> list[str]:
        """Return the cells of `record` with their quotes and padding, for `join` to put back."""
        if self.separator == " ":
            words = r"[^ \t]+" if self.run == 1 else r"[^ \t]+(?: [^ \t]+)*"
            return re.findall(rf"[ \t]*(?:{QUOTED}(?![^ \t])|{words})", record.rstrip(" \t"))
        if '"' not in record:
            return record.split(self.separator)
        mark = re.escape(self.separator)
        return re.findall(rf"((?: *{QUOTED})?[^{mark}]*){mark}", record + self.separator)

    def join(self, cells: list[str]) -> str:
        """Return the record that `typed_cells` came from."""
        return self.separator.strip(" ").join(cells)


def find_dialect(text: str, separator: str | None = None) -> Dialect:
    """Decide from the first lines of `text`, unless the user gave the `separator`."""
    sample = re.sub(QUOTED, "q", text[:_SAMPLE_CHARACTERS])
    lines = [
        line for line in re.split("[\r\n]", sample) if line.strip() and not COMMENT.match(line)
    ][:_SAMPLE_LINES]
    hint = _HINT.match(text)
    separator = separator or (hint[1] if hint else _likeliest_separator(lines))
    if separator != " ":
        return Dialect(separator)
    # Names such as "New York" stay whole where the columns are set further apart than that.
    return max(Dialect(" ", 2), Dialect(" ", 1), key=lambda each: _regularity(lines, each))


def _likeliest_separator(lines: list[str]) -> str:
    if _single_column(lines):
        return ";" if any("," in line for line in lines) else ","
    found = [mark for mark in "\t;|," if _most([mark in line for line in lines])]
    if not found and not _spaced(lines[-2:]):  # A short table may have more titles than rows.
        found = [mark for mark in "\t;|," if all(mark in line for line in lines[-3:])]
    inside_numbers = [not _COMMA_OUTSIDE_NUMBER.search(line) for line in lines]
    if len(found) > 1 and _most(inside_numbers[1:]):
        found = [mark for mark in found if mark != ","]
    if found in ([], [","]) and _spaced(lines) and (not found or all(inside_numbers)):
        return " "
    if len(found) < 2:
        return found[0] if found else next((mark for mark in "\t;" if mark in lines[0]), ",")

    from clevercsv import Sniffer

    sample = "\n".join(line[:1000] for line in lines).replace("\0", "")  # It refuses NUL.
    sniffed = Sniffer().sniff(sample, delimiters=found)
    return sniffed.delimiter if sniffed and sniffed.delimiter else found[0]


def _single_column(lines: list[str]) -> bool:
    """Tell whether one heading stands above numbers, whose commas would then be decimal marks."""
    return not lines or (
        not re.search("[,;\t|]", lines[0])
        and all(map(_LONE_NUMBER.fullmatch, lines[1:]))
        and not _spaced(lines)
    )


def _spaced(lines: list[str]) -> bool:
    """Tell whether spaces part columns, and not just the words of a single column."""
    return _most([" " in line.strip() for line in lines]) and (
        any("  " in line.strip() for line in lines)
        or (" " in lines[0].strip() and any(character.isdigit() for character in lines[-1]))
    )


def _regularity(lines: list[str], dialect: Dialect) -> tuple[int, int]:
    """Return how many lines share the commonest number of cells, and that number."""
    widths = Counter(len(dialect.typed_cells(line)) for line in lines)
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _most(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
