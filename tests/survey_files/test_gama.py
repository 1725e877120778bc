import json

import numpy as np
import pytest

import perpend as pp
from perpend import InputError
from perpend.formats.survey.gama import read_gama
from perpend.network.model import UNIT_SIZES, Frame, Kind, Role, Unit
from tests.survey_files.helpers import gama, legs, read, saved

ARCSECOND, CC = np.pi / 648_000, np.pi / 2_000_000
DH = '<height-differences><dh from="A" to="B" val="1.5" dist="4"/></height-differences>'


def network(*arguments, **options):
    return read_gama("a.gkf", gama(*arguments, **options)).network


def test_defaults_and_a_deviation_from_length():
    found = network(DH)
    assert (found.sigma0, found.sigma_known, found.level, found.frame) == (10, False, 0.95, Frame())
    assert found.observations.sigma.tolist() == [0.02]


def test_stated_conventions():
    found = network(
        DH, network='axes-xy="en" angles="right-handed"', parameters='sigma-act=" apriori "'
    )
    assert (found.frame, found.sigma_known) == (Frame("en", clockwise=False), True)


def test_default_deviations_follow_each_angles_unit_and_each_distance():
    found = network(
        '<obs from="A"><direction to="B" val="50"/><direction to="C" val="45-00-00"/>'
        '<distance to="B" val="2000"/><s-distance to="B" val="3000" stdev="1"/></obs>',
        'direction-stdev="3" distance-stdev="5 2 2"',
    ).observations
    assert found.value[:2] == pytest.approx([np.pi / 4] * 2)
    assert found.sigma == pytest.approx([3 * CC, 3 * ARCSECOND, 0.013, 0.001])


def test_each_section_has_its_own_defaults():
    sight = '<obs from="A"><distance to="B" val="1"/></obs>'
    again = '</points-observations><points-observations distance-stdev="7">'
    found = network(sight + again + sight, 'distance-stdev="2"').observations
    assert found.sigma.tolist() == [0.002, 0.007]


def test_each_cluster_is_a_set_and_gives_its_station_and_height():
    cluster = (
        '<obs from=" A" from_dh="1.5"><direction to="B" val="0"/>'
        '<z-angle from="C" to="B" val="99" from_dh="1.2" to_dh="2" stdev="1"/></obs>'
    )
    found = network(cluster * 2, 'direction-stdev="1"')
    rows = found.observations
    assert rows.direction_set.tolist() == [0, -1, 1, -1]
    assert list(found.points.names[rows.start]) == ["A", "C"] * 2
    assert rows.instrument_height.tolist() == [1.5, 1.2] * 2
    assert rows.target_height.tolist() == [0, 2] * 2


@pytest.mark.parametrize("arms", ['bs="B" fs="C"', 'to="B" rs="C"'])
def test_the_arms_of_an_angle(arms):
    found = network(f'<obs from="A"><angle {arms} val="10" stdev="1"/></obs>')
    names, rows = found.points.names, found.observations
    assert (names[rows.backsight[0]], names[rows.end[0]]) == ("B", "C")


def test_roles_from_repeated_declarations():
    points = network(
        '<point id="A" x="1" y="2" fix="XY"/><point id="A" z="3" adj="xyZ"/>'
        '<point id="C" adj="z"/>' + DH
    ).points
    assert list(points.names) == ["A", "C", "B"]
    assert points.coordinates[0].tolist() == [1, 2, 3]
    assert points.roles.tolist() == [
        [Role.FIXED, Role.FIXED, Role.DATUM],
        [Role.UNUSED, Role.UNUSED, Role.FREE],
        [Role.UNUSED] * 3,
    ]


def test_a_banded_covariance_matrix():
    found = network(
        DH + '<vectors><vec from="A" to="B" dx="1" dy="2" dz="3"/>'
        '<cov-mat dim="3" band="1">4 3 9 -6 16</cov-mat></vectors>'
    )
    assert found.observations.kind[1:].tolist() == [Kind.DX, Kind.DY, Kind.DZ]
    assert found.observations.sigma[1:].tolist() == [0.002, 0.003, 0.004]
    pairs = found.correlations
    assert (pairs.first.tolist(), pairs.second.tolist()) == ([1, 2], [2, 3])
    assert pairs.coefficient.tolist() == [0.5, -0.5]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (DH.replace("1.5", "1.5x"), "line 6: val cannot be '1.5x'"),
        (DH.replace("1.5", "nan"), "val cannot be 'nan'"),
        (DH.replace("dist", "stdv"), "no attribute 'stdv'"),
        (DH.replace('dist="4"', ""), "has no deviation"),
        (DH.replace('"B"', '"A"'), "one point twice"),
        (DH.replace("/>", ">"), "line 6: the XML is broken"),
        (DH + "<distance/>", "<distance> cannot stand in <points-observations>"),
        (DH + '<point id="A" fix="z"/>', "no value to fix it at"),
        (DH.replace("/>", '/><cov-mat dim="2" band="0">1 1</cov-mat>'), 'needs dim="1"'),
        (DH.replace("/>", '/><cov-mat dim="1" band="0">1 1</cov-mat>'), "but has 2"),
        ("", "no observations"),
    ],
)
def test_a_fault_is_named(body, message):
    with pytest.raises(InputError, match=message):
        network(body)


def test_a_named_dtd_is_not_read_and_its_entities_are_refused(tmp_path):
    dtd = saved(tmp_path, "own.dtd", '<!ENTITY digit "7"><!ATTLIST dh stdev CDATA "1">')
    text = gama(DH).replace("<gama-local>", f'<!DOCTYPE gama-local SYSTEM "{dtd}"><gama-local>')
    assert read_gama("a.gkf", text).network.observations.sigma.tolist() == [0.02]
    with pytest.raises(InputError, match="undefined entity"):
        read_gama("a.gkf", text.replace("1.5", "1&digit;.5"))


def test_entity_definitions_are_refused():
    text = gama(DH).replace("<gama-local>", '<!DOCTYPE gama-local [<!ENTITY a "1">]><gama-local>')
    with pytest.raises(InputError, match="never expanded"):
        read_gama("a.gkf", text)


def test_depth_is_limited():
    def described(depth):
        markup = "<description>" + "<b>" * depth + "</b>" * depth + "</description>"
        return read_gama("a.gkf", gama(DH).replace("<parameters", markup + "<parameters"))

    assert len(described(3).network.observations) == 1
    with pytest.raises(InputError, match="limit of 32"):
        described(100_000)


@pytest.mark.parametrize(
    ("declared", "actual"),
    [
        ("iso-8859-2", "iso-8859-2"),
        ("cp-1250", "cp1250"),
        ("iso-8859-2", "utf-8"),
        ("utf-8", "utf-16"),
    ],
)
def test_encodings(tmp_path, declared, actual):
    text = gama(DH.replace('"A"', '"Kříž"')).replace('"1.0"', f'"1.0" encoding="{declared}"')
    assert legs(read(saved(tmp_path, "a.xml", text, actual))) == [("Kříž", "B", 1.5)]


def test_axes_may_not_contradict_the_file(tmp_path):
    path = saved(tmp_path, "a.gkf", gama('<obs><azimuth from="A" to="B" val="1" stdev="1"/></obs>'))
    with pytest.raises(InputError, match="states its own axes"):
        read(path, axes="en")


def test_observations_agree_with_those_that_gama_read(reference):
    compared = 0
    for path in sorted((reference / "gama").glob("*.gkf")):
        answer = json.loads(path.with_suffix(".json").read_text())
        rows = read(path).network.observations
        assert len(rows) == answer["observations_in_file"], path.name
        if len(rows) == answer["equations"]:
            value = rows.value / np.where(rows.unit == Unit.METRE, 1, UNIT_SIZES[Unit.GON])
            theirs = np.array([row["observed"] for row in answer["observations"]])
            unreduced = ~np.isin(rows.kind, (Kind.SLOPE_DISTANCE, Kind.ZENITH_ANGLE))
            difference = (value - theirs + 200) % 400 - 200
            assert difference[unreduced] == pytest.approx(0, abs=1e-6), path.name
            compared += 1
    assert compared > 60


SIDE = '<obs from="A"><distance to="B" val="100.003" stdev="2"/></obs>'
ENDS = '<point id="A" x="0" y="0" fix="xyz"/><point id="B" x="100" y="0" fix="xyz"/>'


@pytest.mark.parametrize("typo", [{"network": 'axes="en"'}, {"parameters": 'sigma_apr="1"'}])
def test_a_misspelled_setting_cannot_fall_back_to_its_default(tmp_path, typo):
    with pytest.raises(InputError, match="Did you mean"):
        read(saved(tmp_path, "a.gkf", gama(ENDS + SIDE, **typo)))


def test_a_fixed_height_needs_no_value_in_a_plane_survey(tmp_path):
    result = pp.adjust(saved(tmp_path, "a.gkf", gama(ENDS + SIDE)))
    assert result.observations["residual"].tolist() == pytest.approx([-3])


def test_a_point_that_was_not_declared_is_named(tmp_path):
    body = ENDS + SIDE + SIDE.replace('"B"', '"b2"')
    assert "point b2" in pp.adjust(saved(tmp_path, "a.gkf", gama(body))).notes[0]
