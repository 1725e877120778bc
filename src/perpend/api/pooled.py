"""A regression pooled over the drawn tables of a filling."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from perpend import progress
from perpend.api.fill import Filling, fill
from perpend.api.fill.notes import on_outlying
from perpend.api.inputs import Data, Names, as_table, find_column
from perpend.api.labels import label_rows
from perpend.api.result import Result
from perpend.errors import InputError
from perpend.linear.distributions import t_critical, t_tail
from perpend.phrases import agreeing, counted, listed, named
from perpend.regression.formula.syntax import parse
from perpend.regression.formula.terms import expand
from perpend.regression.pooling import Pooled, pool
from perpend.summary import Figure, Summary, Table

if TYPE_CHECKING:
    from perpend.api.fit import Fit

_MUCH_MISSING = 0.5
# Matching on more columns than this beyond the model's is noted, where gaps matter this much.
_MANY_EXTRAS, _SOME_MISSING = 2, 0.1


@dataclass(frozen=True, repr=False, eq=False)
class PooledFit(Result):
    """The `fits` to a `filling`'s drawn tables, combined by Rubin's rules.

    `terms` has the columns of `Fit.terms`, and each term's `dof` and `missing_information`: the
    share of its variance that the gaps cause. `sigma` and `r_squared` are averages over the fits.
    """

    terms: pd.DataFrame
    covariance: pd.DataFrame
    sigma: float
    r_squared: float
    level: float
    fits: tuple["Fit", ...]
    filling: Filling
    notes: tuple[str, ...]

    @property
    def draws(self) -> int:
        """How many tables were fitted."""
        return len(self.fits)

    @property
    def n(self) -> int:
        """How many rows each fit used."""
        return self.fits[0].n

    @property
    def dropped(self) -> pd.Series:
        """Why each row was left out that is in none of the fits."""
        return self.fits[0].dropped

    def summary(self) -> Summary:
        """Return the verdict, notes, figures and tables that every output is made from."""
        rows = counted(self.n, "row")
        verdict = (
            f"Pooled over {self.draws} tables of {rows}, with gaps filled from the nearest rows. "
            "The standard errors include the doubt about those values."
        )
        if all(fit.terms.equals(self.fits[0].terms) for fit in self.fits):
            verdict = f"Filling changes nothing: the fit to {rows} is the same in every draw."
        figures = [
            Figure("sigma", "Residual deviation", self.sigma),
            Figure("r_squared", "R²", self.r_squared),
            Figure("draws", "Draws", self.draws, brief=False),
            Figure("level", "Confidence level", self.level, brief=False),
        ]
        specs = [("t", ".2f"), ("p", ".2g"), ("dof", ".1f"), ("missing_information", ".2f")]
        tables = [
            Table(
                "terms",
                f"Coefficients, with {100 * self.level:g}% intervals",
                lambda: self.terms,
                brief_rows=40,
                specs=specs,
            ),
            Table("covariance", "Covariance of the estimates", lambda: self.covariance),
        ]
        title = f"{self.fits[0].summary().title}, pooled"
        inputs = self.filling.summary().inputs
        return Summary("fit", title, verdict, self.notes, figures, tables, inputs)


def fill_for_formula(
    formula: str, data: Data, *, draws: int, seed: int, label: Hashable | None, ignore: Names
) -> Filling:
    """Draw filled tables for one model, filling and matching on its own columns.

    Each column that has no bearing on them would make donors less alike in those that do, and
    so pull the slopes towards zero.
    """
    frame = as_table(data, tolerant=True).frame
    keys, sides = _parsed(formula, frame)
    in_use = [keys[name] for side in sides for name in side.columns()]
    others = label_rows(frame, label=label, ignore=ignore, in_use=in_use).variables
    model = expand(sides, [str(name) for name in others])
    names = [keys[name] for name in model.response.columns() + model.predictors()]
    return fill(data, columns=names, match=names, draws=draws, seed=seed, label=label)


def _parsed(formula: str, frame: pd.DataFrame) -> tuple[dict[str, Hashable], Any]:
    """Return the columns by their names in a formula, and the formula's two sides."""
    keys: dict[str, Hashable] = {str(name): name for name in frame.columns}
    return keys, parse(formula, "~", keys, lambda name: str(find_column(name, frame.columns)))


def pool_fits(
    filling: Result, fit_one: Callable[[pd.DataFrame], "Fit"], *, level: float
) -> PooledFit:
    """Fit each drawn table of `filling` with `fit_one`, and pool the results."""
    if not isinstance(filling, Filling):
        raise InputError(f"A {type(filling).__name__} is not a table. Pass one of its tables.")
    if not filling.draws:
        raise InputError(
            "Standard errors from one filled table are too small. Fill with draws=20, so that the "
            "fit can pool over several; or, to fit the one table all the same, pass its .table."
        )
    trial = fit_one(next(filling.drawn_frames()))
    response = _columns_of(trial.response, filling.gaps)
    extras = int((filling.columns["weight"] > 0).sum()) - trial.predictors.shape[1] - len(response)
    # A filled response knows no more than the columns that it was matched on. Where those are the
    # model's own, or its donors are unlike its row, it only flattens the slopes.
    guessed = filling.filled[response].any(axis=1).to_numpy()
    useless = guessed.any() and (extras <= 0 or filling.outlying.index.isin(response).any())
    unused = response if useless else []
    fits: list[Fit] = []
    for frame in filling.drawn_frames():
        for name in unused:
            frame[name] = frame[name].mask(guessed)
        fits.append(fit_one(frame))
        progress.report("Fitting the drawn tables", len(fits), filling.draws)
    names = fits[0].terms.index
    if not all(fit.terms.index.equals(names) for fit in fits):
        raise InputError(
            "The drawn tables give different terms, so their fits cannot be pooled: a rare "
            "category is in the model for some of them only. Merge it with another."
        )
    estimates = np.array([fit.terms["estimate"] for fit in fits])
    covariances = [fit.covariance.reindex(index=names, columns=names) for fit in fits]
    pooled = pool(estimates, np.array(covariances), min(fit.dof for fit in fits))
    terms = _terms(pooled, names, level)
    return PooledFit(
        terms,
        pd.DataFrame(pooled.covariance, names, names),
        float(np.sqrt(np.mean([fit.sigma**2 for fit in fits]))),
        float(np.mean([fit.r_squared for fit in fits])),
        level,
        tuple(fits),
        filling,
        _notes(terms, fits, filling, extras, unused),
    )


def _columns_of(response: str, frame: pd.DataFrame) -> list[Hashable]:
    for name in frame.columns:
        if str(name) == response:  # A column by itself is given without its quotes.
            return [name]
    keys, sides = _parsed(f"{response} ~ 1", frame)
    return [keys[name] for name in sides[0].columns()]


def _terms(pooled: Pooled, names: pd.Index, level: float) -> pd.DataFrame:
    estimate, se = pooled.estimate, np.sqrt(np.diag(pooled.covariance))
    with np.errstate(invalid="ignore", divide="ignore"):  # An exact fit has no errors.
        t = estimate / se
    reach = se * [t_critical((1 - level) / 2, dof) for dof in pooled.dof]
    columns = {
        "estimate": estimate,
        "se": se,
        "t": t,
        "p": [2 * t_tail(abs(each), dof) for each, dof in zip(t, pooled.dof, strict=True)],
        "ci_lower": estimate - reach,
        "ci_upper": estimate + reach,
        "dof": pooled.dof,
        "missing_information": pooled.missing_information,
    }
    return pd.DataFrame(columns, names)


def _notes(
    terms: pd.DataFrame, fits: list["Fit"], filling: Filling, extras: int, unused: list[Hashable]
) -> tuple[str, ...]:
    """Return what holds for the pooled result: a note on one drawn table's rows does not."""
    notes = []
    if len(doubtful := terms.index[terms["missing_information"] > _MUCH_MISSING]):
        notes.append(
            f"More than half of the information on {named('term', doubtful)} is missing: "
            f"{agreeing(doubtful, 'it rests', 'they rest')} mainly on filled values."
        )
    if unused:
        notes.append(
            f"Filled values of {listed(unused)} are not fitted: a guessed response adds nothing "
            "to what the other rows say, and would flatten the slopes."
        )
    if extras > _MANY_EXTRAS and terms["missing_information"].max() > _SOME_MISSING:
        notes.append(
            f"Donors were matched on {extras} more columns than the model has. Unrelated ones pull "
            "the slopes towards zero: set match to the model's columns and those that predict them."
        )
    aliased = [set(fit.aliased) for fit in fits]
    if unsteady := sorted(set.union(*aliased) - set.intersection(*aliased)):
        notes.append(f"Some drawn tables cannot determine {named('term', unsteady)}.")
    common = [note for note in fits[0].notes if all(note in fit.notes for fit in fits)]
    notes += [note for note in common if "draws=" not in note]  # That advice has been taken.
    moot = set(on_outlying(filling.outlying[filling.outlying.index.isin(unused)]))
    return tuple(note for note in dict.fromkeys([*notes, *filling.notes]) if note not in moot)
