"""Invented level files, written from true heights, and short ways to read them back."""

from itertools import pairwise

import pandas as pd

from perpend.api.adjust.field_options import FieldOptions
from perpend.api.adjust.sources import read_survey

GERMAN = {"Rb": "Lr", "Rf": "Lv", "Rz": "Lz", "HD": "E"}
FOOT = 0.3048


def read(observations, points=None, **options):
    return read_survey(observations, points=points, options=FieldOptions(**options))


def saved(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def table(survey, key):
    return next(found.load() for found in survey.tables if found.key == key)


def legs(survey):
    """Return (from, to, value) for each observation."""
    names, rows = survey.network.points.names, survey.network.observations
    return list(zip(names[rows.start], names[rows.end], rows.value.round(6).tolist(), strict=True))


def triangle(**columns):
    return pd.DataFrame(
        {"from": ["Rp", "B", "Rp"], "to": ["B", "C", "C"], "dh": [1.25, 0.64, 1.896]} | columns
    )


def gama(body, section="", network="", parameters=""):
    return (
        f'<?xml version="1.0" ?>\n<gama-local>\n<network {network}>\n<parameters {parameters}/>\n'
        f"<points-observations {section}>\n{body}\n</points-observations></network></gama-local>"
    )


def order(method, station):
    """Return the order of the readings at a station, counted from 0."""
    swapped = method.startswith("a") and station % 2
    return method.lstrip("a").translate(str.maketrans("BF", "FB") if swapped else {})


class M5:
    def __init__(self, unit="m", decimals=5, german=False, time=""):
        self.unit, self.decimals, self.german, self.time = unit, decimals, german, time
        self.records, self.number = [], 0

    def __str__(self):
        return "".join(f"For M5|Adr {n:5d}|{text}| \r\n" for n, text in enumerate(self.records, 1))

    def text(self, words):
        self.records.append(f"TO  {words:<23}{self.number:4d}" + f"|{'':22}" * 3)

    def record(self, point, code="", kind="KD1", **values):
        size = FOOT if self.unit == "ft" else 1
        cells = [" " * 22] * 3
        for tag, value in values.items():
            column = 2 if tag == "Z" else 1 if tag in ("HD", "dz", "Df") else 0
            decimals = 3 if tag in ("HD", "Db", "Df") else self.decimals
            name = GERMAN.get(tag, tag) if self.german else tag
            cells[column] = f"{name:<2} {value / size:14.{decimals}f} {self.unit:<4}"
        field = f"{point:>8}{code:<5}{self.time:<9} {self.number:4d}"
        self.records.append("|".join([f"{kind} {field}", *cells]))

    def start(self, point, height, method="BF"):
        self.number += 1
        if self.german:
            self.text(f"Zugbeginn {method.replace('B', 'R').replace('F', 'V'):>11}")
        else:
            self.text(f"Start-Line {method:>10}")
        self.record(point, Z=height)

    def station(self, back, fore, rise, readings="BF", lengths=(30.0, 30.0)):
        for side in readings:
            if side == "B":
                self.record(back, Rb=1.5 + rise / 2, HD=lengths[0])
            else:
                self.record(fore, Rf=1.5 - rise / 2, HD=lengths[1])

    def end(self, point, total, closing=None, measured=None):
        if closing is None:
            self.record(point, Sh=total)
        else:
            self.record(point, Sh=total, dz=closing - measured, Z=closing)
        self.text("Zugende" if self.german else "End-Line")

    def line(self, *visits, method="BF", start=None, closing=None):
        """Add a line through `visits`, each a name and its height as levelled."""
        start = visits[0][1] if start is None else start
        self.start(visits[0][0], start, method)
        for station, ((back, low), (fore, high)) in enumerate(pairwise(visits)):
            self.station(back, fore, high - low, order(method, station))
            self.record(fore, Z=start + high - visits[0][1])
        total = visits[-1][1] - visits[0][1]
        self.end(visits[-1][0], total, closing, start + total)
        return self


def gsi(*visits, method="BF", width=8, unit="8"):
    step = {"0": 1e-3, "6": 1e-4, "8": 1e-5, "1": FOOT / 1e3, "7": FOOT / 1e4}[unit]

    def word(index, metres):
        return f"{index:.<5}{unit}{round(metres / step):+0{width + 1}d}"

    code = ["BF", "BFFB", "aBF", "aBFFB"].index(method) + 1
    blocks = [("41", f"?{code:.>{width - 1}}"), ("11", visits[0][0], word("83", visits[0][1]))]
    for station, ((back, low), (fore, high)) in enumerate(pairwise(visits)):
        indices = {"B": ["335", "331"], "F": ["336", "332"]}
        for side in order(method, station):
            point, rod = (back, 1.5 + high - low) if side == "B" else (fore, 1.5)
            blocks.append(("11", point, word("32", 25), word(indices[side].pop(), rod)))
        blocks.append(("11", fore, word("574", 50 * station + 50), word("83", high)))
    return "".join(
        f"{'*' * (width == 16)}{index}{n:04d}+{point:0>{width}} {' '.join(words)} \r\n"
        for n, (index, point, *words) in enumerate(blocks, 1)
    )
