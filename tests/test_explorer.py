"""The explorer, driven in a browser as a reader would, and checked against the library."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import perpend as pp
from perpend.cli.app import run

SHOWN = 6e-4  # Numbers are shown to three decimals.


@pytest.fixture(scope="module")
def explorer_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("explorer") / "explorer.html"
    assert run(["explore", "--no-open", "-o", str(path)]) == 0
    return path


@pytest.fixture
def explorer(page, explorer_file):
    page.goto(explorer_file.as_uri())
    return page


def read(page, *ids):
    texts = ",".join(page.text_content(f"#{each}").strip("()") for each in ids)
    return [float(text.replace("−", "-")) for text in texts.split(",")]


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def project(page):
    page.click("#project")
    expect(page.locator("#line-remark")).not_to_contain_text("Press Project")
    expect(page.locator("#pythagoras-sign")).to_have_text("=")


def hat_matrix(page):
    cells = page.locator("#hat td").all_text_contents()
    return np.array([float(cell.replace("−", "-")) for cell in cells]).reshape(3, 3)


def test_the_command_opens_the_page_that_it_wrote(command, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.chdir(tmp_path)
    assert command("explore").status == 0
    assert opened == [next(tmp_path.glob("*.html")).resolve().as_uri()]
    assert command("explore", "-o", "data.csv").status == 2


def test_project_reaches_the_worked_example_and_shows_the_right_angle(explorer):
    total, least, excess = read(explorer, "sum", "least-sum", "excess")
    assert excess > 0.1
    assert total == pytest.approx(least + excess, abs=2 * SHOWN)
    expect(explorer.locator(".right-angle")).to_have_count(0)
    project(explorer)
    expect(explorer.locator(".right-angle")).to_have_count(1)
    assert read(explorer, "a-value", "b-value", "r-dot-1", "r-dot-x") == [0.667, 0.5, 0, 0]
    assert read(explorer, "y-squared", "fit-squared", "r-squared-length") == [9, 8.833, 0.167]
    assert read(explorer, "r-squared", "angle") == [0.75, 30]


def test_dragged_points_give_the_librarys_fit(explorer):
    first, second = centre(explorer, "#point-1"), centre(explorer, "#point-2")
    one_unit = second - first  # From (1, 1) to (2, 2).
    drag(explorer, first, first + one_unit * [-0.5, 2.25])
    explorer.press("#point-3", "ArrowRight")
    project(explorer)
    fit = pp.fit("y ~ x", {"x": [0.5, 2, 3.05], "y": [3.25, 2, 2]})
    assert_allclose(read(explorer, "a-value", "b-value"), fit.terms["estimate"], atol=SHOWN)
    assert_allclose(read(explorer, "r-squared"), fit.r_squared, atol=SHOWN)
    assert_allclose(np.diag(hat_matrix(explorer)), fit.rows["leverage"], atol=SHOWN)


@pytest.mark.parametrize("knob", ["intercept-knob", "slope-knob", "theta-knob"])
def test_moving_the_line_changes_the_sum_of_squares(explorer, knob):
    before = read(explorer, "a-value", "b-value")
    start = centre(explorer, f"#{knob}")
    drag(explorer, start, start - [0, 40])
    a, b = read(explorer, "a-value", "b-value")
    assert [a, b] != before
    residual = np.array([1, 2, 2]) - a - b * np.array([1, 2, 3])
    assert_allclose(read(explorer, "sum"), residual @ residual, atol=0.02)


def test_points_on_a_line_or_a_vertical(explorer):
    explorer.click("#preset-straight")
    expect(explorer.locator("#line-remark")).to_contain_text("lies in the plane")
    assert read(explorer, "least-sum", "r-squared") == [0, 1]

    explorer.click("#preset-vertical")
    project(explorer)
    expect(explorer.locator(".column-line")).to_have_count(1)
    design = np.array([[1, 2]] * 3)
    shortest = np.linalg.pinv(design) @ [1, 2, 3.5]
    assert_allclose(read(explorer, "a-value", "b-value"), shortest, atol=SHOWN)
    assert_allclose(hat_matrix(explorer), design @ np.linalg.pinv(design), atol=SHOWN)


def test_observation_space_turns_but_never_shows_the_plane_edge_on(explorer):
    def plane():
        points = explorer.get_attribute("#observation-space .area", "points")
        return np.array([point.split(",") for point in points.split()], dtype=float)

    first = plane()
    start = centre(explorer, "#observation-space")
    drag(explorer, start, start + np.array([60, 0]))
    assert not np.allclose(plane(), first)
    for _ in range(20):
        explorer.press("#observation-space", "ArrowUp")
    sides = np.diff(plane()[:3], axis=0)
    assert abs(np.linalg.det(sides)) > 0.3 * np.linalg.norm(sides, axis=1).prod()


@pytest.mark.parametrize(
    ("rises", "lengths"), [([1.25, 0.64, 1.896], [1, 1, 1]), ([-2.31, 0.705, -1.62], [0.4, 2, 3.5])]
)
def test_both_solutions_of_the_triangle_are_the_librarys(explorer, rises, lengths):
    for run_number, (rise, length) in enumerate(zip(rises, lengths, strict=True), start=1):
        explorer.fill(f"#rise-{run_number}", str(rise))
        explorer.fill(f"#length-{run_number}", str(length))
    runs = {"from": ["Rp", "B", "Rp"], "to": ["B", "C", "C"], "dh": rises, "length_km": lengths}
    adjusted = pp.adjust(pd.DataFrame(runs), fixed={"Rp": 100.0})
    for method in ("heights", "condition"):
        heights = read(explorer, f"{method}-b", f"{method}-c")
        assert_allclose(heights, adjusted.points.loc[["B", "C"], "z"], atol=6e-5, rtol=0)
        assert_allclose(read(explorer, f"{method}-v"), adjusted.observations["residual"], atol=0.06)
    assert_allclose(read(explorer, "redundancies"), adjusted.observations["redundancy"], atol=SHOWN)

    explorer.fill("#length-1", "0")
    expect(explorer.locator("#triangle-remark")).to_contain_text("a length of")
    expect(explorer.locator("#heights-b")).to_have_text("–")


def test_the_replays_play_to_the_known_results(explorer):
    assert_allclose(read(explorer, "sammon-stress"), 0.44, atol=0.02)
    explorer.click("#simplex-play")
    expect(explorer.locator("#simplex-position")).not_to_contain_text("step 0")
    for name in ("simplex", "valley", "golden"):
        explorer.press(f"#{name}-slider", "End")
    assert_allclose(read(explorer, "sammon-stress"), 0.13, atol=0.01)
    assert_allclose(read(explorer, "conjugate-at", "steepest-end"), [1, 1, 0.91, 0.83], atol=2e-6)
    assert read(explorer, "shrunk", "evaluations") == [123, 12]

    explorer.press("#hidden-slider", "ArrowRight")
    expect(explorer.locator("#hidden-share")).to_have_text("50%")
    truth, mean, local = read(explorer, "truth-deviation", "mean-deviation", "local-deviation")
    assert mean == pytest.approx(truth * np.sqrt(0.5), abs=0.06)
    assert local == pytest.approx(truth, abs=0.06)


def test_answers_open_by_keyboard_and_the_python_runs(explorer):
    answer = explorer.locator("#questions details p").first
    expect(answer).to_be_hidden()
    explorer.locator("#questions summary").first.press("Enter")
    expect(answer).to_be_visible()
    programs = explorer.locator("pre code").all_text_contents()
    assert len(programs) == 5
    for program in programs:
        exec(program, {})


def test_nothing_overflows_a_phone(explorer):
    explorer.set_viewport_size({"width": 360, "height": 740})
    assert explorer.evaluate("document.documentElement.scrollWidth") == 360
