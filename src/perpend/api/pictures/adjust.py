"""The pictures of an adjustment."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from perpend.api.adjust import Adjustment
from perpend.api.pictures.common import dots, guide
from perpend.api.pictures.network import network, sight_names
from perpend.arrays import Bools
from perpend.picture import Areas, Axis, Panel, Picture, band, places


def pictures(result: Adjustment) -> Mapping[str, Callable[[], Picture]]:
    """Return the network and, where there are any, its residuals and its loops."""
    drawn = {"network": partial(network, result)}
    if result.observations["standardized"].notna().any():
        drawn["residuals"] = partial(_residuals, result)
    if _has_loops(result):
        drawn["loops"] = partial(_loops, result)
    return drawn


def flagged(result: Adjustment) -> dict[str, Bools]:
    """Return the suspects, the observations beyond the limit, and the loops that fail."""
    beyond = result.observations["standardized"].abs().to_numpy() > result.critical_value
    return {
        "observations": beyond | result.observations.index.isin(result.suspects.index),
        "suspects": np.ones(len(result.suspects), bool),
        "loops": ~result.loops["passed"].to_numpy(bool, na_value=True),
    }


def _has_loops(result: Adjustment) -> bool:
    return bool(result.loops["misclosure_mm"].notna().any())


def _residuals(result: Adjustment) -> Picture:
    observations, limit = result.observations, result.critical_value
    w = observations["standardized"].to_numpy()
    about = observations[["kind", "residual", "residual_unit", "standardized", "redundancy"]]
    about = about.rename(columns={"residual_unit": "unit"}).set_axis(sight_names(observations))
    ends = (0.0, len(w) + 1.0)
    at = places(np.arange(1, len(w) + 1), w)
    marks = [
        Areas(band(ends, -limit, [limit] * 2), tone="guide", name=f"within ±{limit:.2f}"),
        guide(ends, (0, 0)),
        *dots(at, about, flagged(result)["observations"], "suspect or beyond the limit", np.abs(w)),
    ]
    caption = (
        "Each residual in units of its own deviation. One blunder can push its neighbours past the "
        "limit too; the suspects allow for that."
    )
    axes = [Axis("observation, in order", limits=ends, whole=True), Axis("standardized residual")]
    return Picture("Residuals", caption, [Panel(axes, marks)], wide=not _has_loops(result))


def _loops(result: Adjustment) -> Picture:
    loops, failed = result.loops, flagged(result)["loops"]
    misclosure, tolerance = loops["misclosure_mm"].to_numpy(), loops["tolerance_mm"].to_numpy()
    if result.k is not None and loops["length_km"].notna().all():
        x, across = loops["length_km"].to_numpy(), "length of the loop, L (km)"
        reach = np.linspace(0, np.sqrt(1.1 * x.max()), 60) ** 2
        allowed, name = result.k * np.sqrt(reach), f"within {result.k:.3g}·√L mm"
    elif np.isfinite(tolerance).all():
        x, across = tolerance, "tolerance (mm)"
        reach = allowed = np.array([0, 1.1 * x.max()])
        name = "within tolerance"
    else:
        x, across = loops["sections"].to_numpy(), "sections in the loop"
        reach, allowed, name = np.empty(0), np.empty(0), ""
    about = loops[["route", "misclosure_mm", "tolerance_mm"]]
    marks = [
        Areas(band(reach, -allowed, allowed), tone="guide", name=name),
        guide((0, 1.1 * x.max()), (0, 0)),
        *dots(places(x, misclosure), about, failed, "out of tolerance", np.abs(misclosure)),
    ]
    caption = "How far each loop, or line between known heights, failed to close before adjustment."
    axes = [Axis(across, limits=(0, 1.1 * x.max())), Axis("misclosure (mm)")]
    return Picture("Loop closures", caption, [Panel(axes, marks)])
