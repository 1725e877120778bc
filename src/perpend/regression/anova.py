"""What each term of a model contributes: sums of squares, F tests and variance inflation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.linear.distributions import f_tail
from perpend.linear.factor import Factor, factorise
from perpend.regression.model import Model


@dataclass(frozen=True)
class Term:
    """The `columns` of a block that stand for one product of `variables`.

    `inputs` are the columns of the user's table that those variables are made from.
    """

    name: str
    columns: range
    variables: frozenset[str]
    inputs: frozenset[str]


@np.errstate(over="ignore", invalid="ignore")
def sequential(factor: Factor, terms: Sequence[Term]) -> Floats:
    """Return df, sum of squares, mean square, F and p for each term, then for the residuals.

    Each term is adjusted for those before it (type I), so its sum of squares is that of its
    effects.
    """
    kept = np.isin(np.arange(len(factor.shift)), factor.basis)
    dof = factor.moments.count - factor.rank
    df = np.array([*(kept[term.columns].sum() for term in terms), dof], dtype=float)
    squares = factor.triangle[:, -1] ** 2
    sums = np.array([*(squares[term.columns].sum() for term in terms), squares[-1]])
    means = sums / np.where(df > 0, df, np.nan)
    f = np.append(means[:-1] / (means[-1] or np.nan), np.nan)
    return np.column_stack([df, sums, means, f, f_tail(f, df, dof)])


@np.errstate(over="ignore")
def adjusted(model: Model, terms: Sequence[Term]) -> Floats:
    """Return df, sum of squares, F and p for each term, under the model's own covariance.

    Each term is adjusted for all others but the interactions that contain it (type II), so the
    test does not depend on the baseline of a category or on the origin of a number.
    """
    table = np.empty((len(terms), 4))
    factor, root = model.factor, model.factor.root
    related = {i for j in factor.aliased for i in (j, *np.flatnonzero(factor.relation(j)))}
    for line, term in zip(table, terms, strict=True):
        wider = [j for other in terms if other.variables > term.variables for j in other.columns]
        if not related.isdisjoint([*wider, *term.columns]):
            directions = _added_by(factor, term, wider)
        else:
            directions = np.linalg.qr(root[:, [*wider, *term.columns]])[0][:, len(wider) :]
        effects = model.effects @ directions
        test = model.wald(directions, effects)
        line[:] = test.df, effects @ effects, test.f, test.p
    return table


def _added_by(factor: Factor, term: Term, wider: list[int]) -> Floats:
    """Return an orthonormal basis, in effects, of what `term` adds to all but the `wider` columns.

    A column that was aliased may stand in for the term, so the elimination is run again.
    """
    last = len(factor.shift) - 1
    order = [*sorted(set(range(last)) - {*wider, *term.columns}), *term.columns, last]
    again = factorise(factor.moments.select(order), intercept=factor.intercept)
    own = again.whitener[again.basis >= len(order) - 1 - len(term.columns)]
    return np.asarray(factor.triangle[np.ix_(factor.basis, np.array(order))] @ own.T)


def inflation(factor: Factor, terms: Sequence[Term]) -> Floats:
    """Return Fox and Monette's generalised variance inflation factor of each term.

    It is det(Gₜₜ)·det((G⁻¹)ₜₜ) for the centred cross-product G, which for one column is
    1/(1 − R²) of that column on the others. It needs an intercept, two terms, no aliased column
    and a residual degree of freedom, and is NaN otherwise.
    """
    saturated = factor.moments.count == factor.rank
    if not factor.intercept or len(terms) < 2 or len(factor.aliased) or saturated:
        return np.full(len(terms), np.nan)
    centred, root = factor.triangle[1:], factor.root
    logs = [_log_volume(centred[:, t.columns]) + _log_volume(root[:, t.columns]) for t in terms]
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(2 * np.array(logs)))


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.abs(np.diagonal(np.linalg.qr(columns, mode="r")))).sum())
