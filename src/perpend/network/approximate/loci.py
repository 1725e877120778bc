"""Where one point lies, given the lines, circles and arcs on which its sights put it.

Polar points, intersections, resections and trilateration are all the crossing of two such loci.
The other loci vote on the crossings, so a wrong one is outvoted.
"""

from cmath import exp, phase
from dataclasses import dataclass
from itertools import combinations, islice
from math import copysign, inf, log, log1p, sqrt, tau
from typing import NamedTuple

# Misfits are fractions of a sight's length. Up to `NOISE` plus three deviations they cost little;
# beyond `GROSS` plus ten they are blunders, or signs of a wrong place.
NOISE = 2e-5
GROSS = 3e-3
# A lead in cost that decides between two places: one misfit about seven times the other.
DECISIVE = 4.0
# 1 − cos 3°. Loci that cross at a smaller angle magnify errors too much.
_WEAK = 1.4e-3
_MOST_PAIRS = 45
_COINCIDENT = 1e-6  # Metres.

# A circle or line as (a, b, c) in a|w|² + 2·Re(b̄w) + c = 0, scaled so that |a| is its curvature.
Curve = tuple[float, complex, float]


@dataclass(slots=True)
class Line:
    """The point is seen from `anchor` in the `direction`, a complex number of length 1."""

    anchor: complex
    sigma: float
    direction: complex

    def misfit(self, w: complex) -> float:
        return phase((w - self.anchor) / self.direction)

    def gradient(self, w: complex) -> complex:
        return 1j / (w - self.anchor).conjugate()

    def curve(self, origin: complex) -> Curve:
        normal = 1j * self.direction
        return 0.0, normal, -2 * _dot(normal, self.anchor - origin)

    def at(self, t: float) -> complex:
        return self.anchor + self.direction * 100 * (t / (1 - t)) ** 2


@dataclass(slots=True)
class Circle:
    """The point is `radius` from `anchor`."""

    anchor: complex
    sigma: float
    radius: float

    def misfit(self, w: complex) -> float:
        return log(abs(w - self.anchor) / self.radius)

    def gradient(self, w: complex) -> complex:
        return 1 / (w - self.anchor).conjugate()

    def curve(self, origin: complex) -> Curve:
        centre, radius = self.anchor - origin, self.radius
        return 1 / radius, -centre / radius, abs(centre) ** 2 / radius - radius

    def at(self, t: float) -> complex:
        return self.anchor + self.radius * exp(1.1j * tau * t)  # The ends overlap.


@dataclass(slots=True)
class Arc:
    """At the point, the angle from `anchor` to `second` is the argument of `turn`."""

    anchor: complex
    sigma: float
    second: complex
    turn: complex

    def misfit(self, w: complex) -> float:
        return phase((w - self.second) / (w - self.anchor) / self.turn)

    def gradient(self, w: complex) -> complex:
        return 1j * (1 / (w - self.second) - 1 / (w - self.anchor)).conjugate()

    def curve(self, origin: complex) -> Curve:
        one, two, turn = self.anchor - origin, self.second - origin, self.turn
        scale = 2 / abs(two - one)
        normal = 0.5j * (two / turn - one * turn)
        return -scale * turn.imag, scale * normal, scale * (two * one.conjugate() / turn).imag

    def at(self, t: float) -> complex:
        ratio = self.turn * t / (1 - t)
        return (self.second - ratio * self.anchor) / (1 - ratio or _COINCIDENT)


# Each gives its misfit at w, that misfit's gradient, its equation, and its points for 0 < t < 1.
Locus = Line | Circle | Arc


class Fix(NamedTuple):
    """The best place for a point, and what speaks against it."""

    place: complex
    cost: float
    misfits: int  # Loci that miss it grossly.
    rival: complex | None  # Another place that fits about as well.
    sure: bool  # It has no rival, its loci cross well, and any misfits are outvoted.


def arc(anchor: complex, second: complex, angle: float, sigma: float) -> list[Locus]:
    """Return the arc that sees two places under `angle`, unless they are one place."""
    apart = abs(second - anchor) > _COINCIDENT
    return [Arc(anchor, sigma, second, exp(1j * angle))] if apart else []


def judge(loci: list[Locus], w: complex) -> tuple[float, list[Locus]]:
    """Return Cauchy's cost Σ log(1 + (misfit/tolerance)²) at `w`, and the loci that agree."""
    cost, agreeing = 0.0, []
    for locus in loci:
        if abs(w - locus.anchor) < _COINCIDENT or (type(locus) is Arc and w == locus.second):
            return inf, []
        misfit = locus.misfit(w)
        cost += log1p((misfit / (NOISE + 3 * locus.sigma)) ** 2)
        if abs(misfit) < GROSS + 10 * locus.sigma:
            agreeing.append(locus)
    return cost, agreeing


def locate(loci: list[Locus]) -> Fix | None:
    """Return the crossing of two `loci` that the others like best, or None if none cross."""
    found: list[tuple[float, complex, list[Locus]]] = []
    for one, other in islice(combinations(_varied(loci), 2), _MOST_PAIRS):
        unanimous = False
        for w in _crossings(one, other):
            cost, agreeing = judge(loci, w)
            if cost < inf:
                found.append((cost, w, agreeing))
                unanimous |= len(agreeing) == len(loci) and _sine(one, other, w) > 0.3
        if unanimous:
            break
    if not found:
        return None
    found.sort(key=lambda candidate: candidate[0])
    least, best, agreeing = found[0]
    apart = 10 * GROSS * min(abs(best - locus.anchor) for locus in loci)
    rivals = (w for cost, w, _ in found if cost < least + DECISIVE and abs(w - best) > apart)
    rival, misfits = next(rivals, None), len(loci) - len(agreeing)
    polished = _polished(agreeing, best)
    outvoted = not misfits or len(agreeing) > max(2, misfits)
    sure = rival is None and polished is not None and outvoted
    return Fix(best if polished is None else polished, least, misfits, rival, sure)


def _varied(loci: list[Locus]) -> list[Locus]:
    """Return up to ten loci, taking each kind in turn and repeated ones last."""
    times: dict[tuple[type, complex], int] = {}
    of_kind: dict[type, int] = {}
    ranked = []
    for position, locus in enumerate(loci):
        kind = type(locus)
        repeat = times[kind, locus.anchor] = times.get((kind, locus.anchor), 0) + 1
        turn = of_kind[kind] = of_kind.get(kind, 0) + 1
        ranked.append((repeat, turn, kind is Arc, position))
    return [loci[rank[-1]] for rank in sorted(ranked)[:10]]


def _crossings(one: Locus, other: Locus) -> list[complex]:
    """Return where two loci cross, or where they come closest if they just fail to."""
    origin = one.anchor
    flatter, rounder = one.curve(origin), other.curve(origin)
    if abs(flatter[0]) > abs(rounder[0]):
        flatter, rounder = rounder, flatter
    a, b, c = rounder
    # The crossings lie on the line that is left when |w|² is eliminated.
    share = flatter[0] / a if a else 0.0
    normal, offset = flatter[1] - share * b, flatter[2] - share * c
    if abs(normal) < 1e-9:
        return []
    foot, along = -offset / (2 * normal.conjugate()), 1j * normal / abs(normal)
    half, rest = _dot(b, along), a * abs(foot) ** 2 + 2 * _dot(b, foot) + c
    discriminant = half**2 - a * rest
    if discriminant <= 1e-18:
        return [origin + foot - half / a * along] if a else []
    q = -half - copysign(sqrt(discriminant), half)
    return [origin + foot + t * along for t in ([rest / q, q / a] if a else [rest / q])]


def _sine(one: Locus, other: Locus, w: complex) -> float:
    product = one.gradient(w) * other.gradient(w).conjugate()
    return abs(product.imag) / abs(product)


def _polished(loci: list[Locus], w: complex) -> complex | None:
    """Take one Gauss-Newton step from `w`, or return None if the loci run side by side there.

    With gradients g as complex numbers, the normal equations are Σ|g|²·δ + Σg²·δ̄ = −2Σ misfit·g.
    """
    total, skew, pull, lean = 0.0, 0j, 0j, 0j
    for locus in loci:
        gradient, weight = locus.gradient(w), (NOISE + 3 * locus.sigma) ** -2
        total += weight * abs(gradient) ** 2
        skew += weight * gradient**2
        pull -= 2 * weight * locus.misfit(w) * gradient
        lean += gradient / gradient.conjugate()
    determinant = total**2 - abs(skew) ** 2
    if abs(lean) >= (1 - _WEAK) * len(loci) or determinant <= 1e-12 * total**2:
        return None
    return w + (total * pull - skew * pull.conjugate()) / determinant


def _dot(one: complex, other: complex) -> float:
    return one.real * other.real + one.imag * other.imag
