"""A column that cannot be read stops only the jobs that use it."""

import pytest

import perpend as pp

TEXT = "x,y,lead,day\n" + "".join(
    f"{i},{'' if i == 3 else i * i % 7},{'<0.5' if i == 9 else i / 8},01/0{1 + i % 9}/2024\n"
    for i in range(30)
)
ASIDE = ["lead", "day"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "lab.csv").write_text(TEXT)
    return tmp_path / "lab.csv"


def test_jobs_that_do_not_use_it_run(path, command, tmp_path):
    clean = pp.read_table(path, text=ASIDE)
    assert pp.fit("y ~ x", path).terms.equals(pp.fit("y ~ x", clean).terms)
    assert pp.embed(path, ignore=ASIDE).stress == pp.embed(clean, ignore=ASIDE).stress
    assert command("fit", path, "y ~ x", "--fill").status == 0
    filled = tmp_path / "filled.csv"
    assert command("fill", path, "--ignore", "lead", "--ignore", "day", "-o", filled).status == 0
    assert pp.read_table(filled, text=ASIDE)[ASIDE].equals(clean[ASIDE])


@pytest.mark.parametrize(
    "job",
    [
        lambda path: pp.fit("y ~ lead", path),
        lambda path: pp.fit("y ~ . - day", path),
        lambda path: pp.fit("y ~ x", path, weights="lead"),
        lambda path: pp.embed(path, ignore="day"),
        lambda path: pp.embed(path, ignore=ASIDE, color="lead"),
        lambda path: pp.fill(path, ignore="day"),
        lambda path: pp.fill(path, ignore=ASIDE).apply(path),
        pp.read_table,
    ],
)
def test_jobs_that_use_it_are_told_the_line(path, job):
    with pytest.raises(pp.InputError, match=r"line 11: column lead holds numbers, but '<0\.5'"):
        job(path)


def test_names_joined_by_a_comma_get_the_way_out(path, command):
    assert "repeat the option" in command("embed", path, "--ignore", "lead,day").err
