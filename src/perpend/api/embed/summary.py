"""A map's verdict, figures and tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perpend.api.embed.prepared import Prepared
from perpend.phrases import counted, listed
from perpend.summary import Figure, Summary, Table

if TYPE_CHECKING:
    from perpend.api.embed.result import Embedding

_TITLES = {
    "sammon": ("Sammon map", "Sammon stress"),
    "metric": ("Metric map", "Metric stress"),
    "classical": ("Classical map", "Metric stress"),
    "nonmetric": ("Non-metric map", "Stress-1"),
}

# The terminal summary goes through pairs and variables only where that takes no noticeable time.
_QUICK, _QUICK_VARIABLES = 2000, 500


def summarise(result: "Embedding", prepared: Prepared, more: Sequence[Table]) -> Summary:
    """Return the summary of a map. Of the tables in `more`, new objects take the lead."""
    title, stress = _TITLES[result.method]
    count = len(prepared.mapped)
    figures = [
        Figure("method", "Method", result.method, brief=False),
        Figure("dims", "Dimensions", result.dims, brief=False),
        Figure("stress", stress, result.stress),
        Figure(
            "stress_error",
            "Its standard error",
            result.stress_error,
            brief=not result.exact,
            spec=".2g",
        ),
        Figure("exact", "All pairs used", result.exact, brief=False),
        Figure("steps", "Steps", result.steps, brief=result.method != "classical"),
        Figure("converged", "Converged", result.converged, brief=False),
        Figure("stopped", "Stopped because", result.stopped, brief=result.method != "classical"),
    ]
    placed = [table for table in more if table.key == "placed"]
    others = [table for table in more if table.key != "placed"]
    return Summary(
        kind="embed",
        title=f"{title} of {counted(count, prepared.noun)} in {counted(result.dims, 'dimension')}",
        verdict=_verdict(result),
        notes=result.notes,
        figures=figures,
        tables=[*placed, *_tables(result, prepared, quick=count <= _QUICK), *others],
        inputs=prepared.inputs,
    )


def _verdict(result: "Embedding") -> str:
    if result.method == "nonmetric":
        return (
            f"Distances depart from the order of the dissimilarities by {_percent(result.stress)}."
        )
    misfit = f"differ from the dissimilarities by typically {_percent(np.sqrt(result.stress))}."
    shares = result.variance_shares
    if shares is None or np.isnan(shares).any():
        return f"Distances on the map {misfit}"
    return (
        f"The axes carry {listed([f'{s:.1%}' for s in shares])} of the variance; distances {misfit}"
    )


def _percent(share: float) -> str:
    return f"{100 * share:.{0 if share >= 0.095 else 1 if share >= 0.0095 else 2}f}%"


def _tables(result: "Embedding", prepared: Prepared, *, quick: bool) -> list[Table]:
    def history() -> pd.DataFrame:
        return pd.DataFrame({"stress": result.history}).rename_axis("step")

    def points() -> pd.DataFrame:
        if result.color is None or result.color in (*result.points, result.points.index.name):
            return result.points
        table = result.points.copy()
        table[result.color] = prepared.columns[result.color].array
        return table

    few = len(prepared.labels) <= 25
    tables = [Table("points", "Points", points, 25 if few else 5)]
    if result.eigenvalues is not None:
        tables.append(
            Table("eigenvalues", "Eigenvalues", lambda: _eigenvalues(result), result.dims + 2)
        )
    if prepared.variables:
        shown = 12 * (quick and len(prepared.variables) <= _QUICK_VARIABLES)
        tables.append(Table("variables", "Variables", lambda: result.variables, shown))
    return [
        *tables,
        Table(
            "worst_pairs", "Worst pairs", lambda: result.worst_pairs, 3 * quick, keep_index=False
        ),
        Table("neighbourhoods", "Neighbours kept", result.neighbourhoods),
        Table("shepard", "Shepard data", lambda: result.shepard, keep_index=False),
        Table("history", "Stress at each step", history),
    ]


def _eigenvalues(result: "Embedding") -> pd.DataFrame:
    values, shares = result.eigenvalues, result.variance_shares
    assert values is not None
    assert shares is not None
    share = values * (shares[0] / values[0]) if values[0] else np.nan
    index = pd.RangeIndex(1, len(values) + 1, name="axis")
    return pd.DataFrame({"eigenvalue": values, "variance_share": share}, index=index)
