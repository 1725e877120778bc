"""Users' labels stay text in every output."""

from xml.etree import ElementTree

import pandas as pd

from perpend.output.pictures.layout import laid_out
from perpend.output.pictures.shading import shadings
from perpend.output.pictures.static import as_image
from perpend.output.pictures.style import short
from perpend.output.report.notebook import as_block
from perpend.output.report.page import as_page
from tests.reports.helpers import AWKWARD, awkward_picture, summary_of, tooltip, visit

FRAME = pd.DataFrame({AWKWARD[1]: AWKWARD, "n": range(7)}, index=AWKWARD)
TEXT = " ".join(AWKWARD)


def test_a_page_shows_labels_as_typed(page, tmp_path):
    visit(page, tmp_path, as_page(summary_of(FRAME, TEXT), {"all": awkward_picture()}, {}))
    assert page.title() == TEXT
    for selector in ("h1", ".verdict", ".notes li", "dt", "figcaption p", ".sheet h3"):
        assert page.text_content(selector) == TEXT
    assert page.locator("option").all_text_contents() == [AWKWARD[0], AWKWARD[3]]
    assert page.text_content(".g-xtitle") == AWKWARD[3]
    names = page.locator(".plot").last.locator(".ytick text").all_text_contents()
    assert names == [short(label) for label in AWKWARD]
    assert set(page.locator(".textpoint").all_text_contents()) == set(names)

    points = page.locator(".trace").nth(2).locator(".point")
    for k, label in enumerate(AWKWARD):
        detail, shade = f"{AWKWARD[5]}: {AWKWARD[6 - k]}", f"{AWKWARD[0]}: {short(label)}"
        assert tooltip(page, points.nth(k)) == [label, detail, shade]

    assert page.locator("tbody th").all_text_contents() == AWKWARD
    page.get_by_role("button", name="Sort by n", exact=True).click()
    assert page.locator("tbody th").all_text_contents() == AWKWARD
    assert page.evaluate("window.ran") is None
    assert page.locator("main b, main img").count() == 0


def test_a_notebook_shows_labels_as_typed(page):
    page.set_content(as_block(summary_of(FRAME, TEXT), []))
    assert page.text_content(".mathjax_ignore .verdict") == TEXT
    assert page.locator("tbody th").all_text_contents() == AWKWARD
    assert page.locator("script, b, img").count() == 0


def test_an_svg_file_shows_labels_as_typed():
    picture = laid_out(awkward_picture())
    root = ElementTree.fromstring(as_image(picture, shadings(picture)[0], ".svg"))
    texts = [each.text for each in root.findall(".//{*}text")]
    for label in AWKWARD:
        assert texts.count(short(label)) >= 3  # Beside its point, on an axis and in the legend.
    assert not root.findall(".//{*}script")


def test_control_characters_are_spelled_out():
    picture = awkward_picture()
    picture = laid_out(type(picture)("a\x00b\u202ec", "", picture.panels))
    root = ElementTree.fromstring(as_image(picture, None, ".svg"))
    assert r"a\x00b\u202ec" in root.itertext()
