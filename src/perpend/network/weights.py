"""The weight matrix P = C⁻¹: a diagonal, or dense blocks where observations are correlated."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from perpend.arrays import Floats, Ints
from perpend.errors import InputError
from perpend.network.links import parts_of
from perpend.network.model import Network
from perpend.phrases import named

Weights: TypeAlias = Floats | csr_array

# A block is stored dense, several times over, and its statistics cost the cube of its size.
LARGEST_BLOCK = 1_500
# Below this eigenvalue of a correlation matrix, its inverse has fewer than four good digits.
_LEAST_EIGENVALUE = 1e-12


def weights_of(network: Network) -> Weights:
    """Return P, as its diagonal if no observations are correlated."""
    sigma, pairs = network.observations.sigma, network.correlations
    if not len(pairs):
        return 1 / (sigma * sigma)
    count = len(sigma)
    block = parts_of(pairs.first, pairs.second, count)
    size = np.bincount(block)[block]
    order = np.argsort(block, kind="stable")
    if size.max() > LARGEST_BLOCK:
        raise InputError(
            f"Observation {network.observations.ids[int(size.argmax())]} is one of {size.max():,} "
            f"that are correlated with each other, and the limit is {LARGEST_BLOCK:,}. "
            "Split their covariance matrix into smaller blocks."
        )
    entries, rows, columns = [], [], []
    for each in np.unique(size):
        members = order[size[order] == each].reshape(-1, each)
        inverse = np.linalg.inv(_correlation_blocks(network, members))
        row, column = np.broadcast_arrays(members[:, :, None], members[:, None, :])
        entries.append((inverse / (sigma[row] * sigma[column])).ravel())
        rows.append(row.ravel())
        columns.append(column.ravel())
    places = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.concatenate(entries), places), shape=(count, count))


def _correlation_blocks(network: Network, members: Ints) -> Floats:
    """Return the (b, k, k) correlation matrices of b blocks, each with k `members`."""
    pairs, (count, size) = network.correlations, members.shape
    place = np.full(len(network.observations), -1)
    place[members.ravel()] = np.arange(members.size)
    inside = place[pairs.first] >= 0
    block, i = np.divmod(place[pairs.first[inside]], size)
    j = place[pairs.second[inside]] % size
    blocks = np.tile(np.eye(size), (count, 1, 1))
    blocks[block, i, j] = blocks[block, j, i] = pairs.coefficient[inside]
    invalid = np.linalg.eigvalsh(blocks)[:, 0] < _LEAST_EIGENVALUE
    if invalid.any():
        ids = network.observations.ids[members[invalid.argmax()]]
        raise InputError(
            f"The covariance matrix of {named('observation', ids)} is not positive definite. "
            "Check the order, signs and units of its entries."
        )
    return blocks


def weighted(weights: Weights, values: Floats) -> Floats:
    """Return P·values."""
    return weights * values if isinstance(weights, np.ndarray) else weights @ values


def weight_diagonal(weights: Weights) -> Floats:
    """Return Pᵢᵢ."""
    return weights if isinstance(weights, np.ndarray) else weights.diagonal()


def sum_of_squares(weights: Weights, values: Floats) -> float:
    """Return vᵀPv, without BLAS, whose sum would depend on its number of threads."""
    return float(np.einsum("i,i", values, weighted(weights, values)))


def loosened(network: Network, factors: Floats) -> Network:
    """Return the network with each deviation grown by a factor, through noise of its own.

    Covariances stay as they are, so a huge factor is the same as leaving an observation out.
    """
    observations, pairs = network.observations, network.correlations
    coefficient = pairs.coefficient / (factors[pairs.first] * factors[pairs.second])
    return replace(
        network,
        observations=replace(observations, sigma=observations.sigma * factors),
        correlations=replace(pairs, coefficient=coefficient),
    )
