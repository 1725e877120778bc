"""The condition method for levelling: corrections from the correlate equations alone."""

import numpy as np
from scipy.sparse import csr_array

from perpend.arrays import Floats
from perpend.linear.sparse import factorize
from perpend.network.graph import both_ways, breadth_first, carry, graph_of
from perpend.network.loops import Loops, height_edges
from perpend.network.model import Network


def covariance(network: Network) -> csr_array:
    """Return the observations' covariance matrix, Cᵢⱼ = ρᵢⱼσᵢσⱼ."""
    sigma, pairs = network.observations.sigma, network.correlations
    every = np.arange(len(sigma))
    rows = np.concatenate([every, pairs.first, pairs.second])
    columns = np.concatenate([every, pairs.second, pairs.first])
    rho = np.concatenate([np.ones(len(sigma)), pairs.coefficient, pairs.coefficient])
    return csr_array((rho * sigma[rows] * sigma[columns], (rows, columns)), shape=(len(sigma),) * 2)


def corrections(network: Network, loops: Loops) -> Floats:
    """Return the corrections (m) that close every loop and line with the least vᵀC⁻¹v.

    With the conditions B and their misclosures w, the correlates k and the corrections v are

        (BCBᵀ)k = −w,  v = CBᵀk
    """
    c, b_transposed = covariance(network), loops.conditions.T.tocsr()
    correlates = factorize(b_transposed, c).solve(-loops.misclosure)
    return np.asarray(c @ (b_transposed @ correlates))


def carried_heights(network: Network, corrected: Floats) -> Floats:
    """Return every point's height from the `corrected` observations, which agree by any route.

    In a part with no known height, the first point is given the height 0.
    """
    head, rise = height_edges(network, corrected)
    ground = len(network.points)
    graph = graph_of(head, np.arange(len(rise)), ground + 1)
    heights = np.zeros(ground + 1)
    order, via = breadth_first(graph, np.append(ground, np.arange(ground)))
    carry(head, order, via, both_ways(rise), heights)
    return heights[:-1]
