"""The verbs as scikit-learn estimators. Each keeps the verb's whole result in `result_`."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

import perpend
from perpend.api.inputs import Data, as_table
from perpend.arrays import Floats
from perpend.errors import import_extra

if not TYPE_CHECKING:
    import_extra("sklearn", extra="sklearn")

from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

__all__ = ["MDS", "LeastSquares", "LocalImputer", "Sammon"]


class LeastSquares(RegressorMixin, BaseEstimator):
    """Linear regression by `perpend.fit`, whose options these are.

    `sample_weight` holds precisions. Where columns are dependent, `coef_` is the shortest
    solution, so that any row gets a prediction; `result_.terms` lists the aliased ones as NaN.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        method: str = "ols",
        penalty: float | None = None,
        covariance: str | None = None,
        solver: str = "auto",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.method = method
        self.penalty = penalty
        self.covariance = covariance
        self.solver = solver

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit `y` on the columns of `X`."""
        values, y = validate_data(self, X, y, y_numeric=True)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, values)
        options = self.get_params()
        intercept = options.pop("fit_intercept")
        if hasattr(self, "feature_names_in_"):
            labels = X.index if isinstance(X, pd.DataFrame) else None
            values = pd.DataFrame(values, labels, self.feature_names_in_, dtype=float, copy=False)
            options["label"] = False
        fitted = perpend.fit(values, y, weights=sample_weight, intercept=intercept, **options)
        estimates = fitted.terms["estimate"].fillna(0.0).to_numpy(copy=True)
        if fitted.aliased and self.method == "ols":
            # Only the slopes are shortened, so that the answer does not depend on y's origin.
            null = fitted.geometry.null_space
            estimates -= null @ np.linalg.lstsq(null[intercept:], estimates[intercept:])[0]
        self.result_ = fitted
        self.intercept_ = float(estimates[0]) if intercept else 0.0
        self.coef_ = estimates[intercept:]
        return self

    def predict(self, X: Data) -> Floats:
        """Return the fitted value of each row. `result_.predict` adds intervals."""
        check_is_fitted(self)
        predicted: Floats = validate_data(self, X, reset=False) @ self.coef_ + self.intercept_
        return predicted


class _OnTables(TransformerMixin, BaseEstimator):
    """A transformer that takes gaps and, in a data frame, categories and dates."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Data, *, reset: bool, least_rows: int = 1) -> Data:
        """Return a frame with named columns as it is, and anything else as an array of numbers."""
        named = hasattr(X, "columns") and (reset or hasattr(self, "feature_names_in_"))
        if named and all(isinstance(name, str) for name in as_table(X).frame.columns):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(
            self, X, reset=reset, ensure_all_finite=finite, ensure_min_samples=least_rows
        )

    def _options(self) -> dict[str, Any]:
        """Return the parameters under the verb's names."""
        options: dict[str, Any] = self.get_params()
        seed = options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return options | {"seed": int(seed)}


class Sammon(ClassNamePrefixFeaturesOutMixin, _OnTables):
    """Sammon's map by `perpend.embed`, whose options these are. Columns are not scaled.

    With `metric="precomputed"`, `fit` takes a square matrix of dissimilarities, and `transform`
    those from each new object to the fitted ones.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str = "euclidean",
        scale: str = "none",
        exact: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.scale = scale
        self.exact = exact
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def fit(self, X: Data, y: object = None) -> Self:
        """Map the rows of `X`."""
        checked, options = self._checked(X, reset=True, least_rows=2), self._options()
        dims = options.pop("n_components")
        if self.metric == "precomputed":
            del options["metric"]
            self.result_ = perpend.embed(dissimilarities=checked, dims=dims, **options)
        else:
            self.result_ = perpend.embed(checked, dims=dims, label=False, **options)
        self.embedding_, self.stress_ = self.result_.coordinates, self.result_.stress
        self._n_features_out = dims
        return self

    def fit_transform(self, X: Data, y: object = None) -> Floats:
        """Map the rows of `X`, and return their coordinates."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Data) -> Floats:
        """Place new rows on the map, which does not move."""
        check_is_fitted(self)
        placed: Floats = self.result_.place(self._checked(X, reset=False))
        return placed


class MDS(Sammon):
    """Like `Sammon`, with a choice of `method`: "metric", "classical" or "nonmetric"."""

    def __init__(
        self,
        n_components: int = 2,
        *,
        method: str = "metric",
        metric: str = "euclidean",
        scale: str = "none",
        exact: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            n_components, metric=metric, scale=scale, exact=exact, random_state=random_state
        )
        self.method = method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.method != "classical"  # That needs every pair.
        return tags


class LocalImputer(OneToOneFeatureMixin, _OnTables):
    """Gaps filled from the nearest fitted row by `perpend.fill`, whose options these are.

    Numbers come back as an array, and a frame with other columns as a pandas frame. A gap that
    no row can fill stays a gap.
    """

    def __init__(self, *, rule: str = "auto", neighbours: int = 1, random_state: Any = 0) -> None:
        self.rule = rule
        self.neighbours = neighbours
        self.random_state = random_state

    def fit(self, X: Data, y: object = None) -> Self:
        """Keep the rows of `X` as donors."""
        self.result_ = perpend.fill(self._checked(X, reset=True), label=False, **self._options())
        return self

    def fit_transform(self, X: Data, y: object = None) -> Data:
        """Keep the rows of `X` as donors, and return them filled from each other."""
        return _plain(self.fit(X).result_.frame)

    def transform(self, X: Data) -> Data:
        """Return the rows of `X` filled from the donors."""
        check_is_fitted(self)
        return _plain(self.result_.trace(self._checked(X, reset=False)).frame)


def _plain(frame: pd.DataFrame) -> Data:
    if all(dtype.kind in "fiu" for dtype in frame.dtypes):
        return frame.to_numpy(dtype=float, na_value=np.nan, copy=True)
    return frame.copy()
