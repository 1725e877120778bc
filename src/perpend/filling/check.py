"""How well filling works on this very table: known cells are hidden, filled and compared.

Rows are tried in folds. Each known cell of a fold's rows is hidden in turn, beside the row's real
gaps, and filled from the rows outside the fold. Mean filling uses those same rows.
"""

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.filling.rules import Cells, Plan, Rows, find_donors

FIGURES = (
    "error",
    "mean_error",
    "spread",
    "mean_spread",
    "correlation_shift",
    "mean_correlation_shift",
)
_FOLDS = 10
_CELLS = 20_000  # About as many are hidden, within these bounds on the rows:
_FEWEST_ROWS, _MOST_ROWS = 100, 2000
# Gaps are outlying in numbers well above what chance gives, and large enough to matter.
_CHANCE_MULTIPLE, _FEWEST_OUTLYING, _OUTLYING_SHARE = 10, 10, 0.02
_OUTLYING_TERMS = 10**8  # In a larger table, only the columns with the most gaps are examined.
_SUPPOSED_SHARE = 0.1  # Of gaps, in a table that has none.


def check_filling(rows: Rows, plan: Plan, seed: int) -> tuple[Ints, dict[str, Floats | Ints]]:
    """Return the fillable columns that have gaps (all, if none has), and their figures."""
    values, rng = rows.values, np.random.default_rng(seed)
    shares = np.isnan(values).mean(axis=0) * plan.fillable
    if not shares.any():
        shares = _SUPPOSED_SHARE * plan.fillable
    columns = np.flatnonzero(shares)
    count = np.clip(_CELLS // max(1, len(columns)), _FEWEST_ROWS, _MOST_ROWS)
    tried = rng.permutation(len(values))[:count]
    categorical = np.isfinite(plan.metric.caps)

    local, mean = np.full((2, len(tried), values.shape[1]), np.nan)
    folds = -(-_FOLDS * len(tried) // len(values))  # None holds more than a tenth of the table.
    for fold in np.array_split(np.arange(len(tried)), folds):
        pool = np.delete(np.arange(len(values)), tried[fold])
        local[fold] = _refilled(rows, tried[fold], columns, pool, plan, rng)
        for j in columns:
            mean[fold, j] = _typical(values[pool, j], categorical[j])

    known = values[tried]
    figures = np.full((len(columns), len(FIGURES)), np.nan)
    for figure, j in zip(figures, columns, strict=True):
        if (hidden := ~np.isnan(local[:, j])).sum() > 1:
            others = known[hidden][:, ~categorical & (np.arange(len(shares)) != j)]
            for side, guesses in enumerate((local, mean)):
                truth, guess = known[hidden, j], guesses[hidden, j]
                figure[side::2] = _judged(truth, guess, shares[j], others, categorical[j])
    counts = np.count_nonzero(~np.isnan(local[:, columns]), axis=0)
    return columns, {"hidden": counts, **dict(zip(FIGURES, figures.T, strict=True))}


def outlying_gaps(donors: Rows, rows: Rows, plan: Plan, cells: Cells) -> tuple[Ints, Ints, Ints]:
    """Find the columns whose filled rows often lie beyond the range of all rows that have them.

    Donors cannot extrapolate. Return those columns, the matched column in which that happens most,
    and the counts. By chance it happens to 2 of every m + 1 rows, where m rows have both columns.
    """
    ranged = np.flatnonzero((plan.metric.weights > 0) & np.isinf(plan.metric.caps))
    filled = np.bincount(cells.column[cells.donor >= 0], minlength=len(plan.fillable))
    most = max(_FEWEST_OUTLYING, _OUTLYING_TERMS // max(1, donors.values.size))
    given, found = np.ascontiguousarray(donors.values[:, ranged].T), []
    for j in np.sort(np.argsort(-filled)[:most]):
        if filled[j] < _FEWEST_OUTLYING or not len(ranged):
            continue
        having = given.compress(~np.isnan(donors.values[:, j]), axis=1)
        takers = rows.values[np.ix_(cells.row[(cells.column == j) & (cells.donor >= 0)], ranged)]
        low, high = np.fmin.reduce(having, axis=1), np.fmax.reduce(having, axis=1)
        counts = ((takers < low) | (takers > high)).sum(axis=0)
        chance = 2 / (1 + np.count_nonzero(having == having, axis=1))
        least = np.maximum(_CHANCE_MULTIPLE * chance, _OUTLYING_SHARE) * filled[j]
        counts[counts < np.maximum(least, _FEWEST_OUTLYING)] = 0
        if counts.any():
            found.append((j, ranged[counts.argmax()], counts.max()))
    columns, others, numbers = np.array(found, np.intp).reshape(-1, 3).T
    return columns, others, numbers


def _refilled(
    rows: Rows, tried: Ints, columns: Ints, pool: Ints, plan: Plan, rng: np.random.Generator
) -> Floats:
    """Return (tried, p): what each known cell in `columns` is filled with when it is hidden."""
    place, which = np.nonzero(~np.isnan(rows.values[tried][:, columns]))
    column, source = columns[which], tried[place]
    trials = Rows(rows.values[source], None if rows.groups is None else rows.groups[source])
    trials.values[np.arange(len(source)), column] = np.nan
    cells = find_donors(rows, trials, plan, rng.random(len(source)), pool)
    hit = (cells.column == column[cells.row]) & (cells.donor >= 0)
    refilled = np.full((len(tried), rows.values.shape[1]), np.nan)
    donated = rows.values[cells.donor[hit], cells.column[hit]]
    refilled[place[cells.row[hit]], cells.column[hit]] = donated
    return refilled


def _typical(column: Floats, categorical: bool) -> float:
    present = column[~np.isnan(column)]
    if not len(present):
        return np.nan
    return float(np.bincount(present.astype(np.intp)).argmax() if categorical else present.mean())


def _judged(
    truth: Floats, guess: Floats, share: float, others: Floats, categorical: bool
) -> tuple[float, float, float]:
    """Return the error of `guess`, and the spread and correlation shift that it causes.

    The last two compare the true column with a mixture in which guesses have weight `share`.
    """
    both = np.concatenate([truth, guess])
    true, mixed = (np.repeat([1 - part, part], len(truth)) / len(truth) for part in (0.0, share))
    with np.errstate(invalid="ignore", divide="ignore"):  # A constant column has no such figures.
        if categorical:  # The variance of a category's indicators is 1 − Σ share².
            impurity = [
                1 - (np.bincount(both.astype(np.intp), w) ** 2).sum() for w in (mixed, true)
            ]
            spread = np.sqrt(impurity[0] / impurity[1]) if np.ptp(truth) else np.nan
            return float(np.mean(truth != guess)), spread, np.nan
        variances = [w @ (both - w @ both) ** 2 for w in (mixed, true)]
        spread = np.sqrt(variances[0] / variances[1]) if np.ptp(truth) else np.nan
        twice = np.vstack([others, others])
        shifts = np.abs(_correlations(both, twice, mixed) - _correlations(both, twice, true))
    error = np.sqrt(np.mean((truth - guess) ** 2))
    return error, spread, np.fmax.reduce(shifts[np.isfinite(shifts)], initial=np.nan)


def _correlations(column: Floats, others: Floats, weights: Floats) -> Floats:
    """Return the weighted correlation of `column` with each of `others`, over present pairs."""
    w = weights[:, None] * ~np.isnan(others)
    w /= w.sum(axis=0)
    x, y = column[:, None] - column @ w, np.nan_to_num(others)
    y -= (w * y).sum(axis=0)
    xy, xx, yy = ((w * a * b).sum(axis=0) for a, b in ((x, y), (x, x), (y, y)))
    correlations: Floats = xy / np.sqrt(xx * yy)
    return correlations
