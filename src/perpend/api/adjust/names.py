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
_MOST_DIGITS = 18


def positions(option: str, wanted: Iterable[Hashable], names: pd.Index) -> Ints:
    """Return where each of `wanted` is in `names`. A number and its digits are the same name."""
    asked = [str(name).strip() for name in wanted]
    if not asked:
        return np.empty(0, np.intp)
    if names.dtype.kind == "i":
        digits = (name for name in asked if name.removeprefix("-").isdecimal())
        among = names.isin([int(name) for name in digits if len(name) <= _MOST_DIGITS])
    else:
        among = names.astype(str).isin(asked)
    rows = np.flatnonzero(among)
    found = dict(zip(names[rows].astype(str), rows.tolist(), strict=True))
    for name in asked:
        if name not in found:
            known = {str(other).casefold(): other for other in names[:_MOST_COMPARED]}
            close = get_close_matches(name.casefold(), known, n=1)
            hint = f"Did you mean {known[close[0]]}?" if close else f"It has {listed(names)}."
            raise InputError(f"{option} names {name}, which is not in the network. {hint}")
    return np.array([found[name] for name in asked], np.intp)
