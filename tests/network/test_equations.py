"""Each kind's value against independent geometry, and its derivatives against differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from perpend.network.design import Design
from perpend.network.model import Frame, Kind
from tests.network.dense import measure
from tests.network.surveys import sighted, true_points, with_values

FRAMES = [
    Frame(axes, clockwise)
    for axes in ("ne", "es", "sw", "wn", "en", "nw", "se", "ws")
    for clockwise in (True, False)
]


@pytest.mark.parametrize("frame", FRAMES, ids=lambda frame: f"{frame.axes}-{frame.clockwise}")
def test_exact_values_fit_in_every_convention(rng, frame):
    truth = true_points(rng)
    network = sighted(rng, list(Kind), truth=truth, frame=frame)
    design = Design(with_values(network, measure(network, truth, rng.uniform(0, 6, len(truth)))))
    assert np.abs(design.evaluate(design.first_state(truth))[0]).max() < 1e-11


@pytest.mark.parametrize("frame", [Frame("ne"), Frame("ws")], ids=["left", "right"])
@pytest.mark.parametrize("kind", Kind, ids=lambda kind: kind.name)
def test_derivatives_match_central_differences(rng, kind, frame):
    truth = true_points(rng)
    design = Design(sighted(rng, [kind], truth=truth, frame=frame, fixed=2))
    state = design.first_state(truth)
    derivatives = design.evaluate(state)[1]

    def differences(slots):
        steps = 1e-3 * np.eye(len(state))[slots]
        return (
            np.array([design.evaluate(state + h)[0] - design.evaluate(state - h)[0] for h in steps])
            / 2e-3
        )

    assert_allclose(design.matrix(derivatives).toarray().T, differences(design.unknowns), atol=2e-9)
    assert_allclose(design.by_fixed(derivatives).toarray(), differences(design.fixed), atol=2e-9)


def test_a_plumb_sight_has_finite_derivatives(rng):
    truth = np.array([[0.0, 0, 0], [0, 0, 50], [30, 0, 0]])
    design = Design(sighted(rng, [Kind.ZENITH_ANGLE, Kind.SLOPE_DISTANCE], truth=truth, fixed=0))
    assert np.isfinite(design.evaluate(design.first_state(truth))[1]).all()
