"""Invented tables for the map benchmarks."""

import numpy as np


def clusters(rows, seed=0, columns=30, count=10):
    """Round clusters whose centres span more dimensions than a map has."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(scale=3, size=(count, columns))
    table = rng.normal(size=(rows, columns))
    table += centres[rng.integers(count, size=rows)]
    return table


def swiss_roll(rows, seed=0):
    """A sheet rolled up in three dimensions."""
    rng = np.random.default_rng(seed)
    turn = 1.5 * np.pi * (1 + 2 * rng.random(rows))
    return np.column_stack([turn * np.cos(turn), 21 * rng.random(rows), turn * np.sin(turn)])


def skewed(rows, seed=0, columns=12):
    """Correlated log-normal columns, like incomes or concentrations."""
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(columns, columns)) / np.arange(1, columns + 1)[:, None]
    return np.exp(0.5 * rng.normal(size=(rows, columns)) @ mixing)


def rare_cluster(rows, seed=0, rare=12):
    """Clusters, and in the last `rare` rows a small one far from them all."""
    table = clusters(rows, seed, count=5)
    table[-rare:] = np.random.default_rng(seed + 1).normal(loc=15, size=(rare, table.shape[1]))
    return table
