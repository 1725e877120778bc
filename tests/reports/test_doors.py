"""Each result, through `write`, `plot`, the command line and a notebook."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import perpend as pp
from perpend.api.pictures import pictures, render
from perpend.errors import MissingExtraError
from tests.reports.helpers import AWKWARD, tooltip, visit

KINDS = {
    "fit": ["fit", "residuals", "qq", "leverage", "coefficients", "pythagoras"],
    "embed": ["map", "shepard", "convergence"],
    "adjust": ["network", "residuals", "loops"],
    "fill": ["gaps", "distributions", "check"],
}

# The pairs of words in the pictures that are drawn over each other.
OVERLAPS = """() => [...document.querySelectorAll(".plot")].flatMap((plot) => {
  const words = [...plot.querySelectorAll("text")]
    .filter((each) => each.checkVisibility({ visibilityProperty: true }) && each.textContent)
    .map((each) => [each.textContent, each.getBoundingClientRect()]);
  return words.flatMap(([one, a], k) => words.slice(0, k)
    .filter(([, b]) => a.left + 1 < b.right && b.left + 1 < a.right)
    .filter(([, b]) => a.top + 3 < b.bottom && b.top + 3 < a.bottom)
    .map(([other]) => [one, other]));
})"""


@pytest.mark.parametrize("verb", KINDS)
def test_a_report_reads_in_order_and_fits_a_laptop_and_a_phone(verb, results, page, tmp_path):
    result = results[verb]
    visit(page, tmp_path, render(result, ".html"))
    assert page.text_content(".verdict") == result.summary().verdict
    assert page.locator(".notes li").all_text_contents() == list(result.notes)
    assert page.locator("h2").all_text_contents() == ["Notes", "Pictures", "Tables"]
    ids = page.eval_on_selector_all("figure", "all => all.map(each => each.id)")
    assert ids == [f"picture-{kind}" for kind in KINDS[verb]]
    assert page.evaluate(OVERLAPS) == []

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(
        "() => [...document.querySelectorAll('.main-svg')].every(each => each.clientWidth <= 390)"
    )
    page.wait_for_function(f"() => ({OVERLAPS})().length === 0")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390


def test_a_map_in_three_dimensions_is_drawn_with_its_names(page, tmp_path, rng):
    table = pd.DataFrame(rng.normal(size=(7, 3)), index=AWKWARD)
    visit(page, tmp_path, render(pp.embed(table, dims=3, method="classical"), ".html"))
    page.wait_for_selector(".annotation-text")
    assert page.locator("#picture-map canvas").count() == 1
    assert {AWKWARD[1], AWKWARD[3]} <= set(page.locator(".annotation-text").all_text_contents())


def test_pointing_at_an_outlier_names_it(page, tmp_path, rng):
    table = pd.DataFrame({"name": [f"{AWKWARD[1]} {k}" for k in range(30)], "x": range(30)})
    table["y"] = np.where(table["x"] == 12, 50, rng.normal(size=30))
    visit(page, tmp_path, render(pp.fit("y ~ x", table), ".html"))
    outlier = page.locator("#picture-fit .point").nth(29)
    assert tooltip(page, outlier) == [f"{AWKWARD[1]} 12", "x: 12", "y: 50"]
    assert page.locator("#table-rows .flagged th").all_text_contents() == [f"{AWKWARD[1]} 12"]


def test_a_million_rows_make_a_small_page_with_every_flagged_row(rng):
    x = rng.normal(size=1_000_000)
    fit = pp.fit(x, x + rng.standard_t(3, len(x)))
    page = render(fit, ".html").decode()
    assert len(page.encode()) < 15e6
    assert "of 1,000,000 rows: all" in page
    sheet = page.partition('id="table-rows"')[2].partition('application/json">')[2]
    data = json.loads(sheet.partition("</script>")[0])
    assert len(fit.flagged) > 1000
    assert [int(data["rows"][k][0]) for k in data["flagged"]] == list(fit.flagged.index)


@pytest.mark.parametrize("verb", KINDS)
def test_both_libraries_draw_every_picture(verb, results):
    for kind, draw in pictures(results[verb]).items():
        title = draw().title
        assert pp.plot(results[verb], kind).layout.title.text == title
        assert title in ElementTree.fromstring(render(results[verb], ".svg", kind)).itertext()


def test_matplotlib_gets_the_same_points_on_equal_axes(results):
    axes = pp.plot(results["embed"], library="matplotlib").axes[0]
    at = np.vstack([each.get_offsets() for each in axes.collections])
    np.testing.assert_array_equal(
        np.sort(at, axis=0), np.sort(results["embed"].coordinates, axis=0)
    )
    assert axes.get_aspect() == 1


def test_the_command_writes_a_page_and_the_chosen_picture(command, examples, tmp_path):
    page, image = tmp_path / "a.html", tmp_path / "a.svg"
    arguments = "-o", page, "-o", image, "--picture", "loops"
    assert command("adjust", examples / "triangle.csv", *arguments).status == 0
    assert 'id="picture-network"' in page.read_text("utf-8")
    assert "Loop closures" in image.read_text("utf-8")


@pytest.mark.parametrize("suffix", [".html", ".svg", ".png"])
def test_the_same_result_gives_the_same_file(levelling, suffix):
    assert render(levelling, suffix) == render(levelling, suffix)


def test_a_wrong_name_lists_the_pictures_and_writes_nothing(levelling, tmp_path):
    with pytest.raises(pp.InputError, match="network, residuals, loops"):
        pp.write(levelling, tmp_path / "a.png", picture="qq")
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(pp.InputError, match="DataFrame has no pictures"):
        pp.plot(levelling.points)


def test_a_page_needs_no_matplotlib_and_an_image_says_how_to_get_it(levelling, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert render(levelling, ".html").startswith(b"<!doctype html>")
    with pytest.raises(MissingExtraError, match=r"\[plot\]"):
        render(levelling, ".png")


@pytest.mark.parametrize("verb", KINDS)
def test_a_notebook_gets_a_compact_block_without_scripts(verb, results):
    block = results[verb]._repr_html_()
    assert len(block) < 20_000
    assert "<script" not in block
    assert "<table>" in block
    assert ", ".join(KINDS[verb]) in block
