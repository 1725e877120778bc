"""Invented tables for the map benchmarks."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree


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


def ratings(rows, seed=0, columns=6):
    """Answers from 1 to 5 that follow two hidden traits. Most distances are tied."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns))
    return (3 + traits + rng.normal(size=traits.shape)).round().clip(1, 5)


def categories(rows, seed=0):
    """A frame of twenty categorical columns, with 2 to 21 levels."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame({f"c{k}": pd.Categorical(rng.integers(k, size=rows)) for k in range(2, 22)})


def gappy(rows, seed=0):
    """A frame of clusters with a fifth of the cells empty."""
    frame = pd.DataFrame(clusters(rows, seed))
    return frame.mask(np.random.default_rng(seed + 1).random(frame.shape) < 0.2)


def counts(rows, seed=0, species=100):
    """Counts of species that each favour one stretch of a gradient."""
    rng = np.random.default_rng(seed)
    sites, optima = rng.uniform(0, 10, (rows, 1)), rng.uniform(-1, 11, species)
    return rng.poisson(10 * np.exp(-((sites - optima) ** 2) / 4)).astype(float)


def measured_pairs(count, shape, noise=0.02, seed=0):
    """Points in a plane, and their distances to 20 "random" or "nearest" others.

    A "chain" has the nearest too, along a strip that is only a few points wide.
    """
    rng = np.random.default_rng(seed)
    plane = rng.random((count, 2)) * [count / 30 if shape == "chain" else 1, 1]
    first, second = np.repeat(np.arange(count), 20), rng.integers(count, size=20 * count)
    if shape != "random":
        second = KDTree(plane).query(plane, 21)[1][:, 1:].ravel()
    delta = np.linalg.norm(plane[first] - plane[second], axis=1)
    delta *= np.exp(noise * rng.normal(size=len(delta)))
    return plane, pd.DataFrame({"from": first, "to": second, "dissimilarity": delta})
