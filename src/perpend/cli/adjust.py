"""The `perpend adjust` command."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from perpend.api.adjust.field_options import FieldOptions
from perpend.cli.options import File, Output, Reading

if TYPE_CHECKING:
    from perpend.api.result import Result

Switch = Annotated[bool, Parameter(negative=())]


@Parameter(name="*", group="Survey")
@dataclass(frozen=True, kw_only=True)
class Field(FieldOptions):
    """The same options, each of which may be repeated where Python takes several values."""

    fixed: tuple[str, ...] | None = None
    control: tuple[str, ...] | None = None
    datum: tuple[str, ...] | None = None
    lines: tuple[str, ...] | None = None
    join: tuple[str, ...] | None = None
    split: tuple[str, ...] | None = None
    rename: tuple[str, ...] | None = None
    typed_heights: Switch = False


def adjust(
    file: File,
    /,
    *more_files: File,
    points: File | None = None,
    exclude: tuple[str, ...] = (),
    solver: Literal["parametric", "condition"] = "parametric",
    sigma: Literal["auto", "apriori", "aposteriori"] = "auto",
    level: float | None = None,
    k: Annotated[float | None, Parameter(name=["--k", "-k"])] = None,
    between: tuple[str, ...] = (),
    robust: Switch = False,
    variance_components: Switch = False,
    field: Field = Field(),
    reading: Reading = Reading(),  # noqa: B008
    output: Output = Output(),  # noqa: B008
) -> None:
    """Adjust a levelling, plane or spatial network, and look for blunders.

    Parameters
    ----------
    file
        The observations: a table, gama-local XML, or a Leica GSI or Trimble M5 file.
    more_files
        More observations of the same network.
    points
        A table of fixed and approximate coordinates.
    exclude
        The id of an observation to leave out, or several with commas. May be repeated.
    solver
        Solve for the heights, or solve the correlate equations of a levelling network's loops.
    sigma
        The scale of deviations and tests. auto follows a gama file, and otherwise is a priori
        if the deviations were all given.
    level
        The confidence level of tests and ellipses. The default is a gama file's own, or 0.95.
    k
        A loop of L km may misclose by k√L mm. The default is three of the loop's deviations.
    between
        Two points, as A,B, whose difference and its precision are wanted. May be repeated.
    robust
        Take the weight from observations with large residuals.
    variance_components
        Scale the deviations of each kind of observation to match its residuals.
    """

    def job() -> "Result":
        from perpend.api.adjust.verb import Method, read_and_adjust

        method = Method(
            solver=solver,
            sigma=sigma,
            level=level,
            k=k,
            exclude=[each for ids in exclude for each in ids.split(",")],
            robust=robust,
            variance_components=variance_components,
            between=between,
        )
        return read_and_adjust([file, *more_files], points, field, method, reading.options())

    output.deliver(job, inputs=[file, *more_files, points])
