"""Categories such as "Male", "male" and "MALE.", which are more often a slip than meant."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from unicodedata import normalize

from perpend.formats.columns import folded
from perpend.phrases import agreeing, named

# Short codes often mean their letter case: Co and CO, or the genotypes Aa and AABB.
_CODE = re.compile(r".{0,2}|(?:(\w)\1\W?)+")
_SHORT_ANSWERS = ({"m", "f", "w", "d", "x"}, {"y", "n"})
_SHORT_WORDS = {"no", "ja", "si", "sí", "да", "ok"}


def usual_spellings(counts: Mapping[str, int]) -> tuple[str, ...]:
    """Return the commonest spelling of each category that a column surely spells in several ways.

    Words that seldom repeat are names, and a column with mPa and MPa minds its letter case.
    """
    groups = _by_fold(counts)
    twins = {key: words for key, words in groups.items() if len(words) > 1}
    if not twins or sum(counts.values()) < 2 * len(groups):
        return ()
    if not all(_usually_cased(word) for words in twins.values() for word in words):
        return ()
    answers = any(groups.keys() <= each for each in _SHORT_ANSWERS)
    return tuple(
        max(words, key=lambda word: counts.get(word, 0))
        for key, words in twins.items()
        if answers or key in _SHORT_WORDS or not _CODE.fullmatch(key)
    )


def twin_notes(columns: Mapping[str, tuple[Iterable[str] | None, tuple[str, ...]]]) -> list[str]:
    """Say which twins became one, and which did not, from each column's words and usual ones."""
    merged, apart = {}, {}
    for name, (words, usual) in columns.items():
        for key, twins in _by_fold(words).items() if words else ():
            if len(twins) > 1 and (kept := [word for word in twins if word in usual]):
                twins.remove(kept[0])
                merged[name] = f"{twins[0]!r} is read as {kept[0]!r}"
            elif len(twins) > 1 and not _CODE.fullmatch(key):
                apart[name] = f"{twins[0]!r} and {twins[1]!r}"
    notes = []
    if merged:
        notes.append(
            f"Spellings of one word count as one in {named('column', merged)}: "
            f"{next(iter(merged.values()))}. To keep them apart, set text."
        )
    if apart:
        notes.append(
            f"{named('Column', apart)} {agreeing(apart, 'has', 'have')} words such as "
            f"{next(iter(apart.values()))}, which count as different."
        )
    return notes


def _by_fold(words: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for word in dict.fromkeys(normalize("NFC", word).replace("\u00a0", " ") for word in words):
        groups[folded(word)].append(word)
    return groups


def _usually_cased(word: str) -> bool:
    parts = re.findall(r"[^\W\d_]+", word)
    return all(part in (part.lower(), part.upper(), part.capitalize()) for part in parts)
