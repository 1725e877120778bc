"""What a finished or failed map has to say, in the user's labels."""

import numpy as np

from perpend.api.embed.prepared import Prepared
from perpend.embedding.records import DisconnectedError, GapError, Map, Settings
from perpend.errors import InputError
from perpend.phrases import agreeing, counted, listed, named

# Negative eigenvalues below this share of the largest come from rounding the dissimilarities.
_NEGLIGIBLE = 1e-6

# A stress-1 below this means too few constraints more often than a fit.
_SUSPICIOUSLY_LOW = 1e-3

# An object is named if it has this share of the stress, and this many times an even share, unless
# the whole map's relative error is below the third.
_STRAINED_SHARE, _STRAINED_TIMES, _CLOSE_FIT = 0.2, 4, 0.01


def map_notes(prepared: Prepared, drawn: Map, settings: Settings) -> tuple[str, ...]:
    """Return all notes, the most important first."""
    labels, noun, notes = prepared.mapped, prepared.noun, list(prepared.warnings)
    if not drawn.converged:
        advice = "" if drawn.classical else " Raise max_steps to go on."
        notes.append(f"The map has not converged: {drawn.stopped}.{advice}")
    if len(loose := labels[drawn.loose]):
        notes.append(
            f"{named(noun.capitalize(), loose)} {agreeing(loose, 'has', 'have')} too few measured "
            f"pairs to be pinned down in {counted(settings.dims, 'dimension')}, and would fit as "
            "well elsewhere."
        )
    notes += _strain_notes(prepared, drawn, settings.method)
    spread = bool(drawn.coordinates.any())
    if settings.method == "nonmetric" and drawn.stress < _SUSPICIOUSLY_LOW and spread:
        notes.append(
            "The stress is nearly zero. Ranks alone may allow many maps, or clusters may have "
            "collapsed to points: compare the metric map."
        )
    notes += _classical_notes(drawn, settings.dims)
    if drawn.stress_error is not None:
        how = f"{len(drawn.anchors.members):,} landmarks were mapped and the rest placed among them"
        if drawn.classical and drawn.classical.projection.of_rows:
            how = "The principal components are exact"
        notes.append(
            f"Not all pairs of the {counted(len(labels), noun)} were used. {how}, and the stress "
            "is an estimate from a sample of pairs. To use all pairs, set exact."
        )
    if drawn.gaps:
        pairs = len(labels) * (len(labels) - 1) // 2
        notes.append(f"The stress is over the {pairs - drawn.gaps:,} measured pairs, of {pairs:,}.")
    return (*notes, *prepared.notes, *_identical_notes(prepared, drawn))


def _strain_notes(prepared: Prepared, drawn: Map, method: str) -> list[str]:
    """Name the objects that carry much of the stress, as a mistyped value makes them do."""
    shares = drawn.stresses / (drawn.stresses.sum() or 1)
    strained = shares > max(_STRAINED_SHARE, _STRAINED_TIMES / len(shares))
    misfit = drawn.stress if method == "nonmetric" else np.sqrt(drawn.stress)
    if misfit < _CLOSE_FIT or not len(names := prepared.mapped[strained]):
        return []
    return [
        f"{named(prepared.noun.capitalize(), names)} {agreeing(names, 'carries', 'carry')} "
        f"{shares[strained].sum():.0%} of the stress. Check {agreeing(names, 'its', 'their')} "
        f"values, and do not trust {agreeing(names, 'its place', 'their places')} on the map."
    ]


def _classical_notes(drawn: Map, dims: int) -> list[str]:
    classical = drawn.classical
    if classical is None or not (top := classical.eigenvalues[0]) > 0:
        return []
    notes = []
    if classical.lowest < -_NEGLIGIBLE * top:
        negative = int(np.sum(classical.eigenvalues < -_NEGLIGIBLE * top))
        found = f"{counted(negative, 'eigenvalue is', 'eigenvalues are')} negative, down to"
        if len(classical.eigenvalues) < len(drawn.coordinates):
            found = "there are negative eigenvalues (set spectrum to see all), down to at least"
        notes.append(
            f"The dissimilarities are not Euclidean: {found} {-100 * classical.lowest / top:.2g}% "
            "of the largest in size."
        )
    if (rank := int(np.count_nonzero(drawn.coordinates.any(axis=0)))) < dims:
        notes.append(f"The data fills only {counted(rank, 'dimension')}; the rest are zero.")
    return notes


def _identical_notes(prepared: Prepared, drawn: Map) -> list[str]:
    labels, noun = prepared.mapped, prepared.noun
    followers = np.flatnonzero(drawn.leader != np.arange(len(labels)))
    if not len(followers):
        return []
    if len(followers) == len(labels) - 1:
        return [f"All {noun}s are identical, so the map is a single point."]
    leaders = np.unique(drawn.leader[followers])
    examples = [" = ".join(map(str, labels[drawn.leader == each][:4])) for each in leaders[:3]]
    more = f" and {counted(len(leaders) - 3, 'more group')}" if len(leaders) > 3 else ""
    return [
        f"{noun.capitalize()}s that are identical, as far as both were measured, share one spot: "
        f"{'; '.join(examples)}{more}."
    ]


def refusal(error: DisconnectedError | GapError, prepared: Prepared) -> InputError:
    """Return the user's version of an error that numbers the objects."""
    labels, noun = prepared.mapped, prepared.noun
    if isinstance(error, GapError):
        return InputError(
            f"Classical scaling needs every pair, and {noun}s {listed(labels[list(error.pair)])} "
            "have no dissimilarity. Set method to sammon or metric, which leave gaps out."
        )
    leaders, sizes = np.unique(error.leader, return_counts=True)
    smallest = leaders[np.argsort(sizes, kind="stable")]
    groups = [f"({listed(labels[error.members[error.leader == k]], 6)})" for k in smallest[:6]]
    more = f" and {len(leaders) - 6:,} more" if len(leaders) > 6 else ""
    return InputError(
        f"The {noun}s fall into {len(leaders):,} groups with no measured pair between them: "
        f"{', '.join(groups)}{more}. Add pairs that join the groups, or map each on its own."
    )
