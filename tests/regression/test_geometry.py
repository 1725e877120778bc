import numpy as np
import pytest
from numpy.testing import assert_allclose

import perpend as pp


def test_three_points_by_hand():
    fit = pp.fit("y ~ x", {"x": [1, 2, 3], "y": [1, 2, 2]})
    assert_allclose(fit.terms.estimate, [2 / 3, 1 / 2])
    assert_allclose(fit.rows.leverage, [5 / 6, 1 / 3, 5 / 6])
    split = fit.geometry.pythagoras
    assert_allclose([split.total, split.explained, split.residual], [9, 8 + 5 / 6, 1 / 6])
    assert_allclose([fit.r_squared, np.cos(fit.geometry.angle) ** 2], 0.75)
    assert fit.sigma**2 == pytest.approx(1 / 6)


def test_a_line_leaves_eight_dimensions_and_a_parabola_has_trace_three(table):
    line = pp.fit("y ~ x", table[:10])
    assert line.geometry.left_null_space.shape == (10, 8)
    assert line.r_squared == pytest.approx(table[:10].x.corr(table[:10].y) ** 2)
    parabola = pp.fit("y ~ x + I(x^2)", table[:10])
    assert np.trace(parabola.geometry.projector.matrix()) == pytest.approx(3)
    assert parabola.r_squared >= line.r_squared


@pytest.mark.parametrize("formula", ["y ~ x + g + I(2*x + 3)", "y ~ 0 + x + z + I(x - z)"])
def test_the_projection_table(table, rng, small_blocks, formula):
    fit = pp.fit(formula, table, weights="w")
    shape = fit.geometry
    a, y, p = shape.design, shape.response, np.asarray(shape.projector)
    assert_allclose(y, np.sqrt(table.w) * table.y)
    assert_allclose(p, a @ np.linalg.pinv(a), atol=1e-12)
    assert_allclose(np.diag(p), fit.rows.leverage)
    assert_allclose(shape.residual_projector @ y, np.sqrt(table.w) * fit.rows.residual)
    assert_allclose(shape.residual_projector.matrix(), np.eye(90) - p, atol=1e-12)
    assert_allclose(a.T @ shape.projector, a.T, atol=1e-12)
    assert (shape.projector.trace, shape.residual_projector.trace) == (fit.rank, fit.dof)
    assert_allclose(shape.shortest, np.linalg.pinv(a) @ y)
    assert shape.pythagoras.total == pytest.approx(y @ y)

    rows = np.hstack([shape.column_space, shape.left_null_space])
    columns = np.hstack([shape.row_space, shape.null_space])
    assert_allclose(rows.T @ rows, np.eye(90), atol=1e-12)
    assert_allclose(columns.T @ columns, np.eye(a.shape[1]), atol=1e-12)
    assert shape.null_space.shape[1] == 1
    assert_allclose(a @ shape.null_space, 0, atol=1e-12)
    assert_allclose(shape.left_null_space.T @ a, 0, atol=1e-12)

    theta = rng.normal(size=(4, a.shape[1]))
    assert_allclose(shape.bowl(theta), ((y - theta @ a.T) ** 2).sum(axis=1))


def test_a_large_projector_works_as_an_operator_but_not_as_a_matrix(rng):
    x, y = rng.normal(size=(200_000, 2)), rng.normal(size=200_000)
    fit = pp.fit(x, y)
    assert_allclose(fit.geometry.projector @ y, fit.rows.fitted, atol=1e-12)
    with pytest.raises(pp.InputError, match="limit is 5,000 rows"):
        fit.geometry.projector.matrix()
