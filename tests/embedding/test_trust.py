"""Reading a map, and judging it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import trustworthiness

import perpend as pp
from tests.embedding.helpers import blobs, said


@pytest.mark.parametrize("n", [30, 700])
def test_shares_worst_pairs_and_shepard_data(rng, n):
    delta = pdist(blobs(rng, n))
    delta[5] *= 9  # The pair (0, 6).
    result = pp.embed(dissimilarities=delta)
    d = pdist(result.coordinates)
    misfit = squareform((d - delta) ** 2 / delta)
    assert_allclose(result.points.stress_share, misfit.sum(axis=1) / misfit.sum())
    worst = result.worst_pairs
    assert tuple(worst.iloc[0, :2]) == (0, 6)
    assert_allclose(misfit[worst["from"], worst.to], np.sort(squareform(misfit))[:-21:-1])
    shepard = result.shepard
    assert len(shepard) == min(len(delta), 316 * 315 // 2)
    assert_allclose(shepard.distance, squareform(d)[shepard["from"], shepard.to])
    assert_allclose(shepard.dissimilarity, squareform(delta)[shepard["from"], shepard.to])


def test_disparities_rise_and_give_the_stress(rng):
    result = pp.embed(dissimilarities=pdist(blobs(rng, 30)).round(), method="nonmetric")
    d, fitted = result.shepard.distance, result.shepard.disparity
    assert (np.diff(fitted) > -1e-12).all()
    assert np.sqrt(((d - fitted) ** 2).sum() / (d**2).sum()) == pytest.approx(result.stress)


def test_neighbourhoods_equal_scikit_learns(rng):
    table = blobs(rng, 60)
    result = pp.embed(table, scale="none")
    scores, y = result.neighbourhoods(7).mean(), result.coordinates
    assert scores.trustworthiness == pytest.approx(trustworthiness(table, y, n_neighbors=7))
    assert scores.continuity == pytest.approx(trustworthiness(y, table, n_neighbors=7))
    before, after = (np.argsort(squareform(pdist(each)))[:, 1:8] for each in (table, y))
    kept = [len(set(a) & set(b)) / 7 for a, b in zip(before, after, strict=True)]
    assert scores.preserved == pytest.approx(np.mean(kept))


def test_stress_vanishes_at_the_true_number_of_dimensions(rng):
    stress = pp.embed(rng.normal(size=(30, 3))).stress_by_dims(4).stress
    assert stress[1] > stress[2] > 0.01
    assert stress[3] + stress[4] < 1e-12


def test_alignment_equals_scipys_procrustes_and_goes_by_label(rng):
    table = pd.DataFrame(blobs(rng, 20), index=[f"p{k}" for k in range(20)])
    one, other = pp.embed(table), pp.embed(table[::-1], method="classical", scale="none")
    expected = procrustes(other.coordinates[::-1], one.coordinates)[2]
    assert one.align(other).disparity == pytest.approx(expected)
    assert one.align(other.points[:15]).points.residual.isna().sum() == 5
    assert_allclose(pdist(one.align(other, stretch=False).coordinates), pdist(one.coordinates))
    assert_allclose(pdist(other.classical), pdist(other.coordinates))


def test_arrows_and_centres_of_a_second_table(rng):
    names = [f"p{k}" for k in range(40)]
    delta = pd.DataFrame(squareform(pdist(blobs(rng, 40))), names, names)
    y = pp.embed(dissimilarities=delta).coordinates
    noisy, side = y[:, 0] + 3 * rng.normal(size=40), np.where(y[:, 0] > 0, "east", "west")
    second = pd.DataFrame({"id": names, "slope": y @ [3, -4], "noisy": noisy, "side": side})
    result = pp.embed(dissimilarities=delta, variables=second[::-1], color="side")
    table = result.variables
    assert_allclose(table.loc["slope"][:3].astype(float), [0.6, -0.8, 1])
    fitted = np.column_stack([np.ones(40), y])
    fitted = fitted @ np.linalg.lstsq(fitted, noisy)[0]
    assert table.r_squared["noisy"] == pytest.approx(np.corrcoef(fitted, noisy)[0, 1] ** 2)
    assert table.dim1["side: east"] == pytest.approx(y[side == "east", 0].mean())
    assert list(result.columns.side) == list(side)
    assert said(pp.embed(dissimilarities=delta, variables=second[1:]), "no row for object p0")
    with pytest.raises(pp.InputError, match="No label"):
        pp.embed(dissimilarities=delta, variables=second.assign(id=second.id + "x"))


def test_a_large_table_gives_its_columns_back(rng):
    table = pd.DataFrame(blobs(rng, 400, columns=60) + 50).assign(kind=["a", "b"] * 200)
    pd.testing.assert_frame_equal(pp.embed(table).columns, table, check_column_type=False)


@pytest.mark.parametrize("typed", [200, 20_000])
def test_a_mistyped_dissimilarity_is_pointed_at(examples, typed):
    capitals = pd.read_csv(examples / "capitals.csv", index_col=0)
    assert pp.embed(dissimilarities=capitals).notes == ()
    capitals.loc["Rome", "Oslo"] = capitals.loc["Oslo", "Rome"] = typed
    (note,) = pp.embed(dissimilarities=capitals).notes
    assert "Oslo" in note
    assert "of the stress" in note


def test_outside_variables_lead_and_then_the_best_fits(rng):
    table = pd.DataFrame(blobs(rng, 40)).assign(country="DE")
    variables = pp.embed(table, variables={"noise": rng.random(40)}).variables
    assert variables.index[0] == "noise"
    assert len(variables) == 7
    assert variables.r_squared.iloc[1:].is_monotonic_decreasing
