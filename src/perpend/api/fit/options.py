"""How a model is to be estimated, and the checks of those options."""

from collections.abc import Hashable
from dataclasses import dataclass

from perpend.errors import InputError, check_between, check_choice, check_whole
from perpend.regression.sandwich import HC_POWERS
from perpend.regression.solve import SOLVERS

METHODS = ("ols", "ridge", "huber")
COVARIANCES = ("classical", *HC_POWERS, "cluster", "newey-west")
_SPELLINGS = {name.casefold(): name for name in COVARIANCES} | {"hac": "newey-west"}


@dataclass(frozen=True)
class Options:
    """The options of `fit` that do not concern the reading of its data."""

    method: str
    solver: str
    covariance: str
    lags: int | None
    penalty: float | None
    scale: str
    level: float

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("solver", self.solver, SOLVERS)
        check_choice("covariance", self.covariance, COVARIANCES)
        check_choice("scale", self.scale, ("standard", "none"))
        if not (isinstance(self.level, float) and 0 < self.level < 1):
            check_between("level", self.level, 0, 1)
        if self.lags is not None:
            check_whole("lags", self.lags, least=0)
            if self.covariance != "newey-west":
                raise InputError("lags is for Newey-West errors. Set covariance to newey-west.")
        if self.method != "ridge" and (self.penalty is not None or self.scale != "standard"):
            raise InputError("penalty and scale are for ridge regression. Set method to ridge.")
        if self.penalty not in (None, 0):
            check_between("penalty", self.penalty, 0)
        if self.method != "ols" and self.covariance != "classical":
            raise InputError(
                f"{self.covariance} errors are for least squares, not for {self.method}. "
                "Leave covariance out, or set method to ols."
            )


def choose_covariance(covariance: str | None, cluster: Hashable | None, lags: int | None) -> str:
    """Return the covariance asked for. Giving `cluster` or `lags` alone is enough to ask."""
    if covariance is None:
        implied = "classical" if lags is None else "newey-west"
        return implied if cluster is None else "cluster"
    covariance = _SPELLINGS.get(str(covariance).casefold(), covariance)
    if (covariance == "cluster") != (cluster is not None):
        raise InputError("Clustered errors need cluster to name a column, and no other covariance.")
    return covariance
