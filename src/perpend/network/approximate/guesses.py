"""Going on where no place is sure: trying both of two places, and telling what stays in doubt."""

from collections import ChainMap, deque
from dataclasses import dataclass, field
from itertools import islice

from perpend.network.approximate.loci import DECISIVE, Fix, locate
from perpend.network.approximate.sketch import Sketch

# How many points are drawn ahead to try a place, and how many of them may be guesses in turn.
# Five guesses close a ring of seven triangles around a point.
_AHEAD = 14
_GUESSES_AHEAD = 5
_OTHER_WAY = 0.4
_LARGEST_SEARCH = 2000


@dataclass
class Guesses:
    """The points of one sketch that had two places with nothing nearby to choose between them."""

    sketch: Sketch
    doubtful: list[int] = field(default_factory=list)

    def guess(self) -> bool:
        """Place one postponed point as well as can be, and grow. Return False if none is left."""
        sketch = self.sketch
        point, options = _next_choice(sketch)
        if not options:
            return False
        if len(options) == 2:
            # Where the loci themselves disagree, guessing further would only cost time.
            guesses = 0 if all(fix.misfits for fix in options) else _GUESSES_AHEAD
            costs = [_cost_ahead(sketch, point, fix, _AHEAD, guesses) for fix in options]
            if costs[1] < costs[0] - DECISIVE:
                options.reverse()
            elif costs[1] < costs[0] + DECISIVE and not options[0].misfits:
                self.doubtful.append(point)
                sketch.survey.tosses += 1
                if sketch.survey.chance and sketch.survey.chance.random() < _OTHER_WAY:
                    options.reverse()
        sketch.accept(point, options[0])
        sketch.grow()
        return True

    def guess_all(self) -> None:
        """Guess until no postponed point is left."""
        while self.guess():
            pass

    def mirrored(self) -> set[int]:
        """Return the doubtful points that nothing drawn later settles, and what hangs on them."""
        rank = {point: position for position, point in enumerate(self.sketch.places)}
        mirrored: set[int] = set()
        for point in self.doubtful:
            if point not in mirrored:
                mirrored |= self._flap(point, rank)
        return mirrored

    def _flap(self, point: int, rank: dict[int, int]) -> set[int]:
        """Return the later points that hang on `point`; none if they close on an earlier one."""
        neighbours = self.sketch.survey.neighbours

        def earlier(than: int) -> set[int]:
            return {other for other in neighbours[than] if rank.get(other, len(rank)) < rank[than]}

        hinge, flap, waiting = earlier(point), {point}, deque([point])
        tied = checked = False
        while waiting and len(flap) < _LARGEST_SEARCH:
            current = waiting.popleft()
            base = earlier(current)
            tied |= any(rank[other] < rank[point] for other in base - hinge)
            checked |= len(base) > 2
            if tied and checked and not self.sketch.conflicts:
                return set()
            later = {other for other in neighbours[current] if rank.get(other, -1) > rank[point]}
            waiting.extend(later - flap)
            flap |= later
        return flap


def _next_choice(sketch: Sketch) -> tuple[int, list[Fix]]:
    """Take the best-tied postponed point, and return it with its places, the likelier first."""
    while sketch.postponed:
        point = max(islice(sketch.postponed, 50), key=lambda point: sketch.ties.get(point, 0))
        del sketch.postponed[point]
        fix = locate(sketch.loci(point))
        if fix and fix.rival is None:
            return point, [fix]
        if fix and fix.rival is not None:
            options = [fix, sketch.fix_at(point, fix.rival)]
            return point, sorted(options, key=lambda fix: -_room(sketch, point, fix.place))
    return -1, []


def _room(sketch: Sketch, point: int, place: complex) -> float:
    """Return how far `place` is from the nearest point that it has no sight to.

    Surveyors measure to near points, so of two places the one with more room is the likelier.
    """
    neighbours, places = sketch.survey.neighbours, sketch.places
    anchors = {other for other in neighbours[point] if other in places}
    strangers = {
        far for near in anchors for far in neighbours[near][:50] if far in places
    } - anchors
    return min((abs(places[other] - place) for other in strangers), default=0.0)


def _cost_ahead(sketch: Sketch, point: int, fix: Fix, ahead: int, guesses: int) -> float:
    """Return the least cost of accepting `fix` and drawing the next few points."""
    trial = sketch.branch()
    if isinstance(sketch.places, ChainMap):  # Within a trial, what it postponed is still near.
        trial.postponed.update(sketch.postponed)
    trial.accept(point, fix)
    trial.grow(ahead)
    ahead -= len(trial.found)
    following, options = (
        _next_choice(trial) if ahead > 0 and guesses and not trial.conflicts else (-1, [])
    )
    costs: list[float] = []
    for option in options:
        if not costs or costs[0] > DECISIVE:
            costs.append(_cost_ahead(trial, following, option, ahead, guesses - 1))
    return trial.cost + min(costs, default=0.0)
