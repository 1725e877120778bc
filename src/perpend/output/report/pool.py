"""The arrays of a page's pictures, each stored once and compactly."""

import base64
from typing import Any

import numpy as np

# Single precision is used where its rounding is under this part of the values' extent.
_UNSEEN = 1e-6


class Pool:
    """Takes the arrays out of plotly's dictionaries, leaving `{"pooled": position}` for each.

    Panels share labels and colourings share coordinates, so most arrays occur several times.
    """

    def __init__(self) -> None:
        self.arrays: list[object] = []
        self._positions: dict[object, int] = {}

    def pooled(self, spec: Any) -> Any:
        """Return `spec` with its arrays replaced by references."""
        if isinstance(spec, dict):
            return {key: self.pooled(value) for key, value in spec.items()}
        if isinstance(spec, list):
            return [self.pooled(each) for each in spec]
        if not isinstance(spec, np.ndarray):
            return spec
        stored = spec.tolist() if spec.dtype == object else _typed(spec)
        key = tuple(stored) if spec.dtype == object else tuple(stored.items())
        if key not in self._positions:
            self._positions[key] = len(self.arrays)
            self.arrays.append(stored)
        return {"pooled": self._positions[key]}


def _typed(values: np.ndarray) -> Any:
    """Return numbers in plotly's form for a typed array."""
    if values.dtype == np.uint8:
        kind = "u1"
    else:
        finite = values[np.isfinite(values)]
        with np.errstate(over="ignore"):
            lost = np.abs(finite.astype(np.float32) - finite).max(initial=0)
        kind = "f4" if not finite.size or lost <= _UNSEEN * np.ptp(finite) else "f8"
    return {"dtype": kind, "bdata": base64.b64encode(values.astype("<" + kind).tobytes()).decode()}
