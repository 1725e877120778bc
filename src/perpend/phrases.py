"""Pieces of the sentences in notes and errors."""

from collections.abc import Collection
from itertools import islice

# Lists in a sentence stop here; the result's tables hold the rest.
MOST_LISTED = 8


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Collection[object], most: int = MOST_LISTED) -> str:
    """Return "a", "a, b and c" or "a, b and 98 more"."""
    words = [str(item) for item in islice(items, most)]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def named(noun: str, items: Collection[object], most: int = MOST_LISTED) -> str:
    """Return "row 5" or "rows 5 and 9"."""
    return f"{noun if len(items) == 1 else noun + 's'} {listed(items, most)}"


def agreeing(items: Collection[object], singular: str, plural: str) -> str:
    """Return the form of a word that agrees with the number of `items`: "was" or "were"."""
    return singular if len(items) == 1 else plural
