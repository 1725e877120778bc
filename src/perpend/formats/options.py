"""What a user may settle about a table file."""

from collections.abc import Sequence
from dataclasses import dataclass

from perpend.errors import InputError, check_choice, check_whole

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user settled about a file. `None` leaves the decision to the reader."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | int | None = None
    dates: str | None = None
    gap: Sequence[str] = ()
    text: Sequence[str] = ()
    numeric: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, ("point", "comma", ".", ","))
        if self.dates is not None:
            check_choice("dates", self.dates, ("day-first", "month-first"))
        if self.skip is not None:
            check_whole("skip", self.skip, least=0)
        between = self.separator_character
        if between is not None and not (
            len(between) == 1 and between.isascii() and between not in '"\r\n\0'
        ):
            raise InputError(
                f"separator cannot be {self.separator!r}. "
                f"Give one character, or one of: {', '.join(SEPARATORS)}."
            )

    @property
    def separator_character(self) -> str | None:
        """Return the separator, which may have been given by its name."""
        return {**SEPARATORS, "\\t": "\t"}.get(self.separator or "", self.separator)

    @property
    def decimal_mark(self) -> str | None:
        """Return the decimal mark, which may have been given by its name."""
        return {"point": ".", "comma": ","}.get(self.decimal or "", self.decimal)
