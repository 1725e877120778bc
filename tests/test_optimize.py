from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from perpend import InputError
from perpend.optimize import (
    conjugate_gradients,
    golden_section,
    lbfgs,
    line_search,
    steepest_descent,
)

BETAS = ["fletcher-reeves", "polak-ribiere"]
METHODS = [steepest_descent, lbfgs, *(partial(conjugate_gradients, beta=beta) for beta in BETAS)]
START = [-1.2, 1.0]


@pytest.fixture
def bowl(rng):
    """A positive definite quadratic in five dimensions: its Hessian, minimum and objective."""
    root = rng.normal(size=(12, 5))
    hessian, foot = root.T @ root, rng.normal(size=5)
    return hessian, foot, lambda x: ((x - foot) @ hessian @ (x - foot) / 2, hessian @ (x - foot))


def test_golden_section_shrinks_123_times_in_ten_single_evaluations():
    calls = []
    section = golden_section(lambda x: calls.append(x) or (x - 0.3) ** 2, 0, 1, max_steps=10)
    widths = section.path[:, 3] - section.path[:, 0]
    assert_allclose(widths[:-1] / widths[1:], 1.618, atol=1e-3)
    assert round(widths[0] / widths[10]) == 123
    assert len(calls) == section.evaluations == 2 + 10


def test_golden_section_finds_a_known_minimum_beside_undefined_values():
    section = golden_section(lambda x: np.cos(x) if x < 4 else np.nan, 2, 9)
    assert section.x == pytest.approx(np.pi, abs=1e-6)


def test_line_search_doubles_and_takes_the_first_minimum():
    line = line_search(
        lambda x: np.cos(x[0]) - x[0] / 10, [1], [1], gradient=[-0.9], first_step=0.1
    )
    assert_allclose(line.path[1:7, 0], [0.1, 0.2, 0.4, 0.8, 1.6, 3.2])
    assert line.x[0] == pytest.approx(np.pi + np.arcsin(0.1), abs=1e-6)
    assert not line.turned


def test_line_search_turns_to_the_antigradient_and_halves():
    line = line_search(lambda x: x @ x, [1, 0], [0, 1], gradient=[2, 0], first_step=4)
    assert line.turned
    assert_allclose(line.path[2:6, 0], [4, 2, 1, 0.5])
    assert_allclose(line.x, 0, atol=1e-7)


def test_line_search_stays_at_a_minimum():
    assert line_search(lambda x: x @ x, [0.0], [1.0], gradient=[0.0]).step == 0


@pytest.mark.parametrize("beta", BETAS)
def test_conjugate_gradients_end_a_quadratic_in_m_conjugate_steps(bowl, beta):
    hessian, foot, objective = bowl
    found = conjugate_gradients(objective, np.zeros(5), beta=beta, max_steps=5)
    assert_allclose(found.x, foot, atol=1e-5)
    moves = np.diff(found.path, axis=0)
    products = moves @ hessian @ moves.T
    lengths = np.sqrt(np.diag(products))
    assert_allclose(products / np.outer(lengths, lengths), np.eye(5), atol=1e-4)


@pytest.mark.parametrize("beta", BETAS)
def test_conjugate_gradients_solve_rosenbrock_in_about_34_steps(beta):
    path = conjugate_gradients(rosen, START, gradient=rosen_der, beta=beta).path
    assert 32 <= np.argmax(np.linalg.norm(path - 1, axis=1) < 1e-6) <= 36


def test_steepest_descent_is_still_in_rosenbrocks_valley_after_1000_steps():
    found = steepest_descent(rosen, START, gradient=rosen_der)
    assert_allclose(found.x, [0.91, 0.83], atol=0.01)
    assert (found.steps, found.converged) == (1000, False)
    assert "limit" in found.stopped


@pytest.mark.parametrize("size", [2, 30])
def test_lbfgs_solves_rosenbrock_with_about_one_evaluation_a_step(size):
    found = lbfgs(rosen, np.tile(START, size // 2), gradient=rosen_der)
    assert_allclose(found.x, 1, atol=1e-8)
    assert found.evaluations < 1.6 * found.steps


def test_the_true_inverse_hessian_makes_lbfgs_newtons_method(bowl):
    hessian, foot, objective = bowl
    found = lbfgs(objective, np.zeros(5), precondition=partial(np.linalg.solve, hessian))
    assert_allclose(found.path[1], foot)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-8, 1.0, 1e8])
def test_every_method_descends_to_the_minimum_in_any_unit(bowl, method, unit):
    _, foot, objective = bowl

    def scaled(x):
        value, gradient = objective(x / unit)
        return value + 1, gradient / unit

    found = method(scaled, np.zeros(5))
    assert found.converged
    assert_allclose(found.x / unit, foot, atol=1e-5)
    assert (np.diff(found.values) < 0).all()
    assert_allclose([scaled(x)[0] for x in found.path], found.values)


@pytest.mark.parametrize("method", METHODS)
def test_the_start_keeps_its_shape(method):
    found = method(lambda x: (((x - 2) ** 2).sum(), 2 * (x - 2)), np.ones((3, 2)), keep_path=False)
    assert_allclose(found.path, np.full((1, 3, 2), 2.0), atol=1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (rosen, "Give gradient"),
        (lambda x: (1.0, [1.0]), "has 1 entries"),
        (lambda x: (np.nan, x), "not finite"),
    ],
)
def test_an_unusable_objective_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        lbfgs(function, START)
