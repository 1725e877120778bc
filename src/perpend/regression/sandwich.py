"""Covariances that do not assume equal, independent errors.

Each estimates cov(Qᵀy) by a sum of outer products of the rows' scores qᵢeᵢ.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
from scipy import sparse

from perpend.arrays import Floats, Ints
from perpend.linear.diagnostics import redundancy
from perpend.linear.moments import Block
from perpend.regression.influence import project
from perpend.regression.model import Model
from perpend.regression.rows import HeldRows, Rows

# The power of 1 − h by which each kind divides the squared residuals.
HC_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}


def heteroskedastic(rows: Rows, model: Model, kind: str) -> Model:
    """Return the model with White's covariance, or one of MacKinnon and White's corrections."""
    meat = rows.fold(partial(_squared_scores, model=model, power=HC_POWERS[kind]), add)
    return _with_meat(model, meat * (model.count / model.dof if kind == "HC1" else 1.0))


def clustered(rows: HeldRows, model: Model, clusters: Ints) -> Model:
    """Return the model with errors that allow any correlation within each of G clusters.

    Clusters are numbered from 0.
    """
    parts = rows.each(partial(cluster_scores, model=model, clusters=clusters))
    return from_cluster_sums(model, cluster_sums(parts, int(clusters.max()) + 1, model))


def cluster_scores(block: Block, model: Model, clusters: Ints) -> tuple[Ints, Floats]:
    """Return the clusters that the block has rows of, and the sum of the scores in each."""
    present, member = np.unique(clusters[block.span], return_inverse=True)
    membership = sparse.csr_array((np.ones(len(member)), (member, np.arange(len(member)))))
    return present, membership @ _scores(block, model).T


def cluster_sums(parts: Iterable[tuple[Ints, Floats]], groups: int, model: Model) -> Floats:
    """Return the (G, rank) sums of the blocks' `cluster_scores`."""
    sums = np.zeros((groups, model.factor.rank))
    for present, part in parts:
        sums[present] += part
    return sums


def from_cluster_sums(model: Model, sums: Floats) -> Model:
    """Scale the sum by G/(G − 1)·(n − 1)/(n − k), and give tests G − 1 degrees of freedom."""
    groups = len(sums)
    correction = groups / (groups - 1) * (model.count - 1) / model.dof
    return replace(_with_meat(model, correction * (sums.T @ sums)), test_dof=groups - 1)


def usual_lags(count: int) -> int:
    """Return Newey and West's rule of thumb, ⌊4(n/100)^(2/9)⌋."""
    return math.floor(4 * math.pow(count / 100, 2 / 9))


def newey_west(rows: HeldRows, model: Model, lags: int) -> Model:
    """Return the model with errors that allow correlation between rows up to `lags` apart.

    Two rows l apart share L + 1 − l windows of L + 1 rows, so Bartlett's weights 1 − l/(L + 1)
    come from summing the squares of the scores' window sums.
    """
    meat = np.zeros((model.factor.rank,) * 2)
    carried = np.zeros((model.factor.rank, lags))

    def advance(scores: Floats) -> Floats:
        joined = np.hstack([np.zeros((len(scores), 1)), carried, scores])
        running = np.cumsum(joined, axis=1)
        windows = running[:, lags + 1 :] - running[:, : scores.shape[1]]
        meat[:] += windows @ windows.T
        return joined[:, joined.shape[1] - lags :]

    for scores in rows.each(partial(_scores, model=model)):
        carried = advance(scores)
    advance(np.zeros_like(carried))
    return _with_meat(model, meat / (lags + 1))


def _scores(block: Block, model: Model, power: int = 0) -> Floats:
    """Return qᵢeᵢ/(1 − hᵢ)^(power/2), in units of σ̂."""
    rows = project(block, model)
    sizes = rows.residual / model.sigma / redundancy(rows.leverage) ** (power / 2)
    return np.multiply(rows.q, sizes, out=rows.q)


def _squared_scores(block: Block, model: Model, power: int) -> Floats:
    scores = _scores(block, model, power)
    return scores @ scores.T


def _with_meat(model: Model, meat: Floats) -> Model:
    if np.isnan(meat).any():
        return replace(model, spread=math.nan)
    variances, axes = np.linalg.eigh(meat)
    return replace(model, spread=model.sigma * (axes * np.sqrt(np.maximum(variances, 0.0))).T)
