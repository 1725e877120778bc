import errno
import os

import pandas as pd
import pytest

import perpend as pp
from perpend.cli.options import Output
from tests.files.helpers import Holder

RESULT = Holder(pd.DataFrame({"x": [1, 2]}))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".json"])
@pytest.mark.parametrize(
    ("failure", "seen"),
    [
        (OSError(errno.ENOSPC, "No space left"), pp.InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, suffix, failure, seen):
    def fail(descriptor):
        raise failure

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(seen):
        pp.write(RESULT, path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and file modes")
def test_a_replaced_file_keeps_its_link_and_mode(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    pp.write(RESULT, link)
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("x\n1\n2\n", 0o600)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing/out.csv", "no folder"),
        ("out.doc", "formats are"),
        ("folder.csv", "a folder"),
        ("in.csv", "never overwritten"),
        ("folder.csv/../in.csv", "never overwritten"),
        ("same.csv", "never overwritten"),
    ],
)
def test_a_bad_output_is_reported_before_the_work(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "in.csv").touch()
    (tmp_path / "same.csv").hardlink_to(tmp_path / "in.csv")
    with pytest.raises(pp.InputError, match=message):
        Output(output=(tmp_path / name,)).deliver(pytest.fail, inputs=[tmp_path / "in.csv"])


@pytest.mark.parametrize("verb", [lambda path: pp.fit("y ~ x", path), pp.fill, pp.embed])
def test_python_never_overwrites_an_input(tmp_path, verb):
    path = tmp_path / "in.csv"
    path.write_text("x,y\n1,2\n2,3.5\n3,3\n4,6\n")
    with pytest.raises(pp.InputError, match="never overwritten"):
        pp.write(verb(path), path)
