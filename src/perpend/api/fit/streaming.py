"""Fitting a table that is read in blocks: files, or the partitions of a Dask frame."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import cast

import numpy as np
import pandas as pd

from perpend.api.fit.estimate import check_rank, ridge_model
from perpend.api.fit.options import Options
from perpend.api.fit.pieces import Piece, Pieces, Reader, StreamedRows
from perpend.api.fit.result import Fit
from perpend.api.fit.source import check_clusters, is_name
from perpend.api.fit.streamed import StreamedFit, StreamedSource
from perpend.api.fit.survey import categories, refuse_learning, settle_kinds, witnesses
from perpend.api.fit.tables import Roles, baselines, read_formula, time_notes
from perpend.api.inputs import Data, find_columns, is_dask, read_numbered
from perpend.blocks.base import Blocks, CannotStreamError, Chunk
from perpend.blocks.files import FileSet
from perpend.errors import InputError
from perpend.formats.layout import UNNAMED
from perpend.parallel import serial_blas
from perpend.regression import sandwich
from perpend.regression.formula.design import Design, settle
from perpend.regression.formula.terms import Formula
from perpend.regression.formula.values import level_name
from perpend.regression.model import Model, least_squares
from perpend.regression.solve import solve


def fit_large(
    model: str | Data,
    data: Data,
    intercept: bool,
    roles: Roles,
    options: Options,
    fit_held: Callable[[str, Data, bool, Roles, Options], Fit],
) -> Fit:
    """Fit Dask's data or files. One file that fits in memory goes to `fit_held` where it must."""
    positional, files, whole = not isinstance(model, str), None, None
    if is_dask(model) or is_dask(data):
        from perpend.api.fit.lazy import from_dask

        model, data, roles = from_dask(model, data, roles)
    elif not isinstance(data, Blocks):
        files = data if isinstance(data, FileSet) else FileSet.find(data)
        if files.fits:
            whole = _Whole(partial(fit_held, model), files, intercept, roles, options)
    try:
        _refuse_options(options, roles)
        blocks = data if files is None else files.open()
        return _fit_blocks(model, blocks, intercept, roles, options, positional, whole)
    except CannotStreamError:
        if whole is None:
            raise
    return whole()


@dataclass(frozen=True)
class _Whole:
    """Fits one file in memory, when first called."""

    fit_held: Callable[[Data, bool, Roles, Options], Fit]
    files: FileSet
    intercept: bool
    roles: Roles
    options: Options

    def __call__(self) -> Fit:
        return self._fit

    @cached_property
    @serial_blas()
    def _fit(self) -> Fit:
        table = read_numbered(self.files.paths[0], self.files.options, self.files.first)
        return self.fit_held(table, self.intercept, self.roles, self.options)


def _refuse_options(options: Options, roles: Roles) -> None:
    """Refuse, by name, what cannot be done a block at a time."""
    blocks = "so it cannot be used on data that is read in blocks"
    if options.method == "huber":
        raise CannotStreamError(
            f"Method huber needs the median of all residuals, {blocks}. "
            "Set method to ols and look at the most influential rows, or fit a table in memory."
        )
    if options.covariance == "newey-west":
        raise CannotStreamError(
            f"Covariance newey-west needs the rows in one run, {blocks}. "
            "Set cluster to a column of long periods, or fit a table in memory."
        )
    if roles.exclude is not None:
        raise CannotStreamError(
            f"exclude needs all the rows' labels, {blocks}. Give those rows a weight of 0."
        )
    for option, given in (("weights", roles.weights), ("cluster", roles.cluster)):
        if given is not None and not is_name(given):
            raise CannotStreamError(
                f"For files that are read in blocks, {option} must name one of their columns."
            )


def _fit_blocks(
    text: str,
    blocks: Blocks,
    intercept: bool,
    roles: Roles,
    options: Options,
    positional: bool,
    whole: Callable[[], Fit] | None,
) -> StreamedFit:
    """Fit in one pass if the columns are numbers and well conditioned. Categories take one more."""
    head, complete = blocks.head()
    if UNNAMED in head and len(blocks.paths) > 1:  # Each file's own index is no variable.
        roles = replace(roles, ignore=[*find_columns(roles.ignore, head.columns), UNNAMED])
    formula, labelled, (weights, cluster) = read_formula(text, head, intercept, roles)
    refuse_learning(formula)
    every, predictors = {str(name): name for name in head.columns}, formula.predictors()
    keys = {name: every[name] for name in formula.response.columns() + predictors}
    kinds = settle_kinds(blocks, keys, head)
    reader = Reader(keys, kinds, weights, cluster, labelled.label, sort=not blocks.keeps_order)
    pieces = Pieces(blocks, reader)

    first, categorical = _first_piece(pieces, formula, head)
    shown = witnesses(pieces, formula) if categorical or not len(first.labels) else first
    if categorical and blocks.paths:  # That pass has settled which words are gaps, or one level.
        first, _ = _first_piece(pieces, formula, blocks.head()[0])
    labels = cast(Sequence[object], shown.labels)
    design = settle(formula, shown.columns, labels, baselines(roles, head))
    examples = (first if len(first.labels) else shown).rows(design)
    rows = StreamedRows(pieces, design, examples, len(first.labels) if complete else sys.maxsize)
    model, penalty = _estimate(rows, formula.intercept, options)

    assert pieces.ledger is not None
    times = time_notes({name: head[key] for name, key in keys.items()}, kinds)
    source = StreamedSource(
        intercept=formula.intercept,
        positional=positional,
        weighted=weights is not None,
        weight_column=weights,
        notes=tuple(dict.fromkeys([*blocks.notes, *pieces.ledger.notes, *labelled.notes, *times])),
        paths=blocks.paths,
        design=design,
        text=text.strip(),
        read_as={name: kinds[name] for name in predictors},
        pieces=pieces,
        ledger=pieces.ledger,
        whole=whole,
    )
    return StreamedFit(source, options, model, penalty)


def _first_piece(pieces: Pieces, formula: Formula, head: pd.DataFrame) -> tuple[Piece, bool]:
    """Return the first rows, and whether the model has categories."""

    def look(piece: Piece) -> tuple[Piece, bool]:
        return piece, bool(categories(formula, piece))

    try:
        return pieces.reader.visit(look, Chunk.of(head[pieces.reader.wanted]))
    except InputError:
        if pieces.blocks.paths:  # Only a pass over the files can name the file and the line.
            pieces.fold(lambda piece: look(piece)[1], min)
        raise


def _estimate(rows: StreamedRows, intercept: bool, options: Options) -> tuple[Model, float | None]:
    plain = solve(rows, intercept=intercept, solver=options.solver)
    assert rows.pieces.ledger is not None
    check_rank(plain, rows.pieces.ledger.weights, replace(rows, weighted=False))
    if options.method == "ridge":
        return ridge_model(rows, plain, options)
    model = least_squares(plain)
    if options.covariance == "classical" or not model.sigma > 0:
        return model, None
    if options.covariance != "cluster":
        return sandwich.heteroskedastic(rows, model, options.covariance), None
    sums = rows.pieces.fold(partial(_Clusters.of, rows.design, model), _Clusters.merge).summed()
    check_clusters(len(sums))
    return sandwich.from_cluster_sums(model, sums.to_numpy()), None


@dataclass(frozen=True)
class _Clusters:
    """Sums of scores, by cluster. They are added up when later `parts` outgrow the first."""

    parts: tuple[pd.DataFrame, ...]

    @classmethod
    def of(cls, design: Design, model: Model, piece: Piece) -> "_Clusters":
        assert piece.all_clusters is not None
        cells = piece.all_clusters.iloc[piece.positions(np.arange(len(piece.labels)))]
        clusters, names = pd.factorize(cells)
        parts = (sandwich.cluster_scores(b, model, clusters) for b in piece.rows(design).blocks())
        sums = sandwich.cluster_sums(parts, len(names), model)
        return cls((pd.DataFrame(sums, [level_name(name) for name in names.tolist()]),))

    def merge(self, other: "_Clusters") -> "_Clusters":
        both = _Clusters(self.parts + other.parts)
        outgrown = sum(map(len, both.parts)) > 2 * len(both.parts[0])
        return _Clusters((both.summed(),)) if outgrown else both

    def summed(self) -> pd.DataFrame:
        return pd.concat(self.parts).groupby(level=0, sort=False).sum()
