"""The six cases for which R, vegan and scikit-learn have given answers."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import perpend as pp
from tests.embedding.helpers import hidden, said, stress_of

CASES = ["eurodist", "uscities", "swiss", "iris", "dune", "wine"]


def load(reference, name):
    expected = json.loads((reference / "maps/expected.json").read_text())["cases"][name]
    path = reference / "maps" / expected["matrix"]
    return path, squareform(pd.read_csv(path, index_col=0).to_numpy(float)), expected


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    ("method", "best", "slack"),
    [
        ("sammon", "lowest_sammon", 1e-3),
        ("metric", "lowest_raw", 1e-3),
        ("nonmetric", "vegan_monomds_best", 5e-3),
    ],
)
def test_stress_is_the_lowest_known(reference, name, method, best, slack):
    path, delta, expected = load(reference, name)
    result = pp.embed(dissimilarities=path, method=method)
    assert result.stress == pytest.approx(stress_of(result.coordinates, delta, method), abs=1e-9)
    assert result.stress <= expected[best]["stress"] * (1 + slack) + 1e-10


@pytest.mark.parametrize("name", CASES)
def test_classical_scaling_equals_cmdscale(reference, name):
    path, _, expected = load(reference, name)
    result, cmdscale = pp.embed(dissimilarities=path, method="classical"), expected["cmdscale"]
    top = cmdscale["eigenvalues"][0]
    assert_allclose(result.eigenvalues, cmdscale["eigenvalues"], atol=1e-12 * top)
    assert_allclose(abs(result.coordinates), np.abs(cmdscale["coordinates"]), atol=1e-9 * top**0.5)
    assert result.stress == pytest.approx(cmdscale["raw_stress"])
    assert said(result, "not Euclidean") == (name in ("eurodist", "uscities", "dune"))


@pytest.mark.parametrize(
    ("name", "options"),
    [("iris", {"scale": "none"}), ("wine", {}), ("dune", {"metric": "Bray-Curtis"})],
)
def test_tables_give_the_published_dissimilarities(reference, name, options):
    _, delta, expected = load(reference, name)
    result = pp.embed(reference / "maps" / expected["table"], **options)
    assert_allclose(result.shepard.dissimilarity, np.sort(delta), atol=1e-9)
    assert stress_of(result.coordinates, delta) <= 1.001 * expected["lowest_sammon"]["stress"]


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_hiding_three_pairs_in_ten_costs_little(reference, rng, name):
    _, delta, expected = load(reference, name)
    maps = (pp.embed(dissimilarities=hidden(delta, 0.3, rng)) for _ in range(20))
    stresses = [stress_of(each.coordinates, delta) for each in maps]
    assert np.median(stresses) <= 1.10 * expected["lowest_sammon"]["stress"]


def test_a_saved_map_matches_the_reference_up_to_a_motion(reference):
    path, _, expected = load(reference, "eurodist")
    best = np.array(expected["lowest_sammon"]["coordinates"])
    aligned = pp.embed(dissimilarities=path).align(best, stretch=False)
    assert aligned.disparity < 1e-9
    assert_allclose(pdist(aligned.coordinates), pdist(best), rtol=1e-3)
