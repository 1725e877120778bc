import numpy as np
import pandas as pd
import pytest

from perpend.regression import rows


@pytest.fixture
def table(rng):
    """Invented, well-behaved data with two numbers, two categories and weights."""
    n = 90
    frame = pd.DataFrame({"x": rng.uniform(1, 9, n), "z": rng.normal(size=n)})
    frame["g"], frame["h"] = rng.choice(list("abc"), n), rng.choice(list("uv"), n)
    frame["w"] = rng.uniform(0.5, 2, n)
    frame["y"] = 1 + 2 * frame.x - frame.z + (frame.g == "b") + rng.normal(size=n)
    return frame.astype({"y": np.float64})


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut even a small table into blocks of 24 rows."""
    monkeypatch.setattr(rows, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(rows, "_LEAST_BLOCK_ROWS", 16)
