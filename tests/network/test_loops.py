import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay

from perpend.network.loops import find_loops
from perpend.network.model import Kind
from tests.network.levelling_graphs import dense_equations, grid, levelling, subdivided, untidy


def check_conditions(network):
    """The conditions are a basis of what the heights cannot absorb, and follow their routes."""
    loops, observed = find_loops(network), network.observations
    design, values = dense_equations(network)
    conditions = loops.conditions.toarray()
    assert len(loops) == len(values) - np.linalg.matrix_rank(design)
    assert np.linalg.matrix_rank(conditions) == len(loops)
    assert not (conditions @ design).any()
    assert_allclose(loops.misclosure, conditions @ values, atol=1e-11)
    for k, route in enumerate(np.split(loops.points, loops.point_start[1:])[:-1]):
        row = slice(*loops.conditions.indptr[k : k + 2])
        used, signs = loops.conditions.indices[row], loops.conditions.data[row]
        levelled = observed.kind[used] == Kind.DH
        ends = np.array([observed.start[used], observed.end[used]])
        steps = np.where(signs > 0, ends, ends[::-1])[:, levelled]
        assert np.array_equal(steps, [route[:-1], route[1:]])
        assert len(set(route)) == len(route) - loops.closed[k]
        assert_allclose(loops.length_km[k], observed.length_km[used[levelled]].sum())


def sections(loops):
    return np.diff(loops.conditions.indptr)


def test_triangle():
    names = ["Rp", "B", "C"]
    network = levelling([0, 1, 0], [1, 2, 2], dh=[1.25, 0.64, 1.896], fixed={0: 100}, names=names)
    loops = find_loops(network)
    assert loops.conditions.toarray().tolist() == [[1, 1, -1]]
    assert_allclose(loops.misclosure, [-0.006])
    assert list(loops.routes(network.points.names)) == ["Rp → B → C → Rp"]


def test_lines_join_neighbouring_fixed_points():
    network = levelling(np.arange(6), np.arange(1, 7), dh=1.0, fixed={6: 16.0, 0: 10.0, 2: 12.01})
    loops = find_loops(network)
    assert list(loops.routes(network.points.names)) == ["0 → 1 → 2", "2 → 3 → 4 → 5 → 6"]
    assert_allclose(loops.misclosure, [-0.01, 0.01])
    assert not loops.closed.any()


def test_a_spur_has_no_conditions():
    network = levelling([0, 1], [1, 2], fixed={0: 1.0})
    assert len(find_loops(network).routes(network.points.names)) == 0


@pytest.mark.parametrize("seed", range(120))
def test_untidy_networks(seed):
    check_conditions(untidy(seed))


@pytest.mark.parametrize("seed", range(4))
def test_loops_of_a_grid_are_its_cells(seed):
    rng = np.random.default_rng(seed)
    start, end = rng.permutation(900)[rng.permutation(np.array(grid(30)), axis=1)]
    loops = find_loops(levelling(start, end, km=rng.uniform(0.3, 2, len(start))))
    assert list(sections(loops)) == [4] * 29**2


def test_cells_of_long_lines_levelled_twice(rng):
    start, end = subdivided(*grid(8), rng.integers(3, 15, 112))
    loops = find_loops(levelling(np.r_[start, end], np.r_[end, start]))
    assert (sections(loops) == 2).sum() == len(start)
    junctions = np.add.reduceat(loops.points < 64, loops.point_start[:-1])
    junctions -= loops.points[loops.point_start[:-1]] < 64
    assert list(junctions[sections(loops) > 2]) == [4] * 49


def test_loops_of_a_triangulation_are_nearly_all_triangles(rng):
    places = rng.random((2000, 2))
    corners = np.sort(Delaunay(places).simplices)
    start, end = np.unique(np.vstack([corners[:, :2], corners[:, 1:], corners[:, ::2]]), axis=0).T
    loops = find_loops(levelling(start, end, km=np.hypot(*(places[start] - places[end]).T)))
    assert len(loops) == len(corners)
    assert sections(loops).mean() < 3.05


def test_hubs_that_exhaust_the_search_still_give_short_loops():
    rim = np.arange(1, 6001)
    start, end = np.r_[0 * rim, rim], np.r_[rim, np.roll(rim, 1)]
    loops = find_loops(levelling(start, end, km=np.repeat([1.0, 9.0], 6000), dh=end - start))
    assert list(sections(loops)) == [3] * 6000
    assert not loops.misclosure.any()


def test_a_tangle_that_exhausts_the_search(rng):
    start = rng.integers(4000, size=12000)
    end = (start + rng.integers(1, 4000, 12000)) % 4000
    loops = find_loops(levelling(start, end, dh=end - start))
    assert len(loops) == 12000 - len(np.union1d(start, end)) + 1
    assert not loops.misclosure.any()
    assert sections(loops).mean() < 12
