"""Minimisers that keep their path.

`golden_section` and `line_search` work along one line. `steepest_descent`,
`conjugate_gradients` and `lbfgs` work in any number of dimensions and return a `Minimum`.
"""

from perpend.optimize.conjugate import conjugate_gradients, steepest_descent
from perpend.optimize.descent import Minimum
from perpend.optimize.golden import Section, golden_section
from perpend.optimize.line import LineMinimum, line_search
from perpend.optimize.quasi_newton import lbfgs

__all__ = [
    "LineMinimum",
    "Minimum",
    "Section",
    "conjugate_gradients",
    "golden_section",
    "lbfgs",
    "line_search",
    "steepest_descent",
]
