from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from perpend.network.condition import carried_heights, corrections
from perpend.network.loops import find_loops
from perpend.network.model import Correlations, Role
from tests.network.levelling_graphs import dense_equations, levelling, untidy


def test_triangle():
    network = levelling([0, 1, 0], [1, 2, 2], dh=[1.25, 0.64, 1.896], fixed={0: 100.0})
    v = corrections(network, find_loops(network))
    assert_allclose(v, [0.002, 0.002, -0.002])
    heights = carried_heights(network, network.observations.value + v)
    assert_allclose(heights, [100, 101.252, 101.894], rtol=1e-13)


@pytest.mark.parametrize("seed", range(60))
def test_corrections_are_those_of_dense_least_squares(seed):
    network, rng = untidy(seed), np.random.default_rng(seed)
    sigma = network.observations.sigma
    chain = rng.permutation(len(sigma))[: seed % 7]
    pairs = Correlations(chain[:-1], chain[1:], rng.uniform(-0.45, 0.45, len(chain[1:])))
    network = replace(network, correlations=pairs)
    rho = np.eye(len(sigma))
    rho[pairs.first, pairs.second] = rho[pairs.second, pairs.first] = pairs.coefficient
    whiten = np.linalg.inv(np.linalg.cholesky(rho * np.outer(sigma, sigma)))
    design, values = dense_equations(network)
    solution = np.linalg.lstsq(whiten @ design, whiten @ values, rcond=1e-10)[0]

    v = corrections(network, find_loops(network))
    assert_allclose(v, design @ solution - values, atol=1e-10, rtol=0)
    heights = carried_heights(network, network.observations.value + v)
    fixed = network.points.roles[:, 2] == Role.FIXED
    assert_allclose(design @ heights[~fixed], values + v, atol=1e-10, rtol=0)
    assert_allclose(heights[fixed], network.points.coordinates[fixed, 2], rtol=1e-15)
