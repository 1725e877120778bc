"""Which figures and tables an adjustment shows, and how."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from perpend.api.adjust.sources import Survey
from perpend.phrases import counted
from perpend.summary import Figure, Summary, Table

if TYPE_CHECKING:
    from perpend.api.adjust.result import Adjustment

_METRES = ("x", "y", "z", "dh", "dx", "dy")
_TWO_PLACES = (
    *("sx_mm", "sy_mm", "sz_mm", "sdh_mm", "a_mm", "b_mm", "a_level_mm", "b_level_mm", "alpha"),
    *("residual", "sigma", "sigma_adjusted", "standardized", "w_test", "mdb", "effect_mm"),
    *("effect_sigmas", "blunder", "test", "ratio", "applied", "length_km"),
)
_SPECS = (
    *((name, ".4f") for name in _METRES),
    *((name, ".2f") for name in _TWO_PLACES),
    *((name, ".1f") for name in ("misclosure_mm", "tolerance_mm")),
    *((name, ".5f") for name in ("observed", "adjusted", "orientation")),
    ("redundancy", ".3f"),
)
_BRIEF_POINTS = 25
# The terminal shows the observations only if it can show them all.
_BRIEF_OBSERVATIONS = 12


def summary_of(result: "Adjustment", survey: Survey, *, asked_for_differences: bool) -> Summary:
    """Return the summary of `result`, which was made from `survey`."""
    axes = [axis for axis in "xyz" if axis in result.points]
    kind = {1: "Levelling", 2: "Plane", 3: "Spatial"}[len(axes)]
    sizes = counted(len(result.points), "point"), counted(len(result.observations), "observation")
    tables = [*_tables(result, asked_for_differences), *survey.tables]
    return Summary(
        kind="adjust",
        title=f"{kind} network: {', '.join(sizes)}",
        verdict=result.verdict,
        notes=result.notes,
        figures=list(_figures(result)),
        tables=tables,
        inputs=survey.inputs,
    )


def _figures(result: "Adjustment") -> Iterator[Figure]:
    def figure(
        key: str, label: str, unit: str = "", *, brief: bool = True, spec: str = ""
    ) -> Figure:
        return Figure(key, label, getattr(result, key), unit, brief, spec)

    per_km = "mm/√km" if result.sigma_km == result.sigma0_apriori else ""
    yield figure("dof", "Degrees of freedom")
    yield figure("unknowns", "Unknowns", brief=False)
    yield figure("defect", "Datum defect", brief=result.defect > 0)
    yield figure("sigma0", "σ̂₀, estimated", per_km, brief=result.dof > 0, spec=".4g")
    yield figure("sigma0_apriori", "σ₀, assumed", per_km)
    yield figure(
        "sigma_km", "Assumed for levelling", "mm/√km", brief=bool(result.sigma_km and not per_km)
    )
    yield figure(
        "test_passed",
        f"χ² test passed at {result.level * 100:g}%",
        brief=result.test_passed is not None,
    )
    yield figure("chi_square", "χ²", brief=False)
    yield figure("sigma0_lower", "Least σ̂₀ that passes", per_km, brief=False)
    yield figure("sigma0_upper", "Greatest σ̂₀ that passes", per_km, brief=False)
    yield figure("basis", "σ₀ for deviations and tests")
    yield figure(
        "critical_value", "Limit of standardized residuals", brief=result.dof > 0, spec=".2f"
    )
    yield figure("k", "Loop tolerance k", "mm/√km", brief=result.k is not None)
    yield figure("level", "Confidence level", brief=False)
    yield figure("solver", "Solver", brief=False)
    yield figure("iterations", "Iterations", brief=False)
    if "x" in result.points:
        yield figure("axes", "Directions of +x and +y", brief=False)
        yield figure("angle_unit", "Unit of alpha", brief=False)


def _tables(result: "Adjustment", asked_for_differences: bool) -> Iterator[Table]:
    def table(
        key: str, title: str, rows: int = 0, columns: str = "", *, index: bool = True
    ) -> Table:
        return Table(
            key, title, partial(getattr, result, key), rows, columns.split(), _SPECS, index
        )

    few = _BRIEF_OBSERVATIONS * (len(result.observations) <= _BRIEF_OBSERVATIONS)
    shown = "kind from to observed residual residual_unit redundancy standardized"
    yield table("points", "Points", _BRIEF_POINTS)
    yield table("observations", "Observations", few, shown)
    yield table("suspects", "Suspects", 10, "kind from to blunder unit test hint")
    yield table("loops", "Loops", 10, "route length_km misclosure_mm tolerance_mm passed")
    if asked_for_differences:
        yield table("differences", "Differences", len(result.differences), index=False)
    if len(result.dropped):
        yield table("dropped", "Left out")
    if "x" in result.points:
        yield table("ellipses", "Error ellipses")
        yield table("relative_ellipses", "Relative error ellipses", index=False)
    if len(result.orientations):
        yield table("orientations", "Orientations")
    yield table("components", "Variance components", 10 * (len(result.components) > 1))
