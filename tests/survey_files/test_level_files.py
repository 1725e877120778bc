import pytest

from perpend import InputError
from tests.survey_files.helpers import M5, gsi, legs, read, saved, table

VISITS = [("BM1", 50.0), ("1", 50.4), ("2", 49.7), ("3", 50.1), ("BM2", 51.0)]
LEGS = [("BM1", "1", 0.4), ("1", "2", -0.7), ("2", "3", 0.4), ("3", "BM2", 0.9)]


@pytest.fixture
def opened(tmp_path):
    return lambda text, **options: read(saved(tmp_path, "a.dat", str(text)), **options)


def assert_is_the_line(survey, tolerance, km):
    assert [leg[:2] for leg in legs(survey)] == [leg[:2] for leg in LEGS]
    assert survey.network.observations.value == pytest.approx(
        [leg[2] for leg in LEGS], abs=tolerance
    )
    line = table(survey, "lines").iloc[0]
    assert line["adds_up"]
    assert (line["start_height"], line["length_km"]) == pytest.approx((50, km), abs=1e-3)


@pytest.mark.parametrize("method", ["BF", "BFFB", "aBF", "aBFFB"])
@pytest.mark.parametrize(("width", "unit"), [(8, "8"), (16, "6"), (8, "0"), (16, "7"), (8, "1")])
def test_gsi(opened, method, width, unit):
    survey = opened(gsi(*VISITS, method=method, width=width, unit=unit))
    assert_is_the_line(survey, 4e-4 if unit in "17" else 1e-9, 0.2)
    assert any("in feet" in note for note in survey.notes) == (unit in "17")


@pytest.mark.parametrize("method", ["BF", "BFFB", "aBFFB"])
def test_gsi_without_its_starting_word(opened, method):
    assert_is_the_line(opened(gsi(*VISITS, method=method).partition("\n")[2]), 1e-9, 0.2)


def test_a_gsi_intermediate_sight_and_its_height_leave_the_sum_alone(opened):
    text = (
        gsi(*VISITS[:2])
        + "110009+0000DOOR 32...8+00500000 333.08+00100000\n110010+0000DOOR 83..08+05090000\n"
    )
    survey = opened(text)
    assert legs(survey) == [("BM1", "DOOR", 0.9), ("BM1", "1", 0.4)]
    assert table(survey, "lines")["adds_up"].all()


@pytest.mark.parametrize("method", ["BF", "BFFB", "BFBF", "BBFF", "FBBF", "aBF", "aBFFB"])
@pytest.mark.parametrize(
    "style", [{}, {"unit": "ft"}, {"german": True}, {"decimals": 4, "time": "09:41:075"}]
)
def test_m5(opened, method, style):
    assert_is_the_line(opened(M5(**style).line(*VISITS, method=method)), 1e-5, 0.24)


def test_a_full_width_name_runs_into_its_code(opened):
    file = M5()
    file.start("ABCDEFGH", 10)
    file.record("ABCDEFGH", code="12345", Rb=1.5, HD=20)
    file.record("BM 2", code="12345", Rf=1.0, HD=20)
    assert legs(opened(file)) == [("ABCDEFGH", "BM 2", 0.5)]


@pytest.mark.parametrize("mark", ["#####", ""])
def test_a_repeated_foresight_replaces_the_first(opened, mark):
    file = M5()
    file.start("A", 10)
    file.record("A", Rb=1.5, HD=20)
    file.record("B", code=mark, Rf=1.2, HD=20)
    file.record("B", code=mark, Z=10.3)
    file.text("Measurement repeated")
    file.record("B", Rf=1.0, HD=20)
    file.end("B", 0.5)
    survey = opened(file)
    assert legs(survey) == [("A", "B", 0.5)]
    assert any("a repeat replaced" in note for note in survey.notes) == (not mark)


@pytest.mark.parametrize(("written", "rise"), [(-1.0, 2.5), (1.0, 2.5), (1.0, 0.5)])
def test_an_inverted_rod_agrees_with_the_instruments_sum(opened, written, rise):
    file = M5()
    file.start("A", 10)
    file.record("A", Rb=1.5, HD=20)
    file.text("Inverted rod")
    file.record("ROOF", Rf=written, HD=20)
    file.text("Normal rod")
    file.station("ROOF", "B", 0.25)
    file.end("B", rise + 0.25)
    assert legs(opened(file)) == [("A", "ROOF", rise), ("ROOF", "B", 0.25)]


def test_a_continued_line_keeps_its_sum(opened):
    file = M5().line(("A", 10), ("B", 11), closing=11).line(("C", 20), ("D", 22))
    file.number = 1
    file.text("Cont-Line")
    file.record("B", Z=11)
    file.station("B", "E", 0.5)
    file.end("E", 1.5, 11.501, 11.5)
    line = table(opened(file), "lines").loc["1"]
    assert (line["to"], line["stations"], line["adds_up"]) == ("E", 2, True)
    assert line["closure_mm"] == pytest.approx(-1)


def test_sights_from_a_single_backsight_get_heights(opened):
    file = M5()
    file.text("Backsight measurement")
    file.record("BM", Z=10)
    file.record("BM", R=1.5, HD=10)
    file.record("P", Rz=1.25, HD=10, Z=10.25)
    survey = opened(file)
    assert legs(survey) == [("BM", "P", 0.25)]
    assert survey.network.points.coordinates[:, 2].tolist() == [10, 10.25]


@pytest.mark.parametrize(
    "edited",
    [
        str(M5().line(*VISITS)).replace("1.15000", "1.15100"),
        gsi(*VISITS).replace("+00080000", "+00079900"),
    ],
    ids=["m5", "gsi"],
)
def test_readings_that_miss_the_instruments_sum_are_the_first_note(opened, edited):
    survey = opened(edited)
    assert "do not add up" in survey.notes[0]
    assert not table(survey, "lines")["adds_up"].any()


def test_a_line_that_stops_at_a_backsight_says_so(opened):
    file = M5()
    file.start("A", 10)
    file.station("A", "B", 0.5)
    file.record("B", Rb=1.5, HD=20)
    survey = opened(file)
    assert legs(survey) == [("A", "B", 0.5)]
    assert "1 reading outside any complete station was not used (line 5" in survey.notes[-1]


def test_unbalanced_sights_are_flagged(opened):
    file = M5()
    file.start("A", 10)
    file.station("A", "B", 0.5, lengths=(40, 20))
    file.station("B", "C", 0.5, lengths=(21, 20))
    survey = opened(file)
    assert table(survey, "sights")["unbalanced"].tolist() == [True, False]
    assert "at station L1-1 (+20.0 m)" in survey.notes[0]
    assert "over line 1 (+21.0 m)" in survey.notes[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (gsi(*VISITS)[:-7], "line 14: word 83 needs"),
        (str(M5().line(*VISITS))[:-60], "line 16: this is not a whole M5 record"),
        (str(M5().line(*VISITS)).replace("1.15000", "1.15O00"), "line 6: 'Rb 1.15O00 m'"),
        ("110001+00000001 21.322+10000000 22.322+10000000\n", "no backsight with a foresight"),
    ],
    ids=["cut gsi", "cut m5", "letter", "total station"],
)
def test_a_damaged_file_is_refused(opened, text, message):
    with pytest.raises(InputError, match=message):
        opened(text)


def test_the_outside_samples(reference):
    assert legs(read(reference / "levels" / "dna_data.gsi")) == [("G", "1", 0.109045)]
    lines = table(read(reference / "levels" / "loop.dat"), "lines")
    assert lines["dh"].tolist() == pytest.approx([1.01098, -1.01140])
    assert lines["closure_mm"].tolist() == pytest.approx([-0.02, -0.40])
    assert lines["adds_up"].all()


def test_no_break_spaces_and_trimmed_lines(opened):
    text = str(M5().line(*VISITS)).replace(" \r\n", "\n").replace(" ", "\xa0")
    assert_is_the_line(opened(text.replace("For\xa0", "For ", 1)), 1e-9, 0.24)


def test_a_line_continued_from_another_file_is_not_held_to_the_whole_sum(opened):
    file = M5()
    file.number = 4
    file.text("Cont-Line")
    file.station("B", "C", 0.5)
    file.end("C", 1.5)
    survey = opened(file)
    assert (legs(survey), survey.notes) == ([("B", "C", 0.5)], ())


def test_lines_are_found_in_an_unknown_language(opened):
    text = str(M5().line(*VISITS).line(("C", 7), ("D", 8)))
    lines = table(opened(text.replace("Start-Line", "Debut-Chem").replace("End-", "Fin-")), "lines")
    assert lines["start_height"].tolist() == [50, 7]


@pytest.mark.parametrize("width", [8, 16])
def test_a_gsi_name_may_look_like_the_start_of_a_word(opened, width):
    assert legs(opened(gsi(("1-2", 0), ("3+50", 1), width=width))) == [("1-2", "3+50", 1)]
