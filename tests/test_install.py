"""The built wheel works on its own: in a clean environment, outside the checkout, with no extra."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "fit": ["penguins.csv", "body_mass_g ~ flipper_length_mm"],
    "adjust": ["triangle.csv", "--fixed", "Rp=100"],
    "embed": ["capitals.csv", "--dissimilarities"],
    "fill": ["penguins.csv"],
    "explore": ["--no-open"],
}


@pytest.mark.wheel
def test_wheel_runs_every_command(tmp_path, examples):
    folder = shutil.copytree(examples, tmp_path / "work")
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")

    def run(*words, status=0):
        done = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done.stderr

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "perpend/py.typed" in names
    kinds = {Path(name).suffix for name in names if ".dist-info/" not in name}
    assert kinds == {".py", ".typed", ".html", ".css", ".js", ".toml"}

    venv.create(programs.parent)
    pip = sys.executable, "-m", "pip", "--python", programs / "python"
    run(*pip, "install", "--only-binary", ":all:", "--no-compile", wheel)
    for verb, arguments in COMMANDS.items():
        run(programs / "perpend", verb, *arguments, "-o", f"{verb}.html")
        assert "</html>" in (folder / f"{verb}.html").read_text("utf-8")

    picture = run(programs / "perpend", "fit", *COMMANDS["fit"], "-o", "fit.png", status=2)
    assert "pip install matplotlib" in picture
    estimators = run(programs / "python", "-c", "import perpend.estimators", status=1)
    assert "pip install scikit-learn" in estimators
