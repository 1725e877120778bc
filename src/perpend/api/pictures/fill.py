"""The pictures of a filling."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from perpend.api.fill import Filling
from perpend.api.pictures.common import guide
from perpend.arrays import Bools, Floats
from perpend.output.pictures.style import short
from perpend.picture import (
    Areas,
    Axis,
    Cells,
    Lines,
    Mark,
    Panel,
    Picture,
    Points,
    Tone,
    as_numbers,
    boxes,
    curve,
    has_numbers,
    labelled,
    places,
    segments,
)

_MOST_COLUMNS = 40
_MOST_BANDS = 360
_MOST_DISTRIBUTIONS = 6
# Fewer filled values than this have no shape, and are drawn one by one.
_LEAST_BINNED = 10
_MOST_CATEGORIES = 8
_ROW_HEIGHT = 28
_FILLED: Tone = 1
# For each panel of the check: its title, the column of the table, and the best possible value.
_CHECKS = (
    ("Error (less is better)", "error", 0.0),
    ("Spread, filled ÷ true (1 is best)", "spread", 1.0),
    ("Shift in correlations (0 is best)", "correlation_shift", 0.0),
)


def pictures(result: Filling) -> Mapping[str, Callable[[], Picture]]:
    """Return the pattern of gaps and, if any were filled, the two comparisons."""
    drawn = {"gaps": partial(_gaps, result)}
    if result.columns["filled"].any():
        drawn |= {
            "distributions": partial(_distributions, result),
            "check": partial(_check, result),
        }
    return drawn


def flagged(result: Filling) -> dict[str, Bools]:
    """Return the rows that still have a gap."""
    return {"table": _unfilled(result).any(axis=1).to_numpy()}


def _unfilled(result: Filling) -> pd.DataFrame:
    """Return the gaps that remain, except in columns such as comments, which are never filled."""
    lost = result.unfilled
    names = list(lost["column"][~lost["reason"].isin(["identifier", "free text"])].unique())
    return result.gaps[names] & ~result.filled[names]


def _leading(counts: pd.Series, most: int) -> pd.Series:
    """Return the `most` largest counts, in the table's order."""
    return counts[counts.rank(method="first", ascending=False) <= most]


def _gaps(result: Filling) -> Picture:
    every = result.gaps.sum()
    counts = _leading(every[every > 0] if every.any() else every, _MOST_COLUMNS)
    gaps, labels = result.gaps[counts.index], result.gaps.index
    edges = np.linspace(0, len(gaps), min(len(gaps), _MOST_BANDS) + 1).astype(np.intp)
    found = np.array(
        [np.add.reduceat(cells.to_numpy(), edges[:-1], dtype=int) for _, cells in gaps.items()]
    )
    bands = [_band(labels, *ends) for ends in pairwise(edges)]
    texts = [
        [f"{name}, {band}: {count:,} missing" for band, count in zip(bands, row, strict=True)]
        for name, row in zip(gaps, found, strict=True)
    ]
    shares = found / np.diff(edges)
    strengths = np.where(found, 0.2 + 0.8 * np.sqrt(shares), 0)  # One gap in a band must show.
    cells = Cells(strengths, edges=np.add(edges, 0.5), texts=texts, name="gap")
    rows, which = np.nonzero(_unfilled(result).reindex(columns=gaps.columns, fill_value=False))
    about = labelled(labels[rows])
    left = Points(
        places(rows + 1, which), about=about, tone="flag", shape="cross", name="not filled"
    )

    caption = "Where the table had gaps, with each column's number of them in brackets."
    if len(bands) < len(gaps):
        caption += f" Rows are taken in {len(bands)} bands, darker where more is missing."
    if len(counts) < len(every):
        others = "have fewer" if every.drop(counts.index).any() else "have none"
        caption += f" Columns that are not shown {others}."
    names = [f"{short(name, 18)} ({count:,})" for name, count in counts.items()]
    axes = [
        Axis("position in the table", limits=(0.5, len(gaps) + 0.5), whole=True),
        Axis(names=names, reverse=True),
    ]
    height = 70 + _ROW_HEIGHT * len(names)
    return Picture(
        "Pattern of gaps", caption, [Panel(axes, [cells, left])], wide=True, height=height
    )


def _band(labels: pd.Index, start: int, stop: int) -> str:
    return (
        f"row {labels[start]}"
        if stop == start + 1
        else f"rows {labels[start]} to {labels[stop - 1]}"
    )


def _distributions(result: Filling) -> Picture:
    every = result.columns["filled"].loc[lambda counts: counts > 0]
    panels = []
    for name, count in every.nlargest(_MOST_DISTRIBUTIONS).items():
        column = result.frame[name].set_axis(result.gaps.index)
        observed, filled = (
            column[~result.gaps[name].to_numpy()],
            column[result.filled[name].to_numpy()],
        )
        compare = _histograms if has_numbers(column) else _shares
        panels.append(compare(f"{name}: {count:,} filled", observed, filled))
    caption = (
        "Every filled value was observed in a similar row. The two shapes should agree, unless few "
        "cells were filled or the rows with gaps differ from the others."
    )
    if len(panels) < len(every):
        caption += f" These are the {len(panels)} of {len(every):,} columns with most filled cells."
    return Picture("Observed and filled values", caption, panels, wide=True, height=220)


def _histograms(title: str, observed: pd.Series, filled: pd.Series) -> Panel:
    known, new = as_numbers(observed), as_numbers(filled)
    known = known[np.isfinite(known)]
    edges = _bins(known, int(np.clip(2 * np.sqrt(len(new)), 10, 30)))
    tops = [100 * np.histogram(each, edges)[0] / len(each) for each in (known, new)]
    outlines = [curve(np.repeat(edges, 2), np.r_[0, np.repeat(top, 2), 0]) for top in tops]
    marks = _paired(outlines)
    if len(new) < _LEAST_BINNED:
        tops.pop()
        about = filled.to_frame()
        marks[1] = Points(
            places(new, 0.06 * tops[0].max()), about=about, tone=_FILLED, name="one filled value"
        )
    axes = [
        Axis("year" if observed.dtype.kind == "M" else ""),
        Axis("% of values", limits=(0, 1.07 * np.max(tops))),
    ]
    return Panel(axes, marks, title=title)


def _bins(values: Floats, count: int) -> Floats:
    """Return the edges of about `count` bins. Whole numbers share them out evenly."""
    if (values % 1).any():
        return np.histogram_bin_edges(values, count)
    width = np.ceil((np.ptp(values) + 1) / count)
    return np.asarray(values.min() - 0.5 + width * np.arange(np.ptp(values) // width + 2))


def _shares(title: str, observed: pd.Series, filled: pd.Series) -> Panel:
    every = 100 * observed.value_counts(normalize=True, sort=False)
    known = _leading(every, _MOST_CATEGORIES)
    new = 100 * filled.value_counts(normalize=True).reindex(known.index, fill_value=0)
    rows = np.arange(len(known))
    marks = _paired([boxes(0, known, rows - 0.36, rows), boxes(0, new, rows, rows + 0.36)])
    part = f" ({len(known)} of {len(every):,} kinds)" if len(known) < len(every) else ""
    across = Axis(f"% of values{part}", limits=(0, 1.07 * max(known.max(), new.max())))
    return Panel([across, Axis(names=list(known.index), reverse=True)], marks, title=title)


def _paired(bars: list[Floats]) -> list[Mark]:
    return [
        Areas(bars[0], name="observed", opacity=0.35),
        Areas(bars[1], name="filled", tone=_FILLED, opacity=0.14, outlined=True),
    ]


def _check(result: Filling) -> Picture:
    whole = result.run_check() if result.check is None else result.check
    check = whole.head(_MOST_COLUMNS)
    rows, about = np.arange(len(check)), labelled(check.index.rename(None))
    panels = []
    for title, key, best in _CHECKS:
        local, mean = places(check[key], rows), places(check[f"mean_{key}"], rows)
        marks = [
            guide((best, best), (-1, len(check))),
            Lines(segments(local, mean), tone="guide", width=1),
            Points(
                mean,
                about=about.assign(mean=mean[:, 0]),
                name="mean filling",
                tone="ink",
                shape="square",
            ),
            Points(
                local, about=about.assign(local=local[:, 0]), name="local filling", tone=_FILLED
            ),
        ]
        panels.append(
            Panel([Axis(), Axis(names=list(check.index), reverse=True)], marks, title=title)
        )
    caption = (
        "Known cells were hidden and filled again, locally and with the mean. The error is in "
        "standard deviations, or is the share wrong for categories. A mean can be near in error "
        "and still shrink the spread and the correlations."
    )
    if len(check) < len(whole):
        caption += f" These are the first {len(check)} of {len(whole):,} columns."
    height = 60 + _ROW_HEIGHT * len(check)
    return Picture("Check against mean filling", caption, panels, wide=True, height=height)
