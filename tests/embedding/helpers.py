"""The definitions of the stresses in plain NumPy, and small data sets."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist


def stress_of(y, delta, method="sammon", weight=None):
    """`delta` is condensed, with NaN for gaps."""
    d = pdist(y)
    weight = np.ones_like(d) if weight is None else weight
    used = (delta > 0 if method == "sammon" else ~np.isnan(delta)) & (weight > 0)
    d, delta, weight = d[used], delta[used], weight[used]
    if method == "nonmetric":
        order = np.lexsort((d, delta.round(9)))
        d, weight = d[order], weight[order]
        fitted = isotonic_regression(d, weights=weight).x
        return np.sqrt(weight @ (d - fitted) ** 2 / (weight @ d**2))
    weight = weight / delta if method == "sammon" else weight
    return weight @ (d - delta) ** 2 / (weight @ delta**2)


def blobs(rng, rows, columns=6, count=4):
    centres = 3 * rng.normal(size=(count, columns))
    return centres[rng.integers(count, size=rows)] + rng.normal(size=(rows, columns))


def hidden(delta, share, rng):
    return np.where(rng.random(len(delta)) < share, np.nan, delta)


def said(result, words):
    return any(words in note for note in result.notes)
