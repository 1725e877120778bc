"""Any input gives a table or an InputError, and a table written by another library comes back."""

import csv
import gzip
import io
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from perpend import InputError
from perpend.formats import delimited
from perpend.formats.dialect import Dialect
from perpend.formats.source import Source
from perpend.formats.table import ReadOptions, grid_numbers, read_grid
from perpend.output.patched import patch_of, patched_text
from tests.files.helpers import columns, read, workbook

SPELLINGS = (
    "1|-2|007|1.5|1,5|1,234|1.234|1 234|1e999|+3|(4)|5-|5%|$3|99999999999999999999|2001|²|||| "
    '|nan|NA|-|#N/A|true|a|é|x y|Total|id|mm|"q"|"|"a\nb"|=A1|sep=;|# c|```|\0|\ufeff'
    "|2024-01-31|01/02/2024|31.02.2024|0001-01-01|2024-01-31T25:00Z|3 Jan 2024 1:00 PM"
)
CELLS = st.sampled_from(SPELLINGS.split("|"))
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "separator": st.sampled_from([",", "space", "^", "\\"]),
        "decimal": st.sampled_from(["point", "comma"]),
        "header": st.booleans(),
        "skip": st.integers(0, 2),
        "dates": st.just("day-first"),
        "gap": st.just(["1"]),
        "numeric": st.just(["a"]),
    },
)
BINARY = [
    workbook(S=[["x", "y"], [1, "a"], [2.5, None]]),
    pd.DataFrame({"x": [1, 2], "y": ["a", None]}).to_parquet(),
    gzip.compress(b"x,y\n1,2\n", mtime=0),
]


@st.composite
def texts(draw):
    width = draw(st.integers(1, 4))
    row = st.lists(CELLS, min_size=draw(st.sampled_from([0, width, width])), max_size=width)
    separator, end = draw(st.sampled_from(",;\t ")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    return end.join(map(separator.join, draw(st.lists(row, max_size=7))))


@given(texts() | st.text(max_size=40) | st.binary(max_size=40), st.just({}) | OPTIONS)
@example("sep=;,2024-01-31,\0", {})
def test_any_file_gives_a_table_or_an_input_error(content, options):
    with suppress(InputError):
        file = read(content, **options)
        assert len(file.frame) == len(file.lines) > 0
        assert file.frame.columns.is_unique
        filled = file.frame.ffill().assign(added=1.5)
        assert patched_text(patch_of(file, filled))[0]


@given(st.text("a1,\né→µ°±²北😀\x1b\x85№Рпא", max_size=14))
def test_valid_utf8_is_read_as_utf8(text):
    assert Source(Path("t.csv"), text.encode()).decode().text == text


@given(texts(), OPTIONS)
def test_any_grid_gives_numbers_or_an_input_error(text, options):
    with suppress(InputError):
        grid = read_grid(Source(Path("t.csv"), text.encode()), ReadOptions(**options))
        values, words, _ = grid_numbers(grid, ReadOptions(**options))
        assert values.shape == words.shape == (len(grid.lines), len(grid.columns))


@given(st.sampled_from(BINARY), st.floats(0, 1, exclude_max=True), st.binary(max_size=3))
def test_a_damaged_file_gives_a_table_or_an_input_error(data, where, damage):
    at = int(where * len(data))
    with suppress(InputError):
        assert read(data[:at] + damage + data[at + len(damage) :]).frame.columns.is_unique


@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False), st.text('ab ,;"\n\té', max_size=5).map("w{}w".format)
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_standard_library_writes_comes_back(rows, separator, quoting):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([("x", "word"), *rows])
    table = columns(stream.getvalue(), decimal="point")
    assert list(zip(table["x"], table["word"], strict=True)) == rows


@given(st.lists(st.lists(CELLS.filter('"'.__ne__), min_size=2, max_size=2), min_size=1, max_size=4))
def test_blocks_and_both_splitters_agree(rows):
    text = "".join(f"{a};{b}\n" for a, b in rows) * 300
    with patch.object(delimited, "_split_regular", return_value=None):
        slow = delimited.split_text("t", text, Dialect(";"))
    with patch.object(delimited, "_BLOCK_CHARACTERS", 500):
        fast = delimited.split_text("t", text, Dialect(";"))
    assert [each.to_pylist() for each in fast.columns] == [
        each.to_pylist() for each in slow.columns
    ]
    assert list(fast.lines) == list(slow.lines)
