"""What a filling says about itself."""

from collections.abc import Iterator
from math import sqrt

import numpy as np
import pandas as pd

from perpend.api.columns import Unusable
from perpend.filling.rules import CELL, SHARED, Cells
from perpend.phrases import agreeing, counted, named

UNUSABLE: dict[Unusable, str] = {
    "identifier": "identifier",
    "text": "free text",
    "empty": "empty column",
}
_ROW_REASONS = {
    "empty row": "nothing to match on",
    "no group": "a group under by that is not given, or not among the donors",
    "no donor": "no donor under the rule. Set rule to auto, match on fewer columns or widen groups",
}
# A donor that serves this many rows, and this share of those filled, shapes the result.
_BUSY_ROWS, _BUSY_SHARE = 10, 0.25
# A row chosen blindly has √2 times the error of the mean; this is within a tenth of that.
_BLIND_RATIO = 0.9 * sqrt(2)


def verdict(cells: Cells, unfilled: int, rows: int) -> str:
    """Return the sentence to read first."""
    filled = cells.row[cells.donor >= 0]
    if not len(filled):
        return f"None of {counted(unfilled, 'gap')} was filled." if unfilled else "No gaps to fill."
    share = f"{len(filled):,} of " if unfilled else "all " * (len(filled) > 1)
    touched = 1 + np.count_nonzero(np.diff(filled))
    return (
        f"Filled {share}{counted(len(filled) + unfilled, 'gap')}, in {touched:,} of "
        f"{counted(rows, 'row')}, with values from the nearest rows."
    )


def on_unfilled(unfilled: pd.DataFrame) -> Iterator[str]:
    """Name the rows that keep gaps. Whole columns that do are named elsewhere."""
    for reason, why in _ROW_REASONS.items():
        if len(lost := unfilled[unfilled["reason"] == reason]):
            yield (
                f"{counted(len(lost), 'gap')} in {named('row', lost['row'].unique())} "
                f"{agreeing(lost.index, 'remains', 'remain')}: {why}."
            )


def on_thin_evidence(
    cells: Cells, donor_labels: pd.Index, columns: pd.DataFrame, rows: int
) -> Iterator[str]:
    """Warn where few observed values stand for many filled ones."""
    if len(mostly := columns.index[columns["filled"] > max(rows / 2, _BUSY_ROWS)]):
        yield (
            f"More than half of {named('column', mostly)} is filled, "
            "so it says more about the donors than about the rows."
        )
    row, donor = cells.row[cells.donor >= 0], cells.donor[cells.donor >= 0]
    if len(donor):
        busiest = int(np.bincount(donor).argmax())
        served, filled = (1 + np.count_nonzero(np.diff(r)) for r in (row[donor == busiest], row))
        if served >= max(_BUSY_ROWS, _BUSY_SHARE * filled):
            yield (
                f"Row {donor_labels[busiest]} is a donor to {served:,} of the {filled:,} filled "
                "rows. They may lie beyond the rows that have values; more neighbours would "
                "spread the load."
            )


def on_check(check: pd.DataFrame | None) -> Iterator[str]:
    """Name the columns that the others do not predict."""
    if check is None:
        return
    if len(weak := check.index[check["error"] > _BLIND_RATIO * check["mean_error"]]):
        yield (
            f"The other columns say little about {named('column', weak)}: filled values keep the "
            "spread, but a single one is further off than the mean or commonest value would be."
        )


def on_method(cells: Cells, rule: str, draws: int) -> Iterator[str]:
    """Say where `auto` left the row rule, and how to get honest standard errors."""
    counts = np.bincount(cells.rule[cells.donor >= 0], minlength=SHARED + 1)
    if rule == "auto" and counts[CELL:].any():
        uses = [
            f"the {name} rule filled {counted(counts[code], 'gap')}"
            for name, code in (("cell", CELL), ("shared", SHARED))
            if counts[code]
        ]
        yield (
            f"Complete rows are scarce, so {' and '.join(uses)}. Gaps in one row may then have "
            "different donors, which weakens their correlation."
        )
    if counts.any() and not draws:
        yield (
            "Standard errors from one filled table are too small. For a regression, use "
            "perpend fit --fill, or in Python fit(formula, fill(data, draws=20))."
        )
