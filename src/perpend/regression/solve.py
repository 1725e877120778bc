"""Summarise the rows, merge the summaries, and factor the result."""

from functools import partial

from perpend.linear.factor import Factor, factorise
from perpend.linear.moments import (
    EXTENDED,
    PLAIN,
    Block,
    Precision,
    Rotated,
    choose_origin,
    rotate,
)
from perpend.regression.rows import Rows

SOLVERS = ("auto", "qr", "svd", "normal")

# Below this many products (rows × p²), extended precision costs under a millisecond more.
_CHEAP = 4_000_000
# Plain precision stands if cancellation takes at most 4 of its 16 digits from the columns, and
# at most 6 from the residual sum of squares, on which only the errors and tests depend.
_COLUMN_GROWTH = 1e4
_RESIDUAL_GROWTH = 1e6


def solve(rows: Rows, *, intercept: bool, solver: str = "auto") -> Factor:
    """Return the factor of the least-squares problem on `rows`.

    "auto" takes the plain cross-product where that loses few digits, and otherwise reads the rows
    again in extended precision. "normal" never does. "qr" and "svd" never square the rows.
    """
    sample = rows.sample()
    if solver in ("qr", "svd"):
        origin = choose_origin(sample, intercept=intercept, exact=True)
        rotated = rows.fold(partial(rotate, origin=origin, by_svd=solver == "svd"), Rotated.merge)
        return factorise(rotated.moments(), intercept=intercept)
    few = _CHEAP / len(sample.values) ** 2
    if solver == "normal" or rows.count > few:
        factor = _by_cross_product(rows, sample, PLAIN, intercept)
        # Rows that had not been counted may have turned out to be few.
        if solver == "normal" or (factor.moments.count > few and _well_conditioned(factor)):
            return factor
    return _by_cross_product(rows, sample, EXTENDED, intercept)


def _by_cross_product(rows: Rows, sample: Block, precision: Precision, intercept: bool) -> Factor:
    origin = choose_origin(sample, intercept=intercept, exact=precision is EXTENDED)
    return factorise(rows.moments(origin, precision), intercept=intercept)


def _well_conditioned(factor: Factor) -> bool:
    """Tell whether plain precision sufficed. It cannot show that a nonzero column is dependent."""
    growth = factor.growth()
    return bool(
        not factor.moments.high.diagonal()[factor.aliased].any()
        and growth[:-1].max(initial=0.0) <= _COLUMN_GROWTH
        and growth[-1] <= _RESIDUAL_GROWTH
    )
