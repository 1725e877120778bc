"""Each row's fit, leverage and influence, computed one block at a time from the factor."""

from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.linear import diagnostics
from perpend.linear.factor import lengths_of
from perpend.linear.moments import Block, shifted
from perpend.regression.model import Model

MEASURES = (
    "fitted",
    "residual",
    "leverage",
    "standardized",
    "studentized",
    "cooks_distance",
    "dffits",
    "covratio",
)
# Rows of a triangular matrix multiplied at once. Each band skips the zeros to its right.
_BAND = 16


@dataclass(frozen=True)
class Projected:
    """A block's weighted, shifted values `z`, its rows of Q as `q`, (rank, m), and e = √w·r."""

    z: Floats
    q: Floats
    residual: Floats
    leverage: Floats


def residuals(z: Floats, model: Model) -> Floats:
    """Return √w·r from weighted, shifted values. Those of an exact fit are 0, not rounding."""
    return model.residual_row @ z if model.residual_length else np.zeros(z.shape[1])


def project(block: Block, model: Model) -> Projected:
    """Return the block's part of Q, its residuals, and hᵢ = Σⱼ Qᵢⱼ². H = QQᵀ is never formed."""
    factor = model.factor
    z, whitener = shifted(block, factor.shift), factor.whitener
    q = np.empty((factor.rank, z.shape[1]))
    band = max(_BAND, factor.rank // 8)
    for start in range(0, factor.rank, band):
        reach = factor.basis[start : start + band][-1] + 1
        np.matmul(whitener[start : start + band, :reach], z[:reach], out=q[start : start + band])
    leverage = np.minimum(np.einsum("ji,ji->i", q, q), 1.0) if model.dof else np.ones(z.shape[1])
    return Projected(z, q, residuals(z, model), leverage)


def measures(block: Block, model: Model, deletion: bool) -> Floats:
    """Return one line for each of MEASURES.

    The measures of `deletion` are closed forms for least squares, and are NaN without it.
    """
    y = block.values[-1].copy()
    rows = project(block, model)
    h, dof, rank = rows.leverage, model.dof, model.factor.rank
    residual = rows.residual if block.weights is None else rows.residual / np.sqrt(block.weights)
    t = diagnostics.standardized(rows.residual, h, model.sigma)
    inner = t if deletion else np.full_like(t, np.nan)
    outer = diagnostics.studentized(inner, dof)
    cook, dffits = diagnostics.cooks_distance(inner, h, rank), diagnostics.dffits(outer, h)
    covratio = diagnostics.covratio(inner, h, dof, rank)
    return np.array([y - residual, residual, h, t, outer, cook, dffits, covratio])


def dfbetas_map(model: Model) -> Floats:
    """Return (AᵀWA)⁻¹ for shifted rows, with line j divided by √(AᵀWA)⁻¹ⱼⱼ and NaN if aliased."""
    factor = model.factor
    root = factor.root if factor.intercept else factor.root[:, 1:]
    lengths = lengths_of(root)
    return (root / np.where(lengths > 0, lengths, np.nan)).T @ factor.whitener


def dfbetas(z: Floats, mapping: Floats, studentized: Floats, h: Floats, out: Floats) -> None:
    """Write how far deleting each row moves each coefficient, in its standard errors.

    θ̂ − θ̂₍ᵢ₎ = (AᵀWA)⁻¹aᵢeᵢ/(1 − hᵢ), and eᵢ/((1 − hᵢ)σ̂₍ᵢ₎) = t*ᵢ/√(1 − hᵢ). `z` is overwritten.
    """
    with np.errstate(invalid="ignore"):
        z *= studentized / np.sqrt(diagnostics.redundancy(h))
        np.matmul(mapping, z, out=out)
