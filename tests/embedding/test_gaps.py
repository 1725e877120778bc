"""Gaps, weights and lists of pairs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import perpend as pp
from benchmarks.map_data import measured_pairs
from tests.embedding.helpers import blobs, hidden, said, stress_of


def as_list(delta, n, **more):
    i, j = np.triu_indices(n, 1)
    return pd.DataFrame({"from": i, "to": j, "dissimilarity": delta, **more})


@pytest.mark.parametrize("method", ["sammon", "metric"])
@pytest.mark.parametrize("n", [30, 31, 32, 120, 1100])
def test_planar_data_comes_back_with_three_pairs_in_ten_hidden(method, n):
    rng = np.random.default_rng(n)
    delta = pdist(rng.random((n, 2)))
    result = pp.embed(dissimilarities=hidden(delta, 0.3, rng), method=method)
    assert_allclose(pdist(result.coordinates), delta, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n", [30, 110])
def test_thin_planar_data_comes_back_too(n, seed):
    rng = np.random.default_rng(seed)
    delta = pdist(rng.random((n, 2)) * [1, 0.02])
    result = pp.embed(dissimilarities=hidden(delta, 0.3, rng))
    assert_allclose(pdist(result.coordinates), delta, atol=1e-6)


@pytest.mark.parametrize("method", ["sammon", "metric", "nonmetric"])
def test_weights_in_a_matrix_and_in_a_list(rng, method):
    delta = hidden(pdist(blobs(rng, 25)), 0.1, rng)
    weight = rng.integers(0, 5, len(delta))
    matrix = pp.embed(dissimilarities=delta, weights=squareform(weight), method=method)
    listed = pp.embed(pairs=as_list(delta, 25, weight=weight), method=method)
    assert matrix.stress == pytest.approx(stress_of(matrix.coordinates, delta, method, weight))
    assert listed.stress == pytest.approx(matrix.stress)
    unweighted = pp.embed(dissimilarities=delta, method=method).coordinates
    assert matrix.stress < stress_of(unweighted, delta, method, weight)


def test_metric_stress_with_inverse_weights_is_sammons(rng):
    table = blobs(rng, 20)
    weight = squareform(1 / pdist(table)) + np.diag(np.full(20, np.inf))
    weighted = pp.embed(table, scale="none", method="metric", weights=weight)
    assert weighted.stress == pytest.approx(pp.embed(table, scale="none").stress)


def test_labelled_weights_are_matched_by_label(rng):
    names = list("abcdef")
    delta = pd.DataFrame(squareform(pdist(blobs(rng, 6))), names, names)
    weight = pd.DataFrame(squareform(rng.random(15)), names, names)
    straight, reversed_ = (
        pp.embed(dissimilarities=delta, weights=w) for w in (weight, weight.iloc[::-1])
    )
    assert reversed_.stress == pytest.approx(straight.stress)


@pytest.mark.parametrize("method", ["sammon", "metric"])
def test_zero_is_not_a_gap(rng, method):
    delta = pdist(rng.random((8, 2)) + np.eye(8, 2) * 3)
    zero, gap = (np.append(value, delta[1:]) for value in (0, np.nan))
    apart = [pdist(pp.embed(dissimilarities=d, method=method).coordinates)[0] for d in (zero, gap)]
    assert apart[1] == pytest.approx(delta[0])
    assert apart[0] < 0.8 * delta[0]


def test_disconnected_groups_are_named():
    pairs = pd.DataFrame({"from": list("aabx"), "to": list("bccy"), "dissimilarity": 1.0})
    with pytest.raises(pp.InputError, match=r"2 groups .*\(x and y\), \(a, b and c\)"):
        pp.embed(pairs=pairs)
    with pytest.raises(pp.InputError, match=r"\(2\), \(0 and 1\)"):
        pp.embed(dissimilarities=[1, np.nan, np.nan])


def test_a_point_with_too_few_pairs_is_named(rng):
    matrix = squareform(pdist(rng.random((8, 2))))
    matrix[7, 2:7] = matrix[2:7, 7] = np.nan
    assert "Object 7 has too few" in pp.embed(dissimilarities=matrix).notes[0]
    with pytest.raises(pp.InputError, match="objects 7 and 2 have no dissimilarity"):
        pp.embed(dissimilarities=matrix, method="classical")


def test_repeated_pairs_are_averaged():
    pairs = [("a", "b", 2.0), ("b", "a", 4.0), ("a", "c", 4), ("b", "c", 5), ("c", "c", 0)]
    result = pp.embed(pairs=pairs)
    assert_allclose(pdist(result.coordinates), [3, 4, 5])
    assert said(result, "averaged in 1 pair")


@pytest.mark.parametrize("method", ["sammon", "metric", "nonmetric"])
@pytest.mark.parametrize("partners", ["nearest", "random"])
def test_a_long_list_unfolds(method, partners):
    plane, pairs = measured_pairs(2000, partners, noise=0)
    result = pp.embed(pairs=pairs.to_numpy(), method=method, max_steps=300)
    assert result.align(plane).disparity < (1e-4 if method == "nonmetric" else 1e-11)
    assert result.neighbourhoods(5).preserved.mean() > 0.98
    assert all(table.load() is not None for table in result.summary().tables)


@pytest.mark.parametrize("count", [290, 800, 2500])
def test_a_long_narrow_list_gets_no_twists(count):
    plane, pairs = measured_pairs(count, "chain")
    assert pp.embed(pairs=pairs).stress < 1.05 * pp.embed(pairs=pairs, start=plane).stress


@pytest.mark.parametrize("count", [600, 3000])
def test_a_few_random_pairs_get_no_tangles(count):
    plane, pairs = measured_pairs(count, "random")
    result = pp.embed(pairs=pairs[::4])
    assert result.stress < 1.05 * pp.embed(pairs=pairs[::4], start=plane).stress


def test_a_start_may_be_far_wider_than_the_longest_pair():
    line = np.column_stack([np.arange(1500), np.arange(1500) % 2 / 2])
    pairs = [(k, k + 1, np.sqrt(1.25)) for k in range(1499)]
    assert pp.embed(pairs=pairs, start=line, max_steps=0).stress < 1e-20


def test_a_chain_is_laid_out():
    result = pp.embed(pairs=[(k, k + 1, 1.0 + k) for k in range(9)])
    assert_allclose(np.linalg.norm(np.diff(result.coordinates, axis=0), axis=1), np.arange(1, 10))


@pytest.mark.parametrize(
    "text",
    [
        "w\tx\t3\nw\ty\t4\nx\ty\t5\n",
        "City A;City B;km\nw;x;3,0\nw;y;4,0\nx;y;5,0\n",
        "rmsd,from,to\n3,w,x\n4,w,y\n5,x,y\n",
    ],
)
def test_the_columns_of_a_list_may_go_by_their_place(tmp_path, text):
    (tmp_path / "pairs.txt").write_text(text)
    result = pp.embed(pairs=tmp_path / "pairs.txt")
    assert list(result.points.index) == ["w", "x", "y"]
    assert_allclose(pdist(result.coordinates), [3, 4, 5])
    assert said(result, "taken as") == (not text.startswith("w"))


def test_a_stacked_matrix_and_labels_of_two_types():
    stacked = pd.DataFrame(squareform([3, 4, 5]), list("abc"), list("abc")).stack()
    mixed = {"from": [1, 1, 2], "to": ["2", "x", "x"], "distance": [3, 4, 5]}
    for pairs in (stacked, mixed):
        assert_allclose(pdist(pp.embed(pairs=pairs).coordinates), [3, 4, 5])


def test_labels_typed_in_two_ways_are_named():
    result = pp.embed(pairs=[("Oslo", "Rome", 3), ("OSLO.", "Bern", 4), ("Rome", "Bern", 5)])
    assert "'Oslo' and 'OSLO.' are different objects" in result.notes[0]


def test_a_bad_row_of_a_file_is_named_by_its_line(tmp_path):
    (tmp_path / "pairs.csv").write_text("from,to,distance\na,b,1\n\nb,,2\n")
    with pytest.raises(pp.InputError, match=r"pairs\.csv, line 4 lacks"):
        pp.embed(pairs=tmp_path / "pairs.csv")
