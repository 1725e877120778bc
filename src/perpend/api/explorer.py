"""The computations that the explorer replays, each made by the library's own functions."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perpend.api.embed import embed
from perpend.api.fill import fill
from perpend.arrays import Floats
from perpend.optimize import conjugate_gradients, golden_section, steepest_descent

_VALLEY_START = np.array([-1.2, 1.0])


def record_scenes() -> dict[str, object]:
    """Return each scene's data in plain lists, ready for JSON."""
    return {"simplex": _simplex(), "valley": _valley(), "golden": _golden(), "filling": _filling()}


def _plain(values: ArrayLike, decimals: int = 4) -> object:
    return np.round(np.asarray(values), decimals).tolist()


def _simplex(steps: int = 30) -> dict[str, object]:
    """Sammon's steps on four points around each corner of a regular simplex of unit edge."""
    corners = np.eye(16) / np.sqrt(2)
    groups = np.repeat(np.arange(16), 4)
    points = corners[groups] + np.random.default_rng(0).normal(0, 0.03, (64, 16))
    sammon = embed(points, scale="none", start="classical", max_steps=steps)
    assert sammon.path is not None  # Small maps keep it.
    return {
        "groups": groups.tolist(),
        "maps": _plain(sammon.path),
        "stresses": _plain(sammon.history),
    }


def _rosenbrock(point: Floats) -> tuple[float, Floats]:
    x, y = point
    off_floor = y - x**2
    gradient = [-400 * x * off_floor - 2 * (1 - x), 200 * off_floor]
    return 100 * off_floor**2 + (1 - x) ** 2, np.array(gradient)


def _valley() -> dict[str, object]:
    """Both descents of Rosenbrock's valley. f = ρ² on x = 1 + ρ cos t, y = x² + ρ sin t / 10."""
    turn = np.linspace(0, 2 * np.pi, 401)
    radii = np.array([[16], [11], [7], [4], [2], [1]])
    x = 1 + radii * np.cos(turn)
    conjugate = conjugate_gradients(_rosenbrock, _VALLEY_START).path
    arrival = np.argmax(np.linalg.norm(conjugate - 1, axis=1) < 1e-6)
    steepest = steepest_descent(_rosenbrock, _VALLEY_START, max_steps=1000).path
    return {
        "contours": _plain(np.stack([x, x**2 + radii * np.sin(turn) / 10], axis=-1)),
        "paths": {
            "conjugate": _plain(conjugate[: arrival + 1], 7),
            "steepest": _plain(steepest, 7),
        },
    }


def _golden() -> dict[str, object]:
    """Ten steps of golden section across the valley, along the first antigradient."""
    gradient = _rosenbrock(_VALLEY_START)[1]
    downhill = -gradient / np.linalg.norm(gradient)

    def height(step: float) -> float:
        return _rosenbrock(_VALLEY_START + step * downhill)[0]

    brackets = golden_section(height, 0, 0.5, max_steps=10).path
    return {
        "curve": _plain([(step, height(step)) for step in np.linspace(0, 0.5, 101)]),
        "brackets": _plain(brackets, 8),
        "heights": _plain([(height(left), height(right)) for _, left, right, _ in brackets], 8),
    }


def _filling(rows: int = 600) -> dict[str, object]:
    """Two standard normal columns with correlation 0.7, and more and more of the second hidden."""
    rng = np.random.default_rng(0)
    sample = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], rows, method="cholesky")
    truth = pd.DataFrame(sample, columns=["x", "y"])
    chance = rng.random(rows)

    def described(table: pd.DataFrame) -> dict[str, object]:
        x, y = table["x"], table["y"]
        return {"y": _plain(y), "correlation": x.corr(y), "deviation": y.std()}

    cases = []
    for share in (0.1, 0.3, 0.5, 0.7):
        hidden = chance < share
        gappy = truth.assign(y=truth["y"].mask(hidden))
        fillings = {"truth": truth, "mean": gappy.fillna(gappy.mean()), "local": fill(gappy).table}
        cases.append(
            {"share": share, "hidden": hidden.tolist()}
            | {name: described(table) for name, table in fillings.items()}
        )
    return {"x": _plain(truth["x"]), "cases": cases}
