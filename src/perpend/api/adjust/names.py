"""Points and observations that an option names, as positions."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from perpend.arrays import Ints
from perpend.errors import InputError
from perpend.phrases import listed

# Looking for a near miss takes a second in this many names.
_MOST_COMPARED = 50_000


def positions(wanted: Iterable[Hashable], names: pd.Index, noun: str) -> Ints:
    """Return where each of `wanted` is in `names`. A number and its digits are the same name."""
    asked = pd.Index([str(name).strip() for name in wanted], dtype="str")
    if asked.empty:
        return np.empty(0, np.intp)
    spelled = names.astype(str)
    found = spelled.get_indexer(asked)
    if (found < 0).any():
        missing = asked[found < 0][0]
        close = get_close_matches(missing, list(spelled[:_MOST_COMPARED]), n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The {noun}s are {listed(spelled)}."
        raise InputError(f"There is no {noun} {missing!r}. {hint}")
    return found
