import numpy as np
import pandas as pd
import pytest

from perpend.output.pictures.thinning import MOST_FLAGGED, spread, thinned
from perpend.output.report.page import MOST_BYTES, as_page
from perpend.output.report.pool import Pool
from perpend.output.report.tables import page_sheet
from perpend.picture import Points, labelled
from tests.reports.helpers import marks_of, scatter, summary_of


@pytest.mark.parametrize("axes", [2, 3])
def test_a_rare_distant_group_survives(rng, axes):
    at = rng.normal(size=(200_000, axes))
    at[[5, 70_000]] += 40
    kept = spread(at, 4000)
    assert 3900 < len(kept) <= 4000
    assert {5, 70_000} & set(kept)
    assert np.median(np.abs(at[kept])) == pytest.approx(0.674, abs=0.07)


def test_gaps_and_constant_axes_can_be_thinned(rng):
    at = np.column_stack([rng.normal(size=9000), np.ones(9000), np.full(9000, np.nan)])
    at[::7, 0] = np.inf
    assert 90 <= len(spread(at, 100)) <= 100


def test_labels_stay_with_their_points_and_flagged_points_stay(rng):
    at = rng.normal(size=(50_000, 2))
    flagged = Points(at[:9000], about=labelled(range(9000)), tone="flag")
    picture = thinned(scatter(at, flagged, shades=pd.DataFrame({"x": at[:, 0]})))
    ordinary, kept = marks_of(picture, Points)
    assert kept is flagged
    np.testing.assert_array_equal(ordinary.at, at[ordinary.about.index])
    np.testing.assert_array_equal(ordinary.at[:, 0], ordinary.shades["x"])
    assert f"Thinned to {len(ordinary.at):,} of 50,000 points" in picture.caption
    assert "All that are flagged" in picture.caption


def test_a_small_picture_is_left_alone(rng):
    assert thinned(scatter(rng.normal(size=(3000, 2)))).caption == "Dots."


def test_too_many_flagged_points_are_not_claimed_to_be_all(rng):
    at = rng.normal(size=(MOST_FLAGGED + 1, 2))
    flagged = Points(at, about=labelled(range(len(at))), tone="flag")
    caption = thinned(scatter(at[:3], flagged)).caption
    assert f"of {len(at):,} flagged points" in caption
    assert "All that are flagged" not in caption


def test_a_long_table_keeps_every_flagged_row():
    frame = pd.DataFrame({"n": np.arange(100_000)})
    flagged = frame["n"].to_numpy() % 997 == 0
    sheet = page_sheet(summary_of(frame).tables[0], flagged, 1)
    assert [int(sheet.rows[k][0]) for k in sheet.flagged] == list(range(0, 100_000, 997))
    assert f"Thinned to {len(sheet.rows):,} of 100,000 rows: all 101 flagged" in sheet.cut


def test_a_wide_table_says_which_columns_it_shows():
    sheet = page_sheet(summary_of(pd.DataFrame(np.eye(70))).tables[0], None, 1)
    assert len(sheet.rows) == 70
    assert "the first 60 of 70 columns" in sheet.cut


def test_long_labels_cannot_swell_a_page():
    frame = pd.DataFrame({"text": "я" * 300}, index=range(30_000))
    page = as_page(summary_of(frame), {}, {"rows": np.ones(30_000, bool)})
    assert len(page) < MOST_BYTES
    assert b"of 30,000 flagged" in page


def test_arrays_are_stored_once_and_map_coordinates_keep_their_millimetres():
    pool = Pool()
    near, far = np.array([0.001, 7.3]), np.array([5_400_000.001, 5_400_007.3])
    spec = pool.pooled([{"x": near}, {"x": far, "y": near.copy()}])
    assert spec == [{"x": {"pooled": 0}}, {"x": {"pooled": 1}, "y": {"pooled": 0}}]
    assert [each["dtype"] for each in pool.arrays] == ["f4", "f8"]
