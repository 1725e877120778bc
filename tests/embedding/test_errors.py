"""Bad input is refused with its place and a way out; input that is merely untidy works."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import perpend as pp

NAMES = list("abcd")
SQUARE = squareform([3.0, 4, 5, 5, 4, 3])


def changed(*cells):
    values = SQUARE.copy()
    for i, j, value in cells:
        values[i, j] = value
    return pd.DataFrame(values, NAMES, NAMES)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (changed((1, 2, -5), (2, 1, -5)), r"b and c is negative \(-5\)"),
        (changed((3, 0, np.inf)), "a and d is infinite"),
        (changed((1, 3, 4.1)), "from b to d is 4.1, but back it is 4. .* transpose"),
        (changed((2, 2, 1)), "c with itself is 1"),
        (np.corrcoef(SQUARE), "look like similarities.* 1 − s"),
        (np.ones((3, 5)), "neither square"),
        (np.ones(4), "neither square"),
        ([1, -1, 1], "0 and 2 is negative"),
        ([[0]], "at least 2 objects"),
        ([[0, "x"], ["x", 0]], "must be rows of numbers"),
        (changed().set_axis(list("abbd")), "label b is used twice"),
        (changed().set_axis(list("bcde"), axis=1), "lack a"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(pp.InputError, match=message):
        pp.embed(dissimilarities=matrix)


@pytest.mark.parametrize(
    "matrix",
    [
        changed((0, 1, 3 + 1e-7), (2, 2, 1e-9)),
        changed().iloc[:, ::-1],
        changed().reset_index(),
        changed().astype("Int64"),
        SQUARE.astype(np.float32),
        SQUARE.astype(int).tolist(),
        np.tril(SQUARE),
        np.where(np.tri(4), np.nan, SQUARE),
    ],
)
def test_untidy_matrices(matrix):
    assert_allclose(pdist(pp.embed(dissimilarities=matrix).coordinates), squareform(SQUARE))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "z"}, "no column 'z'"),
        ({"ignore": ["x", "y", "kind"]}, "No column is left"),
        ({"method": "tsne"}, "Choose one of"),
        ({"metric": "cosinus"}, "cosine"),
        ({"metric": "cosine"}, "Column kind holds categories"),
        ({"metric": "cosine", "ignore": "kind"}, "Column y has a gap in row 1"),
        ({"dims": 0}, "dims must be"),
        ({"dims": 10**9}, "limit is 1,000"),
        ({"start": np.zeros((2, 2))}, r"shape \(2, 2\)"),
        ({"start": ["x"]}, "dims is 2"),
        ({"start": "best"}, "Choose one of"),
        ({"weights": [1, 1]}, "neither square"),
        ({"weights": [1, -1, 1]}, "weight of 0 and 2 is negative"),
        ({"weights": [1, np.nan, 1]}, "weight for 0 and 2 is missing"),
        ({"weights": [1, 1, 1], "method": "classical"}, "cannot weight"),
        ({"dissimilarities": SQUARE}, "exactly one"),
    ],
)
def test_bad_options(options, message):
    table = pd.DataFrame({"x": [1, 2, 4], "y": [1, None, 0], "kind": list("aab")})
    with pytest.raises(pp.InputError, match=message):
        pp.embed(table, **options)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ({"from": ["a"], "to": ["b"], "km": [1], "h": [1]}, "lacks dissimilarity"),
        ({"source": ["a"], "target": ["b"], "weight": [1]}, "lacks dissimilarity"),
        ({"a": ["a"], "b": ["c"], "1.5": [1]}, "looks like a pair itself"),
        ({"a": ["a"], "b": ["b"], "Similarity": [1]}, "may hold similarities"),
        ([("a", "b", -1)], "a and b is negative"),
        ([("a", None, 1)], "Row 0 of the pairs lacks"),
        ([("a", "a", 1)], "to itself"),
        ([("a", "b", np.nan)], "nothing to map"),
        ([("a", "b", "far")], "numbers"),
    ],
)
def test_bad_lists(pairs, message):
    with pytest.raises(pp.InputError, match=message):
        pp.embed(pairs=pairs)
