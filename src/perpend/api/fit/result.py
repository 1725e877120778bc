"""The result of `fit`."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perpend.api.fit import questions
from perpend.api.fit.notes import write_notes
from perpend.api.fit.options import Options
from perpend.api.fit.questions import Answer, Hypothesis
from perpend.api.fit.report import summarise
from perpend.api.fit.source import HeldSource, Source, reasons
from perpend.api.inputs import Data, is_dask
from perpend.api.result import Result
from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.linear.moments import Block, shifted
from perpend.parallel import serial_blas
from perpend.regression import anova, influence
from perpend.regression.checks import Examination, Findings, Sums
from perpend.regression.geometry import Geometry
from perpend.regression.huber import Reweighting
from perpend.regression.model import Model
from perpend.regression.rows import ChangedDataError
from perpend.summary import Summary

_TERM_COLUMNS = pd.Index(["estimate", "se", "t", "p", "ci_lower", "ci_upper"])


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """A fitted linear model. Whatever needs the rows is computed on first use.

    `penalty` is ridge's λ and `lags` the reach of Newey-West errors; otherwise each is `None`.
    What is undefined is NaN, and the `notes` say why.
    """

    _source: Source
    _options: Options
    _model: Model
    penalty: float | None = None
    lags: int | None = None
    _reweighting: Reweighting | None = None
    _answers: tuple[Answer, ...] = ()

    @property
    def method(self) -> str:
        return self._options.method

    @property
    def errors(self) -> str:
        """The kind of standard errors, as `covariance` chose it."""
        return self._options.covariance

    @property
    def weighting(self) -> str | None:
        """How the weights were read, if there are any."""
        if not self._source.weighted:
            return None
        column = self._source.weight_column
        return "precisions (1/variance)" + ("" if column is None else f" from {column}")

    @property
    def level(self) -> float:
        """The confidence level of all intervals."""
        return self._options.level

    @property
    def response(self) -> str:
        """The left side of the formula."""
        return self._source.response

    @property
    def n(self) -> int:
        """The number of rows used."""
        return self._model.count

    @property
    def rank(self) -> int:
        """The number of independent columns, the intercept included."""
        return self._model.plain.rank

    @property
    def dof(self) -> float:
        """Residual degrees of freedom: n − rank, or for ridge n less the hat matrix's trace."""
        return self._model.dof

    @property
    def sigma(self) -> float:
        """σ̂, the residual deviation of a row of weight 1. For Huber, median|e|/0.6745."""
        return self._model.sigma

    @property
    def rss(self) -> float:
        """The weighted sum of squared residuals."""
        return self._model.residual_length * self._model.residual_length

    @property
    def r_squared(self) -> float:
        """1 − RSS/TSS. Without an intercept, TSS is taken about 0."""
        return self._model.r_squared

    @property
    def adj_r_squared(self) -> float:
        return self._model.adj_r_squared

    @property
    def f(self) -> float:
        """The F statistic for all terms together, under the covariance chosen."""
        return self._model.overall().f

    @property
    def f_p(self) -> float:
        """The p-value of `f`."""
        return float(self._model.overall().p)

    @property
    def loglik(self) -> float:
        """The normal log-likelihood of a least-squares fit."""
        return self._model.loglik if self.method == "ols" else math.nan

    @property
    def aic(self) -> float:
        """Akaike's criterion. As in R, σ counts as a parameter."""
        return 2 * (self.rank + 1) - 2 * self.loglik

    @property
    def bic(self) -> float:
        """Schwarz's criterion. As in R, σ counts as a parameter."""
        return math.log(self.n) * (self.rank + 1) - 2 * self.loglik

    @property
    def press(self) -> float:
        """The sum of squared errors when each row is predicted from the others."""
        return math.nan if self.method == "huber" else self._findings.press

    @cached_property
    @serial_blas()
    def digits(self) -> float:
        """A low estimate of how many digits of every coefficient survive rounding."""
        huber = self._reweighting
        return self._model.factor.digits() if huber is None else huber.digits

    @property
    def aliased(self) -> list[str]:
        """The columns that depend on earlier ones, and so have no coefficient."""
        return [self._source.names[j] for j in self._model.factor.aliased]

    @cached_property
    def dropped(self) -> pd.Series:
        """Why each row that was left out was, by its label."""
        return reasons(self._held.left_out, self._held.all_labels)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data and what deserves a look, the most important first."""
        try:
            findings = self._findings
        except ChangedDataError:
            findings = None
        asked = (note for answer in self._answers for note in answer.notes)
        return (*asked, *write_notes(self, findings))

    @cached_property
    def terms(self) -> pd.DataFrame:
        """Each coefficient with its standard error, test and interval."""
        table = self._model.terms(self.level).T
        return pd.DataFrame(table, self._names, _TERM_COLUMNS.view(), copy=False)

    @cached_property
    @serial_blas()
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients."""
        return pd.DataFrame(self._model.covariance(), self._names, self._names.rename(None))

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each row's fitted value, residual, leverage and influence."""
        table = self._measures.copy(deep=False)
        if self._reweighting is not None:
            table["robust_weight"] = self._reweighting.weights
        return table

    @cached_property
    def dfbetas(self) -> pd.DataFrame:
        """How far deleting each row moves each coefficient, in its standard errors."""
        mapping, shift = influence.dfbetas_map(self._model), self._model.factor.shift
        leverage, studentized = (self._measures[c].to_numpy() for c in ("leverage", "studentized"))
        whole = np.empty((len(mapping), self.n))

        def fill(block: Block) -> None:
            z, at = shifted(block, shift), block.span
            influence.dfbetas(z, mapping, studentized[at], leverage[at], whole[:, at])

        self._held.rows.visit(fill)
        return pd.DataFrame(whole.T, self._held.labels, self._names.rename(None), copy=False)

    @cached_property
    def flagged(self) -> pd.DataFrame:
        """The rows that the notes single out, and for what."""
        kinds = self._findings.flags()
        positions = np.unique(np.concatenate(list(kinds.values())))
        marks = {kind: np.isin(positions, rows) for kind, rows in kinds.items()}
        return pd.DataFrame(marks, index=self._held.labels[positions])

    @cached_property
    def anova(self) -> pd.DataFrame:
        """Least squares' classical analysis of variance: each term after those before it."""
        table = anova.sequential(self._model.plain, self._source.terms)
        if self.method != "ols":
            table[:, 1:] = np.nan
        return self._by_term(table, ["df", "sum_sq", "mean_sq", "f", "p"], "Residuals")

    @cached_property
    @serial_blas()
    def term_tests(self) -> pd.DataFrame:
        """Each term's F test, adjusted for all others but the interactions that contain it."""
        table = anova.adjusted(self._model, self._source.terms)
        if self.method != "ols":
            table[:, 1] = np.nan
        return self._by_term(table, ["df", "sum_sq", "f", "p"])

    @cached_property
    @serial_blas()
    def vif(self) -> pd.DataFrame:
        """How much the other terms inflate each term's variance; generalised for categories."""
        terms = self._source.terms
        table = [anova.inflation(self._model.plain, terms), [len(term.columns) for term in terms]]
        return self._by_term(np.array(table).T, ["vif", "df"])

    @cached_property
    def predictors(self) -> pd.DataFrame:
        """The columns that the right side uses, as they were given, in the rows used."""
        self._held.rows.visit()
        return self._held.predictor_table()

    @property
    def weights(self) -> pd.Series | None:
        """The precision of each row used, if any were given."""
        weights = self._held.rows.weights
        return None if weights is None else pd.Series(weights, self._held.labels, name="weight")

    @cached_property
    def geometry(self) -> Geometry:
        """The fit as a projection: P, I − P, Pythagoras, the four subspaces and the bowl."""
        if self.method != "ols":
            raise InputError(f"A {self.method} fit is not a projection. Set method to ols.")
        return Geometry(self._held.rows, self._model.plain)

    def predict(self, new: Data, *, weights: ArrayLike | None = None) -> Data:
        """Return the fitted value of each new row, with intervals for it and for one observation.

        Columns are matched by name. A new row's weight is that in `weights`, or in the column
        that the fit's came from, or else 1. Notes, as on rows outside the data, are issued as
        warnings and kept in `attrs["notes"]`. Dask input gives a lazy Dask frame, without notes.
        """
        if is_dask(new):
            from perpend.api.fit.lazy import predicted

            return predicted(self, new, weights)
        return _delivered(questions.predict(self, new, weights))

    def invert(self, y: ArrayLike, *, weights: ArrayLike = 1.0) -> pd.DataFrame:
        """Return the x, with its interval, at which a one-predictor curve meets each reading `y`.

        `y` is on the scale of the formula's left side. The mean of m readings has weight m.
        """
        return _delivered(questions.invert(self, y, weights))

    def test(self, *hypotheses: Hypothesis) -> pd.DataFrame:
        """Test linear hypotheses on the coefficients, each alone and, if several, all together.

        Each is an equation such as "a = b" or "2*a - b = 1", a mapping from names to multipliers,
        or one multiplier for each coefficient. Without "=", the sum is compared with 0.
        """
        return questions.test(self, hypotheses).table

    def compare(self, other: "Fit") -> pd.DataFrame:
        """Compare two least-squares fits of the same rows, with an F test if they are nested."""
        return _delivered(questions.compare(self, other))

    def asking(
        self,
        *,
        predict: Data = None,
        invert: ArrayLike | None = None,
        test: Sequence[Hypothesis] = (),
        compare: "Fit | None" = None,
    ) -> "Fit":
        """Return this fit with the answers of those methods among its tables and notes."""
        answers = [
            *([] if predict is None else [questions.predict(self, predict, None)]),
            *([] if invert is None else [questions.invert(self, invert, 1.0)]),
            *([questions.test(self, test)] if test else []),
            *([] if compare is None else [questions.compare(self, compare)]),
        ]
        return replace(self, _answers=(*self._answers, *answers))

    def in_memory(self, need: str = "This") -> "Fit":
        """Return this fit with all its rows at hand, or refuse the `need` for them by name."""
        return self

    def summary(self) -> Summary:
        return summarise(self)

    @property
    def _names(self) -> pd.Index:
        return _term_index(self._source.names[0 if self._source.intercept else 1 :]).view()

    @cached_property
    def _measures(self) -> pd.DataFrame:
        """The table behind `rows`. While this is held, pandas copies that before any edit."""
        work = partial(influence.measures, model=self._model, deletion=self.method == "ols")
        lines = self._held.rows.gather(work, len(influence.MEASURES))
        return pd.DataFrame(lines.T, self._held.labels, list(influence.MEASURES), copy=False)

    @property
    def _held(self) -> HeldSource:
        source = self.in_memory("This")._source
        assert isinstance(source, HeldSource)
        return source

    @property
    def _examination(self) -> Examination:
        ols, products = self.method == "ols", self._source.has_products
        return Examination.of(self._model, least_squares=ols, products=products)

    @cached_property
    @serial_blas()
    def _findings(self) -> Findings:
        examination = self._examination
        return examination.finish(self._held.rows.fold(examination.summarise, Sums.merge))

    def _standing_out(self) -> Mapping[str, Collection[object]]:
        """Return the labels of the rows that stand out in each way, the worst first."""
        labels = self._held.labels
        return {kind: labels[positions] for kind, positions in self._findings.flags().items()}

    @cached_property
    def _extent(self) -> questions.Extent:
        held = self._held
        return questions.Extent.of(held.rows, held.predictors(), self._model.factor)

    def _by_term(self, table: Floats, columns: list[str], *extra: str) -> pd.DataFrame:
        names = pd.Index([*(term.name for term in self._source.terms), *extra], name="term")
        return pd.DataFrame(table, names, columns).astype({"df": int})


@lru_cache(maxsize=16)
def _term_index(names: tuple[str, ...]) -> pd.Index:
    """Building an index of text takes longer than a small fit, and loops refit the same terms."""
    return pd.Index(names, name="term")


def _delivered(answer: Answer) -> pd.DataFrame:
    for note in answer.notes:
        warnings.warn(note, stacklevel=3)
    answer.table.attrs["notes"] = answer.notes
    return answer.table
