"""Invented tables, and the rules of filling stated by brute force."""

import numpy as np
import pandas as pd


def correlated(rng, n, p, correlation=0.7):
    common = np.sqrt(correlation) * rng.normal(size=(n, 1))
    return common + np.sqrt(1 - correlation) * rng.normal(size=(n, p))


def with_gaps(rng, table, share):
    hidden = rng.random(table.shape) < share
    return (
        table.mask(hidden) if isinstance(table, pd.DataFrame) else np.where(hidden, np.nan, table)
    )


def mixed_table(rng, n, kinds):
    """Return a table with a column of each kind named. All but "real" are rich in exact ties."""
    start = pd.Timestamp("2024-03-01 12:00:00.000000001")
    makers = {
        "real": lambda: rng.normal(size=n),
        "tenths": lambda: 100 + rng.integers(5, size=n) / 10,
        "whole": lambda: pd.array(rng.integers(7, size=n), "Int64"),
        "word": lambda: pd.Categorical(rng.choice(list("abcd"), n)),
        "rank": lambda: pd.Categorical(rng.choice(list("lmh"), n), list("lmh"), ordered=True),
        "truth": lambda: pd.array(rng.random(n) < 0.5, "boolean"),
        "time": lambda: start + pd.to_timedelta(rng.integers(9, size=n), "ms"),
    }
    return pd.DataFrame({f"{kind}{j}": makers[kind]() for j, kind in enumerate(kinds)})


def squared_differences(column):
    """Return (n, n), NaN where either cell is a gap."""
    gap = column.isna().to_numpy()
    if column.dtype == "boolean" or (column.dtype == "category" and not column.cat.ordered):
        codes = pd.factorize(column)[0]
        return np.where(gap[:, None] | gap, np.nan, codes[:, None] != codes)
    if column.dtype == "category":
        column = column.cat.codes.mask(gap)
    elif column.dtype.kind == "M":
        column = (column - column.min()).dt.total_seconds()
    x = column.to_numpy(float, na_value=np.nan)
    return (x[:, None] - x) ** 2 / (np.nanvar(x, ddof=1) if column.nunique() > 1 else 1)


def brute_force(table, rule, weights=None, groups=None, columns=None):
    """Return {(row, column): (rule, distance to every row, inf where it may not donate)}."""
    table = table.dropna(axis=1, how="all")
    w = np.array([(weights or {}).get(name, 1.0) for name in table])
    fillable = np.array([columns is None or name in columns for name in table])
    has = table.notna().to_numpy()
    squares = np.stack([squared_differences(table[name]) for name in table], axis=2)
    answers = {}
    for i in np.flatnonzero((~has & fillable).any(axis=1)):
        mine, gaps = has[i] & (w > 0), np.flatnonzero(~has[i] & fillable)
        if not mine.any() and groups is None:
            continue
        allowed = np.ones(len(table), bool) if groups is None else groups == groups[i]
        shared, wanted = (has & mine) @ w, mine @ w
        pools = {
            "row": allowed & has.all(axis=1),
            "cell": allowed & has[:, mine].all(axis=1),
            "shared": allowed & (2 * shared >= wanted),
        }
        large = [
            r
            for r, p in pools.items()
            if (p @ has[:, gaps].astype(int)).min() ** 2 >= allowed.sum()
        ]
        used = [*large, "shared"][0] if rule == "auto" else rule
        distance = np.sqrt(np.nansum(squares[i] * w, axis=1) * wanted / np.maximum(shared, 1e-300))
        for j in gaps:
            if (pool := pools[used] & has[:, j]).any():
                answers[i, table.columns[j]] = used, np.where(pool, distance, np.inf)
    return answers


def assert_obeys(filling, answers, neighbours=1):
    donors = filling.donors
    assert set(zip(donors["row"], donors["column"], strict=True)) == set(answers)
    for row, column, donor, distance, rule in donors.itertuples(index=False):
        expected_rule, distances = answers[row, column]
        assert rule == expected_rule
        assert abs(distance - distances[donor]) <= 1e-9
        assert distance <= np.sort(distances[np.isfinite(distances)])[:neighbours][-1] + 1e-9
