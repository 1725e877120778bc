"""Set up a virtual environment beside this file, and run one task in it.

python dev.py demo              map the penguins example
python dev.py test [ARGS...]    run the tests (ARGS go to pytest)
python dev.py wheel             build a wheel, and try it in a clean environment
python dev.py lint              ruff, strict mypy and the layer check
python dev.py bench [ARGS...]   time perpend beside its peers
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")

# Each task's extras, and its commands.
TASKS = {
    "demo": ("", ["perpend embed examples/penguins.csv --color species -o penguins.html"]),
    "test": ("[test]", ["pytest -n 2"]),
    "wheel": ("[test]", ["pytest -m wheel tests/test_install.py"]),
    "lint": ("[lint]", ["ruff check", "ruff format --check", "mypy", "lint-imports"]),
    "bench": ("[bench]", ["python -m benchmarks"]),
}


def run(program: str, *arguments: str) -> None:
    """Run a program of the environment, and stop if it fails."""
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT):
        sys.exit(status)


def main(task: str = "", *arguments: str) -> None:
    if task not in TASKS:
        sys.exit(__doc__)
    extras, commands = TASKS[task]
    if not PROGRAMS.exists():
        venv.create(PROGRAMS.parent, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
    for command in commands:
        run(*command.split(), *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
