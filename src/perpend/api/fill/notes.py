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
    "no group": "their group under by is missing, or has no donors",
    "no donor": "no donor under the rule. Set rule to auto, match on fewer columns or widen groups",
}
# A donor that serves this many rows, and this share of those filled, shapes the result.
_BUSY_ROWS, _BUSY_SHARE = 10, 0.25
_MOST_NAMED = 3
_CODES = (9, 99, 999, 9999, 99999)  # With either sign.
# A row chosen blindly has √2 times the error of the mean; this is within a tenth of that.
_BLIND_RATIO = 0.9 * sqrt(2)


def verdict(cells: Cells, unfilled: pd.DataFrame, rows: int) -> str:
    """Return what to read first. Gaps in columns that cannot be filled are counted apart."""
    filled = cells.row[cells.donor >= 0]
    if not len(filled):
        gaps = counted(len(unfilled), "gap")
        return f"None of {gaps} was filled." if len(unfilled) else "No gaps to fill."
    aside = unfilled["column"][unfilled["reason"].isin(UNUSABLE.values())]
    lost = len(unfilled) - len(aside)
    gaps = counted(len(filled) + lost, "gap")
    if lost or (unfilled.empty and len(filled) > 1):
        gaps = f"{len(filled):,} of {gaps}" if lost else f"all {gaps}"
    touched = 1 + np.count_nonzero(np.diff(filled))
    left = f" Another {len(aside):,}, in {named('column', aside.unique(), 3)}, cannot be filled."
    return (
        f"Filled {gaps}, in {touched:,} of {counted(rows, 'row')}, "
        f"with values from the nearest rows.{left if len(aside) else ''}"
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


def on_outlying(outlying: pd.DataFrame) -> Iterator[str]:
    """Warn where values were donated to rows unlike all donors."""
    for name, count, beyond in outlying.nlargest(_MOST_NAMED, "gaps").itertuples():
        yield (
            f"For {counted(count, 'gap')} in column {name}, {beyond} is outside the range of every "
            f"row that has {name}. Donors cannot extrapolate, so any trend is cut short there."
        )


def on_codes(frame: pd.DataFrame, names: pd.Index) -> Iterator[str]:
    """Name numbers such as 99 or −999 that stand far from all others, as codes for a gap do."""
    values = frame[names].to_numpy(dtype=float, na_value=np.nan).T
    found = []
    for sign, reduce in ((1, np.fmax.reduce), (-1, np.fmin.reduce)):
        ends = reduce(values, axis=1, initial=np.nan)
        for j in np.flatnonzero(np.isin(sign * ends, _CODES)):
            rest = values[j][sign * values[j] < sign * ends[j]]
            if len(rest) and np.abs(rest - ends[j]).min() >= np.ptp(rest) > 0:
                found.append((names[int(j)], ends[j]))
    if found:
        yield (
            f"In {named('column', [name for name, _ in found])}, a number such as {found[0][1]:g} "
            "stands far from the others, but counts as a value. "
            "If it is a code for no answer, make it a gap: for a file, set gap."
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
            "perpend fit --fill, or in Python "
            "fit(formula, fill(data, match=model_columns, draws=20))."
        )
