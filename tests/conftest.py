import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from perpend.cli.app import run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", deadline=None, max_examples=5000, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def reference():
    """The folder of outside answers, which is not part of the project."""
    folder = os.environ.get("PERPEND_REFERENCE_DATA")
    if not folder:
        pytest.skip("PERPEND_REFERENCE_DATA does not name the folder of outside answers")
    return Path(folder)


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    """Run a `perpend` command line in this process."""

    def command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return command
