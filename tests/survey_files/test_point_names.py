import pickle

import numpy as np
import pytest

import perpend as pp
from perpend.network.model import Role
from tests.survey_files.helpers import M5, gsi, legs, read, saved, table


@pytest.fixture
def opened(tmp_path):
    return lambda text, **options: read(saved(tmp_path, "a.dat", str(text)), **options)


def names(survey):
    return set(survey.network.points.names)


def there_and_back(height):
    """Return two lines, whose turning points are both called 1."""
    return (
        M5().line(("RP1", 10), ("1", 11), ("RP2", 12)).line(("RP2", 12), ("1", height), ("RP1", 10))
    )


def test_a_true_revisit_is_joined_and_listed(opened):
    survey = opened(there_and_back(11.001))
    row = table(survey, "names").loc["1@2"]
    assert names(survey) == {"RP1", "1", "RP2"}
    assert (row["joined"], row["discrepancy_mm"]) == (True, pytest.approx(1))


@pytest.mark.parametrize("height", [11.02, 12.0, 10.4])
def test_a_reused_number_is_split_but_never_silently(opened, height):
    survey = opened(there_and_back(height))
    row = table(survey, "names").loc["1@2"]
    assert names(survey) == {"RP1", "1", "1@2", "RP2"}
    assert (row["joined"], row["discrepancy_mm"]) == (False, pytest.approx(1000 * (height - 11)))
    assert "1@2=1@1" in survey.notes[0]
    assert "blunder" in survey.notes[0]


@pytest.mark.parametrize("mark", ["RP1", "1"])
def test_a_loop_with_a_blunder_stays_a_loop(opened, mark):
    survey = opened(M5().line((mark, 10), ("7", 11), ("8", 11.5), (mark, 11)))
    assert names(survey) == {mark, "7", "8"}
    assert table(survey, "lines")["closure_mm"].tolist() == pytest.approx([1000])
    assert any("joined although their heights differ" in note for note in survey.notes)


def test_a_name_reused_within_a_line(opened):
    survey = opened(M5().line(("A", 10), ("1", 11), ("2", 12), ("1", 13), ("B", 14)))
    assert [leg[1] for leg in legs(survey)] == ["1", "2", "1@1#2", "B"]


def test_a_name_that_was_never_changed_joins_only_the_ends(opened):
    survey = opened(M5().line(("K", 10), ("K", 10.5), ("K", 10.002), ("K", 10.501), ("K", 10.001)))
    assert len(names(survey)) == 4
    assert legs(survey)[-1][1] == "K"


def test_nearly_equal_names_are_joined_only_if_their_heights_are(opened):
    for height, expected in [(10.001, {"RP1", "BM"}), (13, {"RP1", "BM", "rp 01"})]:
        survey = opened(M5().line(("RP1", 10), ("BM", 11)).line(("BM", 11), ("rp 01", height)))
        assert names(survey) == expected
        assert "rp 01" in survey.notes[0]


def test_lines_with_arbitrary_start_heights_connect_by_their_marks(opened):
    file = M5().line(("RP1", 10), ("1", 11), ("RP2", 12), start=0)
    file.line(("rp2", 12), ("1", 11), ("RP1", 10), start=0)
    assert names(opened(file)) == {"RP1", "1", "RP2"}


def test_unrelated_lines_are_not_tied_by_a_turning_point(opened):
    file = M5().line(("A", 10), ("1", 11), ("B", 12)).line(("C", 30), ("1", 31), ("D", 32))
    assert "1@2" in names(opened(file))


def test_many_lines_on_flat_ground_keep_their_turning_points(opened, rng):
    file, true = M5(), []
    for line in range(30):
        heights = rng.uniform(9.9, 10.1, 6).round(4)
        file.line((f"RP{line}", 10), *zip("123456", heights, strict=True), (f"RP{line + 1}", 10))
        true += heights.tolist()
    assert len(names(opened(file))) == 31 + len(true)


def test_lines_from_one_mark_do_not_share_a_peg_whose_height_agrees_by_chance(opened, rng):
    file = M5()
    for line in range(3):
        heights = 10 + 0.02 * line + rng.uniform(0, 0.01, 8).round(4)
        heights[[0, 4]] = 10.1
        file.line(("RP0", 10), *zip("12345678", heights, strict=True), (f"RP{line + 1}", 10))
    assert len(names(opened(file))) == 4 + 3 * 8


def test_a_return_along_the_same_pegs_is_found_among_many_lines(opened):
    file = M5()
    for line in range(6):
        way = [
            (f"RP{line}", line),
            ("1", line + 0.3),
            ("2", line + 0.6),
            (f"RP{line + 1}", line + 1),
        ]
        file.line(*way).line(*reversed(way))
    assert len(names(opened(file))) == 7 + 2 * 6


def test_the_user_joins_splits_renames_and_chooses(opened):
    differing, agreeing = there_and_back(11.02), there_and_back(11)
    for join in ("1", "1@2=1@1", [("1@1", "1@2"), "1"]):
        assert names(opened(differing, join=join)) == {"RP1", "1", "RP2"}
    assert names(opened(agreeing, split="1")) == {"RP1", "1", "1@2", "RP2"}
    assert names(opened(agreeing, split="RP1@2")) == {"RP1", "1", "RP1@2", "RP2"}
    assert names(opened(differing, rename={"1@2": "PEG", "RP1": "X"})) == {"X", "1", "PEG", "RP2"}
    assert list(opened(differing, lines=2).network.observations.ids) == ["L2-1", "L2-2"]


@pytest.mark.parametrize(
    "option", [{"lines": 3}, {"split": "9"}, {"join": "9=1"}, {"rename": "9=A"}]
)
def test_an_option_that_matches_nothing_is_refused(opened, option):
    with pytest.raises(pp.InputError, match=r"9|no line 3"):
        opened(there_and_back(11), **option)


def test_a_mistyped_height_is_reported_and_moves_nothing(examples):
    result = pp.adjust(examples / "field.dat")
    assert result.lines["passed"].tolist() == [True, False, True]
    assert result.lines.loc["2", "closure_mm"] == pytest.approx(4000, abs=2)
    heights = result.points.loc[["RP1", "RP3", "DOOR"], "z"]
    assert heights.tolist() == pytest.approx([84.312, 85.066, 85.603], abs=0.002)
    assert pickle.loads(pickle.dumps(result)).names.equals(result.names)


def test_typed_heights_are_control_only_on_request(examples):
    path = examples / "field.dat"
    assert not (read(path).network.points.roles == Role.FIXED).any()
    with pytest.raises(pp.InputError, match=r"RP3 was typed as 81.06600 m in line 2 and as 85"):
        read(path, typed_heights=True)
    points = read(path, typed_heights=True, fixed={"RP3": 85.066}).network.points
    held = np.flatnonzero(points.roles[:, 2] == Role.FIXED)
    assert points.coordinates[held, 2].tolist() == pytest.approx([84.312, 86.745, 85.066])


def test_files_of_every_kind_make_one_network(tmp_path):
    paths = [
        saved(tmp_path, "mon.dat", str(M5().line(("A", 10), ("1", 10.5), ("B", 11)))),
        saved(tmp_path, "tue.gsi", gsi(("B", 0), ("1", 0.5), ("C", 1))),
        saved(tmp_path, "old.csv", "from,to,dh,length_km\nC,A,-2.0,0.1\n"),
    ]
    result = pp.adjust(paths, fixed={"A": 10})
    assert list(result.lines.index) == ["mon:1", "tue:1"]
    assert result.dof == 1
    assert result.points.loc[["C", "1@tue:1"], "z"].tolist() == pytest.approx([12, 11.5])


def test_a_turning_point_that_a_table_also_names_is_noted(tmp_path):
    paths = [
        saved(tmp_path, "a.gsi", gsi(("A", 0), ("1", 0.5), ("B", 1))),
        saved(tmp_path, "b.csv", "from,to,dh,length_km\n1,A,7.0,0.1\n"),
    ]
    assert any("Turning point 1@1 was joined" in note for note in read(paths).notes)
    assert names(read(paths, rename="1@1=PEG")) == {"A", "PEG", "B", "1"}
