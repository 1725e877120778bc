"""Values as a reader sees them, in the terminal and on a page."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from perpend.summary import Figure


def value_text(value: Any, spec: str = "") -> str:
    """Return `value` to five significant digits, or by `spec`. What is undefined is a dash."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral):
        return format(value, spec or ",")
    whole_digits_only = 99_999.5 <= abs(float(value)) < 1e10
    return format(float(value), "z" + (spec or (".0f" if whole_digits_only else ".5g")))


def figure_text(figure: Figure) -> str:
    """Return a figure's value with its unit."""
    return f"{value_text(figure.value, figure.spec)} {figure.unit}".rstrip()


def table_text(frame: pd.DataFrame, specs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """Return `frame` with every cell as text. Whole numbers may be names, so stay ungrouped."""
    by_column: dict[object, str] = dict.fromkeys(frame.select_dtypes("integer"), "d")
    by_column.update(specs)
    cells = {
        name: [value_text(value, by_column.get(name, "")) for value in column]
        for name, column in frame.items()
    }
    return pd.DataFrame(cells, index=frame.index)
