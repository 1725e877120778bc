"""Likely blunders in the user's terms: which observation, by how much, and what it looks like."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perpend.api.adjust.tables import KIND_NAMES
from perpend.arrays import Ints
from perpend.network.analysis import Analysis
from perpend.network.hypotheses import HINT_DEVIATIONS, SIGNED, Suspect
from perpend.network.model import (
    AXES,
    NO_POINT,
    SMALL_UNIT_NAMES,
    SMALL_UNIT_SIZES,
    UNIT_NAMES,
    UNIT_SIZES,
    Network,
    Unit,
)
from perpend.phrases import listed

COLUMNS = ("kind", "from", "to", "blunder", "sigma", "unit", "test", "hint", "alternatives")
_WHOLE_UNITS = (("metre", "metres"), ("gon", "gon"), ("degree", "degrees"))
# A round number is worth a hint only if few blunders would land so near one by chance.
_CHANCE = 0.2
_MOST_RIVALS = 4
# How the id of a fixed coordinate starts.
FIXED = "fixed "


@dataclass(frozen=True)
class Subject:
    """An observation or a fixed coordinate. `signed_value` is NaN if it has no sign to reverse."""

    id: Hashable
    kind: str
    start: Hashable
    end: Hashable | None
    unit: int
    signed_value: float
    phrase: str


def subject_of(network: Network, hypothesis: int) -> Subject:
    """Describe an observation by its position, or a fixed coordinate by its slot after those."""
    observations, names = network.observations, network.points.names
    if hypothesis >= len(observations):
        point, axis = divmod(hypothesis - len(observations), 3)
        name, what = names[point], "height" if axis == 2 else AXES[axis]
        value, phrase = network.points.coordinates[point, axis], f"the fixed {what} of {name}"
        return Subject(
            f"{FIXED}{what} of {name}", f"fixed_{AXES[axis]}", name, None, Unit.METRE, value, phrase
        )
    row, kind = hypothesis, KIND_NAMES[observations.kind[hypothesis]]
    start = names[observations.start[row]]
    end = None if observations.end[row] == NO_POINT else names[observations.end[row]]
    if observations.backsight[row] != NO_POINT:
        where = f"at {start} from {names[observations.backsight[row]]} to {end}"
    else:
        where = f"of {start}" if end is None else f"{start} → {end}"
    phrase = f"observation {observations.ids[row]} ({kind.replace('_', ' ')} {where})"
    value = observations.value[row] if SIGNED[observations.kind[row]] else np.nan
    return Subject(observations.ids[row], kind, start, end, observations.unit[row], value, phrase)


def listed_subjects(network: Network, hypotheses: Ints, most: int = _MOST_RIVALS) -> str:
    """Return the phrases of the first `most` hypotheses, and count the rest."""
    phrases = [subject_of(network, hypothesis).phrase for hypothesis in hypotheses[:most]]
    return listed(phrases + [""] * (len(hypotheses) - most), most)


def capitalised(sentence: str) -> str:
    """Return `sentence` with a capital first letter, and its names as they are."""
    return sentence[0].upper() + sentence[1:]


def _hint(subject: Subject, suspect: Suspect, ratio: float) -> str:
    """Name the common slip that a blunder looks like, if any. `ratio` is σ̂₀/σ₀ without it."""
    size, unit = suspect.size, UNIT_SIZES[subject.unit]
    reach = HINT_DEVIATIONS * suspect.deviation * np.fmax(ratio, 1.0)
    if abs(size - 2 * subject.signed_value) < min(reach, abs(size) / 4):
        return "a reversed sign"
    if subject.unit != Unit.METRE and abs(abs(size) - np.pi) < reach:
        return "half a turn, as from the wrong face"
    whole = round(size / unit)
    one_digit = len(str(abs(whole)).rstrip("0")) == 1
    if one_digit and abs(size - whole * unit) < reach < _CHANCE * unit / 2:
        one, several = _WHOLE_UNITS[subject.unit]
        return f"a whole {one}" if abs(whole) == 1 else f"{abs(whole):,} whole {several}"
    return ""


def _scale(analysis: Analysis) -> float:
    """Return the scale of the deviations once the suspects are allowed for."""
    ratio = analysis.snooping.remaining_ratio
    return 1.0 if analysis.criteria.sigma_known or np.isnan(ratio) else ratio


def suspects_table(analysis: Analysis) -> pd.DataFrame:
    """Return the likely blunders, the likeliest first. `blunder` is given minus true."""
    network, ids, rows = analysis.solution.network, [], []
    for suspect in analysis.snooping.suspects:
        subject = subject_of(network, suspect.hypothesis)
        small = SMALL_UNIT_SIZES[subject.unit]
        ids.append(subject.id)
        rows.append((
            subject.kind,
            subject.start,
            subject.end,
            suspect.size / small,
            suspect.deviation * _scale(analysis) / small,
            SMALL_UNIT_NAMES[subject.unit],
            suspect.w if analysis.criteria.sigma_known else suspect.tau,
            _hint(subject, suspect, analysis.snooping.remaining_ratio),
            ", ".join(str(subject_of(network, rival).id) for rival in suspect.rivals),
        ))  # fmt: skip
    table = pd.DataFrame(rows, index=pd.Index(ids, name="id"), columns=COLUMNS)
    return table.astype(dict.fromkeys(("blunder", "sigma", "test"), float))


def suspect_sentence(network: Network, suspect: Suspect, ratio: float) -> str:
    """Say what is probably wrong, and what else could be instead."""
    subject = subject_of(network, suspect.hypothesis)
    size, unit = abs(suspect.size), subject.unit
    if size < 900 * SMALL_UNIT_SIZES[unit]:
        amount = f"{size / SMALL_UNIT_SIZES[unit]:.1f} {SMALL_UNIT_NAMES[unit]}"
    else:
        amount = f"{size / UNIT_SIZES[unit]:,.{3 if unit == Unit.METRE else 4}f} {UNIT_NAMES[unit]}"
    verb = "may be" if len(suspect.rivals) else "is probably"
    sentence = f"{subject.phrase} {verb} {amount} too {'large' if suspect.size > 0 else 'small'}"
    if hint := _hint(subject, suspect, ratio):
        sentence += f", which looks like {hint}"
    if len(suspect.rivals):
        rivals = listed_subjects(network, suspect.rivals)
        sentence += f". The data cannot tell it apart from {rivals}"
    return f"{capitalised(sentence)}."
