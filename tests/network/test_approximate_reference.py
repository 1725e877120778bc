"""GNU Gama's test networks, as given and with their approximate coordinates taken away."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from perpend.api.adjust.sources import read_survey
from perpend.network.approximate import approximate
from perpend.network.model import Role


def compared(path, *, stripped):
    """Return the approximation, and its coordinates and Gama's for the points that Gama lists."""
    network = read_survey(path).network
    points = network.points
    if stripped:
        kept = np.where(points.roles == Role.FIXED, points.coordinates, np.nan)
        network = replace(network, points=replace(points, coordinates=kept))
    answer = json.loads(path.with_suffix(".json").read_text())
    theirs = np.full((len(points), 3), np.nan)
    for point in answer["fixed"] + answer["points"]:
        row = points.names.get_loc(point["id"])
        for axis, name in enumerate("xyz"):
            if point.get(name) is not None:
                theirs[row, axis] = point[name]
    return approximate(network), theirs, answer["defect"]


@pytest.mark.parametrize("stripped", [False, True])
def test_every_network_gets_coordinates_near_the_adjusted_ones(reference, stripped):
    paths = sorted((reference / "gama").glob("*.gkf"))
    assert paths
    for path in paths:
        found, theirs, defect = compared(path, stripped=stripped)
        assert not len(found.unplaced), path.name
        assert stripped or not len(found.mirrored), path.name
        ours, wanted = np.where(np.isnan(theirs), 0, [found.coordinates, theirs])
        if stripped and defect:  # Only the shape is determined.
            ours, wanted = pdist(ours), pdist(wanted)
            ours *= wanted.sum() / ours.sum()
        assert abs(ours - wanted).max() < 1, path.name
