"""The page's controls, worked by keyboard in a real browser."""

import numpy as np
import pandas as pd

from perpend.output.report.page import as_page
from tests.reports.helpers import scatter, summary_of, visit


def test_a_table_sorts_finds_and_shows_more(page, tmp_path, rng):
    values = rng.permutation(np.r_[np.nan, -2e-7, 3e12, np.arange(297.0) - 20])
    frame = pd.DataFrame({"value": values}, index=[f"P{k}" for k in range(300)])
    visit(page, tmp_path, as_page(summary_of(frame), {}, {"rows": values > 274}))
    labels = page.locator("tbody th")
    assert labels.all_text_contents() == list(frame.index[:50])

    page.get_by_role("button", name="Sort by value").press("Enter")
    assert labels.all_text_contents() == list(frame.sort_values("value").index[:50])
    page.keyboard.press("Enter")
    for _ in range(2):
        page.get_by_role("button", name="Show more").press("Enter")
    assert labels.all_text_contents() == list(frame.sort_values("value", ascending=False).index)
    assert page.locator("[aria-sort=descending]").text_content() == "value"

    page.get_by_role("button", name="Sort by label").press("Space")
    assert labels.all_text_contents() == list(frame.index)  # P9 comes before P10.
    page.get_by_role("checkbox").press("Space")
    assert labels.all_text_contents() == list(frame.index[values > 274])
    page.keyboard.press("Space")
    page.get_by_role("searchbox").fill("p29")
    assert labels.all_text_contents() == ["P29", *frame.index[290:]]


def test_points_can_be_coloured_by_each_column(page, tmp_path, rng):
    shades = pd.DataFrame({"kind": ["a", "b", "a", None], "size": [0.5, 0.5, 2.5, 1.5]})
    picture = scatter(rng.normal(size=(4, 2)), shades=shades)
    visit(page, tmp_path, as_page(summary_of(shades), {"dots": picture}, {}))

    def alike():
        fills = page.eval_on_selector_all(".point", "all => all.map(each => each.style.fill)")
        return [fills.index(fill) for fill in fills]

    assert alike() == [0, 1, 0, 3]
    assert page.locator(".legend:not([hidden]) li").all_text_contents() == ["a", "b", "no value"]
    page.get_by_label("Colour by").press("ArrowDown")
    assert alike() == [0, 0, 2, 3]
    assert page.locator(".legend:not([hidden]) li").all_text_contents() == ["0.52.5"]
    buttons = page.eval_on_selector_all(".modebar-btn", "all => all.map(b => b.dataset.title)")
    assert len(buttons) == 6
    assert not any("Share" in title or "Cloud" in title for title in buttons)
