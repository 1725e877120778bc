"""GNU Gama's gama-local XML input, as a network."""

from collections.abc import Collection, Sequence
from itertools import chain, repeat

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.formats.survey.gama_walk import Attributes, Cluster, Document, Element
from perpend.formats.survey.kinds import ANGULAR, AXES_CHOICES, HEIGHTS, LENGTHS, first_fault
from perpend.formats.survey.part import LARGEST, Part
from perpend.formats.survey.values import degrees, number, point_name
from perpend.network.links import read_by
from perpend.network.model import (
    SMALL_UNIT_SIZES,
    UNIT_SIZES,
    Correlations,
    Frame,
    Kind,
    Network,
    Observations,
    Points,
    Role,
    Unit,
)
from perpend.phrases import listed, named

_ANGLE_DEFAULTS = {
    "direction-stdev": Kind.DIRECTION,
    "angle-stdev": Kind.ANGLE,
    "zenith-angle-stdev": Kind.ZENITH_ANGLE,
    "azimuth-stdev": Kind.AZIMUTH,
}
_ADJUSTED = {"x": Role.FREE, "y": Role.FREE, "z": Role.FREE}
_ADJUSTED |= {"X": Role.DATUM, "Y": Role.DATUM, "Z": Role.DATUM}


def read_gama(name: str, text: str) -> Part:
    """Return the network in the `text` of the file called `name`."""
    document = Document(name, text)
    if not document.rows:
        raise InputError(f"{name} holds no observations.")
    parameters = document.settings["parameters"]
    sigma0 = _positive(document, parameters, "sigma-apr", 10.0)
    level = _positive(document, parameters, "conf-pr", 0.95, below=1.0)
    known = _choice(document, parameters, "sigma-act", ("aposteriori", "apriori")) == "apriori"
    axes = _choice(document, document.settings["network"], "axes-xy", AXES_CHOICES)
    sense = _choice(
        document, document.settings["network"], "angles", ("left-handed", "right-handed")
    )

    rows = _Rows(document)
    declared = _Columns(document, document.points, document.point_lines)
    names, (owner, start, end, backsight) = _numbered(declared.texts("id"), *rows.names())
    declared.refuse(owner < 0, "this point has no id.")
    points, notes = _points(declared, names, owner)
    observations, correlations, by_length = rows.observations(start, end, backsight, sigma0)
    if parameters.attributes.keys() & {"latitude", "ellipsoid"}:
        notes += (f"{name} asks for a reduction to the ellipsoid; the model here is flat.",)
    frame = Frame(axes, sense == "left-handed")
    network = Network(points, observations, correlations, frame, sigma0, known, level)
    valueless = (points.roles == Role.FIXED) & np.isnan(points.coordinates)
    if valueless.any():  # fix="xyz" on a point of a plane survey needs no z.
        needed = (valueless & read_by(network))[owner].any(axis=1)
        declared.refuse(needed, "this point is fixed, but has no value to fix it at.")
        points.roles[valueless] = Role.UNUSED
    vectors = observations.kind == Kind.DZ
    if (observations.instrument_height != observations.target_height)[vectors].any():
        notes += (f"{name}: vectors were taken from mark to mark, without from_dh and to_dh.",)
    planar = bool((~np.isin(observations.kind, HEIGHTS)).any())
    return Part(name, network, notes, sigma0 if by_length else None, framed=planar)


def _choice(document: Document, element: Element, key: str, choices: Sequence[str]) -> str:
    """Return an attribute that must be among `choices`, of which the first is the default."""
    value = element.attributes.get(key, choices[0]).strip().lower()
    if value not in choices:
        problem = f"{key} cannot be {value!r}. Choose one of: {', '.join(choices)}."
        raise document.error(element.line, problem)
    return value


def _positive(
    document: Document, element: Element, key: str, default: float, below: float = LARGEST
) -> float:
    if key not in element.attributes:
        return default
    value = number(element.attributes[key])
    if value is None or not 0 < value < below:
        problem = f"{key} must be between 0 and {below:g}, not {element.attributes[key]!r}."
        raise document.error(element.line, problem)
    return value


class _Columns:
    """Elements of one sort, read an attribute at a time."""

    def __init__(self, document: Document, rows: list[Attributes], lines: list[int]) -> None:
        self.document, self.rows, self.lines = document, rows, lines
        self.present = set(chain.from_iterable(rows))

    def texts(self, key: str) -> list[str]:
        """Return an attribute of every element; "" where it is absent."""
        if key not in self.present:
            return [""] * len(self.rows)
        return list(map(dict.get, self.rows, repeat(key), repeat("")))

    def numbers(self, key: str, angular: Bools | None = None) -> tuple[Floats, Bools]:
        """Return an attribute as numbers, NaN where absent, and where it was written as d-m-s."""
        sexagesimal = np.zeros(len(self.rows), bool)
        if key not in self.present:
            return np.full(len(self.rows), np.nan), sexagesimal
        texts = list(map(dict.get, self.rows, repeat(key), repeat("nan")))
        try:
            values = np.fromiter(map(float, texts), float, len(texts))
        except ValueError:
            values = np.array([number(text) for text in texts], float)
        for row in np.flatnonzero(~(np.abs(values) < LARGEST)).tolist():
            text = self.rows[row].get(key, "").strip()
            if not text:
                continue
            angle = degrees(text) if angular is not None and angular[row] else None
            if angle is None:
                problem = f"{key} cannot be {text!r}. It needs a number."
                raise self.document.error(self.lines[row], problem)
            values[row], sexagesimal[row] = angle, True
        return values, sexagesimal

    def refuse(self, wrong: Bools, problem: str) -> None:
        """Raise the error for the first element that is `wrong`, if any."""
        if wrong.any():
            raise self.document.error(self.lines[int(wrong.argmax())], problem)


class _Rows(_Columns):
    """The scalar observations."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.rows, document.lines)
        self.kind = np.array(document.kinds, np.int8)
        self.sizes = np.diff([*(cluster.first for cluster in document.clusters), len(self.rows)])
        self.cluster = np.repeat(np.arange(len(self.sizes)), self.sizes)

    def names(self) -> tuple[list[str], list[str], list[str]]:
        """Return the names of each observation's station, target and backsight."""
        stations = (cluster.attributes.get("from", "") for cluster in self.document.clusters)
        inherited = chain.from_iterable(map(repeat, stations, self.sizes.tolist()))
        start = list(map(dict.get, self.rows, repeat("from"), inherited))
        end, backsight = self.texts("to"), [""] * len(self.rows)
        for index in np.flatnonzero(self.kind == Kind.ANGLE).tolist():
            row = self.rows[index]
            backsight[index] = row.get("bs", end[index])
            end[index] = row.get("fs", row.get("rs", ""))
        return start, end, backsight

    def observations(
        self, start: Ints, end: Ints, backsight: Ints, sigma_km: float
    ) -> tuple[Observations, Correlations, bool]:
        """Return the observations, their correlations, and whether `sigma_km` was needed."""
        angular = np.isin(self.kind, ANGULAR)
        value, sexagesimal = self.numbers("val", angular)
        self.refuse(np.isnan(value), "this observation has no value.")
        unit = np.where(sexagesimal, Unit.DEGREE, np.where(angular, Unit.GON, Unit.METRE))
        length = self.numbers("dist")[0]
        self.refuse(length < 0, "dist cannot be negative.")
        sigma = self.numbers("stdev")[0]
        correlations = _covariances(self.document, self.sizes, sigma)
        by_length = bool((np.isnan(sigma) & (length > 0)).any())
        sigma = np.where(np.isnan(sigma), sigma_km * np.sqrt(length), sigma)
        sigma = np.where(np.isnan(sigma), self._default_sigmas(value), sigma)
        self.refuse(
            np.isnan(sigma),
            "this observation has no deviation. Give it stdev, a default in "
            "<points-observations>, or a <cov-mat>.",
        )
        observations = Observations.of(
            start,
            end=end,
            backsight=backsight,
            kind=self.kind,
            unit=unit,
            value=value * UNIT_SIZES[unit],
            sigma=sigma * SMALL_UNIT_SIZES[unit],
            direction_set=self._direction_sets(start),
            instrument_height=self._instrument_heights(),
            target_height=np.nan_to_num(self.numbers("to_dh")[0]),
            length_km=np.where(length > 0, length, np.nan),
        )
        if fault := first_fault(observations):
            raise self.document.error(self.lines[fault[0]], fault[1])
        return observations, correlations, by_length

    def _direction_sets(self, start: Ints) -> Ints:
        directions = self.kind == Kind.DIRECTION
        sets = np.full(len(start), -1)
        setups = self.cluster * (start.max() + 2) + start
        sets[directions] = pd.factorize(setups[directions])[0]
        return sets

    def _instrument_heights(self) -> Floats:
        clusters = self.document.clusters
        setups = _Columns(
            self.document, [c.attributes for c in clusters], [c.line for c in clusters]
        )
        own, shared = self.numbers("from_dh")[0], setups.numbers("from_dh")[0][self.cluster]
        return np.nan_to_num(np.where(np.isnan(own), shared, own))

    def _default_sigmas(self, value: Floats) -> Floats:
        """Return a + b·kmᶜ for distances, and the default of its kind for each angle."""
        clusters = self.document.clusters
        sections = {id(cluster.defaults): cluster.defaults for cluster in clusters}
        section = pd.factorize(np.array([id(cluster.defaults) for cluster in clusters]))[0]
        terms = np.array([self._default_terms(element) for element in sections.values()])
        a, b, c = terms[section[self.cluster], self.kind].T
        with np.errstate(all="ignore"):  # What overflows is refused as a deviation.
            return np.asarray(a + b * np.abs(value / 1000) ** c)

    def _default_terms(self, section: Element) -> Floats:
        terms = np.tile([np.nan, 0.0, 1.0], (len(Kind), 1))
        wanted: dict[str, Collection[Kind]] = {key: [kind] for key, kind in _ANGLE_DEFAULTS.items()}
        for key, kinds in {**wanted, "distance-stdev": LENGTHS}.items():
            text = section.attributes.get(key, "")
            given = [number(word) for word in text.split()]
            if None in given or len(given) > (1 if key in wanted else 3):
                raise self.document.error(section.line, f"{key} cannot be {text!r}.")
            terms[list(kinds), : len(given)] = given
        return terms


def _numbered(*columns: list[str]) -> tuple[pd.Index, list[Ints]]:
    """Return the distinct names, and each column as positions among them: −1 for no name."""
    typed, spellings = pd.factorize(np.array(list(chain(*columns)), object))
    trimmed = np.array([point_name(text) or None for text in spellings], object)
    position, names = pd.factorize(trimmed)
    cuts = np.cumsum([len(column) for column in columns[:-1]])
    return pd.Index(names, dtype=str), np.split(position[typed], cuts)


def _points(declared: _Columns, names: pd.Index, owner: Ints) -> tuple[Points, tuple[str, ...]]:
    """Gather the declarations, of which the ith is of point `owner[i]`. Later values win."""
    points = Points.unknown(names)
    points.roles[:] = Role.UNUSED
    for key in ("adj", "fix"):
        spelled, spellings = pd.factorize(np.array(declared.texts(key), object))
        for index, letters in enumerate(spellings):
            problem = f"{key} cannot be {letters!r}. Write xy, z or xyz."
            if letters.strip().lower() not in ("", "xy", "z", "xyz"):
                declared.refuse(spelled == index, problem)
            for letter in letters.strip():
                role = Role.FIXED if key == "fix" else _ADJUSTED[letter]
                points.roles[owner[spelled == index], "xyz".index(letter.lower())] = role

    values = np.column_stack([declared.numbers(axis)[0] for axis in "xyz"])
    given = ~np.isnan(values)
    declared.refuse(given[:, 0] != given[:, 1], "this point needs both x and y, or neither.")
    observed = np.array(declared.texts("observed"), object).astype(bool)[:, None]
    for chosen in (given & observed, given & ~observed):
        rows, axes = np.nonzero(chosen)
        points.coordinates[owner[rows], axes] = values[rows, axes]
    fixed = points.roles[owner] == Role.FIXED
    overruled = (fixed & given & ~observed & (values != points.coordinates[owner])).any(axis=1)
    twice = names[np.unique(owner[overruled])]
    note = f"{declared.document.name} fixes {named('point', twice)} twice; the later values hold."
    return points, (note,) if len(twice) else ()


def _covariances(document: Document, sizes: Ints, sigma: Floats) -> Correlations:
    """Return the correlations of every <cov-mat>, and write its deviations into `sigma`."""
    pairs = []
    for cluster, size in zip(document.clusters, sizes.tolist(), strict=True):
        if cluster.covariance is None:
            continue
        row, column, entries = _band(document, cluster, cluster.covariance, size)
        variances = entries[row == column]
        if not (variances > 0).all():
            raise document.error(cluster.covariance.line, "a variance here is not positive.")
        deviations = sigma[cluster.first : cluster.first + size] = np.sqrt(variances)
        linked = (row != column) & (entries != 0)
        row, column, entries = row[linked], column[linked], entries[linked]
        scale = deviations[row] * deviations[column]
        if (np.abs(entries) >= scale).any():
            problem = "a covariance here means a correlation of 1 or more. Check its band."
            raise document.error(cluster.covariance.line, problem)
        pairs.append((cluster.first + row, cluster.first + column, entries / scale))
    return Correlations(*map(np.concatenate, zip(*pairs, strict=True)))


def _band(
    document: Document, cluster: Cluster, matrix: Element, size: int
) -> tuple[Ints, Ints, Floats]:
    """Return the row, column and value of each entry in the upper band of a matrix."""
    dim, band = (number(matrix.attributes.get(key, "")) for key in ("dim", "band"))
    if dim != size or band is None or band < 0 or band % 1:
        problem = f'this <cov-mat> needs dim="{size}", as its observations number, and a band.'
        raise document.error(matrix.line, problem)
    widths = np.minimum(int(min(band, size)) + 1, np.arange(size, 0, -1))
    words = "".join(cluster.text).split()
    if len(words) != widths.sum():
        problem = f"this <cov-mat> needs {widths.sum()} numbers, but has {len(words)}."
        raise document.error(matrix.line, problem)
    entries = np.array([number(word) for word in words], float)
    if np.isnan(entries).any():
        stray = listed([words[index] for index in np.flatnonzero(np.isnan(entries))], 3)
        raise document.error(matrix.line, f"this <cov-mat> holds {stray} among its numbers.")
    row = np.repeat(np.arange(size), widths)
    return row, row + np.arange(len(row)) - (np.cumsum(widths) - widths)[row], entries
