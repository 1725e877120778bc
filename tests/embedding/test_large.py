"""Maps from landmarks, limits, progress, and the cache of compiled kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import perpend as pp
from benchmarks.map_data import clusters, rare_cluster, swiss_roll
from perpend import progress
from perpend.embedding import limits
from tests.embedding.helpers import blobs, said, stress_of


@pytest.mark.parametrize("make", [clusters, swiss_roll, rare_cluster])
def test_landmarks_come_close_to_the_exact_map(make):
    table = make(12_000)
    linear = pp.embed(table, scale="none")
    true = pp.embed(table, scale="none", exact=True, start=linear.coordinates, max_steps=0).stress
    assert true <= 1.015 * pp.embed(table, scale="none", exact=True).stress
    assert abs(linear.stress - true) <= 3 * linear.stress_error <= 0.03 * true
    assert said(linear, "landmarks")
    if make is rare_cluster:
        y = linear.coordinates
        assert cdist(y[-12:], y[:-12]).min() > 2 * pdist(y[-12:]).max()


@pytest.mark.parametrize(
    "options",
    [
        {"method": "nonmetric"},
        {"method": "metric", "metric": "cityblock"},
        {"method": "classical"},
        {"method": "classical", "metric": "cityblock"},
    ],
)
def test_other_methods_from_landmarks(rng, options):
    table = blobs(rng, 1700)
    table[1] = table[0]
    linear, exact = (pp.embed(table, scale="none", exact=e, **options) for e in (False, True))
    true = stress_of(
        linear.coordinates, pdist(table, options.get("metric", "euclidean")), options["method"]
    )
    assert true == pytest.approx(exact.stress, rel=0.03)
    assert linear.stress == pytest.approx(true, rel=0.02)
    assert_array_equal(linear.coordinates[0], linear.coordinates[1])
    assert_allclose(linear.place(table[:9]), linear.coordinates[:9], atol=0.1)
    assert all(table.load() is not None for table in linear.summary().tables)


def test_exact_refuses_at_once_where_memory_will_not_do(rng, monkeypatch):
    with pytest.raises(pp.InputError, match="limit is 100,000 objects"):
        pp.embed(rng.random((100_001, 2)), exact=True)
    monkeypatch.setattr(limits, "_memory", lambda: 1e9)
    with pytest.raises(pp.InputError, match=r"need 1\.8 GB .* room for 0\.8 GB"):
        pp.embed(rng.random((30_000, 2)), exact=True)


@pytest.mark.parametrize("task", ["Measuring pairs", "Lowering the stress", "Placing objects"])
def test_each_long_stage_reports_progress_and_can_be_interrupted(rng, task):
    def interrupt(name, done, total):
        if name == task:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        pp.embed(blobs(rng, 11_000))


def test_kernels_are_cached_where_the_install_folder_is_read_only(tmp_path):
    package = tmp_path / "perpend"
    shutil.copytree(Path(pp.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()  # A file in the way stops even the superuser.
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    script = (
        "import numpy; from perpend.embedding.sources import Square; "
        "Square(numpy.zeros((3, 3))).condensed(float)"
    )

    def run():
        command = [sys.executable, "-c", script]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, capture_output=True
        )

    assert b"compiling" in run().stderr
    assert run().stderr == b""
