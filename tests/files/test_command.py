"""How a command reads, reports and ends."""

import io
import os
import signal
import subprocess
import sys
import time

import pytest

from perpend import progress
from perpend.cli import progress as display

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")
SAMPLES = {
    "fit": ("y,x,g\n1.5,1,a\n2.5,2,b\n2.25,3,a\n4.5,4,b\n5,5.5,a\n", ["y ~ x + g"]),
    "embed": ("name,x,y\na,1.5,1\nb,2.5,2\nc,2.25,3\nd,4.5,9\n", []),
    "fill": ("x,y\n1.5,1\n1.75,\n8,3.5\n9,4\n", []),
    "adjust": ("from,to,dh\nA,B,1.25\nB,C,0.5\nC,A,-1.756\n", ["--fixed", "A=100"]),
}


@pytest.mark.parametrize("verb", SAMPLES)
def test_each_command_reads_a_spreadsheets_file_as_the_clean_one(command, tmp_path, verb):
    text, arguments = SAMPLES[verb]
    saved = "Title\n\n" + text.replace(",", ";").replace(".", ",").replace("-", "−")
    (tmp_path / "clean.csv").write_text(text)
    (tmp_path / "saved.csv").write_text(saved, "utf-16", newline="\r\n")
    clean, other = (
        command(verb, tmp_path / name, *arguments, "--json").json
        for name in ("clean.csv", "saved.csv")
    )
    assert any("decimal comma" in note for note in other.pop("notes"))
    assert other == {key: clean[key] for key in other}


@pytest.mark.parametrize(
    "arguments",
    [
        ["fitt"],
        ["fill"],
        ["fill", "a.csv", "--nonsense"],
        ["fill", "a.csv", "--skip", "two"],
        ["fill", "a.csv", "--decimal", "dash"],
        ["fill", "a.csv", "--table", "donors"],
        ["fill", "missing\x1b[2J.csv"],
    ],
)
def test_a_bad_command_line_gets_one_message(command, arguments):
    finished = command(*arguments)
    assert (finished.status, finished.out) == (2, "")
    assert finished.err.startswith("perpend: ")
    assert finished.err.removesuffix("\n").isprintable()


def test_control_characters_do_not_reach_the_terminal(command, tmp_path):
    (tmp_path / "in.csv").write_text("y,g\n1,\x1b[2Ja\n2,\x9bb\n3,\x1b[2Ja\n5,\x9bb\n", "utf-8")
    for options in ([], ["--json"]):
        finished = command("fit", tmp_path / "in.csv", "y ~ g", *options)
        assert finished.status == 0
        assert finished.out.replace("\n", "").isprintable()


def start(*arguments, **streams):
    line = [sys.executable, "-m", "perpend", *map(str, arguments)]
    return subprocess.Popen(line, stderr=subprocess.PIPE, **streams)


@posix
def test_a_closed_pipe_is_quiet(examples):
    with start(
        "fit", examples / "penguins.csv", "body_mass_g ~ sex", stdout=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0


@posix
def test_ctrl_c_is_quiet():
    with start("fill", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(b"1,2\n" * 100_000)  # More than a pipe holds, so reading has begun.
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert process.stderr.read() == b""
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("terminal", "quiet", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_progress_shows_only_for_long_work_on_a_terminal(monkeypatch, terminal, quiet, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(display, "QUIET_SECONDS", quiet)
    with display.shown_on_terminal():
        progress.report("Mapping", 1, 4)
        while shown and "Mapping [#####---------------] 25%" not in stream.getvalue():
            time.sleep(0.01)
    assert stream.getvalue().endswith(" \r") if shown else stream.getvalue() == ""
