import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import perpend as pp
from perpend.estimators import MDS, LeastSquares, LocalImputer, Sammon

TRANSFORMERS = [Sammon(), MDS(), MDS(method="classical"), LocalImputer()]
ESTIMATORS = [LeastSquares(), LeastSquares(method="ridge", penalty=0.01), *TRANSFORMERS]


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.normal(size=(60, 3)) * [1, 2, 5], columns=["id", "b", "c"])
    return frame.set_axis([f"r{i}" for i in range(60)])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_scikit_learns_own_checks_pass(estimator):
    estimator_checks.check_estimator(estimator)
    estimator_checks.check_dataframe_column_names_consistency(str(estimator), estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=str)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_set_output_and_feature_names(transformer, check):
    check(str(transformer), transformer)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(50, 4), (6, 10)])
def test_coefficients_are_scikit_learns_even_for_wide_data(rng, shape, intercept):
    x, y, weights = rng.normal(3, size=shape), rng.normal(size=shape[0]), rng.random(shape[0])
    ours = LeastSquares(fit_intercept=intercept).fit(x, y, weights)
    theirs = LinearRegression(fit_intercept=intercept).fit(x, y, weights)
    assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_], atol=1e-9)


def test_the_whole_result_is_kept_in_the_frames_own_names(table):
    result = LeastSquares().fit(table[["id", "b"]], table["c"]).result_
    assert list(result.terms.index) == ["(Intercept)", "id", "b"]
    assert result.rows.index.equals(table.index)


def test_maps_do_not_scale_and_take_precomputed_distances(table):
    sammon = Sammon().fit(table)
    assert_array_equal(sammon.embedding_, pp.embed(table, scale="none").coordinates)
    given = Sammon(metric="precomputed").fit(cdist(table, table))
    new = table[:5] + 0.1
    assert given.stress_ == pytest.approx(sammon.stress_, rel=1e-4)
    assert_allclose(given.transform(cdist(new, table)), sammon.transform(new), atol=0.02)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_mixed_table_with_gaps_goes_through_a_pickled_pipeline(examples, read):
    penguins = read(examples / "penguins.csv")
    pipeline = make_pipeline(LocalImputer(), Sammon(scale="standard"))
    placed = pipeline.set_output(transform="pandas").fit(penguins).transform(penguins)
    assert list(placed.columns) == ["sammon0", "sammon1"]
    assert not pipeline[0].transform(penguins).isna().any(axis=None)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).transform(penguins), placed)


def test_a_grid_search_in_two_processes_finds_the_dimensions_that_matter(table):
    y = table["b"].copy()  # The second widest column, which one dimension cannot show.
    table.iloc[::7, 0] = np.nan
    pipeline = make_pipeline(LocalImputer(), MDS(), LeastSquares())
    search = GridSearchCV(pipeline, {"mds__n_components": [1, 3]}, cv=3, n_jobs=2).fit(table, y)
    assert search.best_params_ == {"mds__n_components": 3}
    assert search.best_score_ > 0.99


def test_without_scikit_learn_the_import_gives_the_install_command():
    program = "import sys; sys.modules['sklearn'] = None; import perpend.estimators"
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install scikit-learn" in finished.stderr
