import pandas as pd
import pytest

import perpend as pp


@pytest.fixture(scope="package")
def penguins(examples):
    return pd.read_csv(examples / "penguins.csv")


@pytest.fixture(scope="package")
def levelling(examples):
    """A network with 20 mm planted on J3 → J4."""
    fixed = {"BM1": 112.437, "BM2": 131.902, "BM3": 98.615}
    return pp.adjust(examples / "levelling.csv", fixed=fixed)


@pytest.fixture(scope="package")
def results(penguins, levelling):
    heavy = penguins.copy()
    heavy.loc[100, "body_mass_g"] = 7400
    return {
        "fit": pp.fit("body_mass_g ~ flipper_length_mm", heavy),
        "embed": pp.embed(penguins[::7], color="species"),
        "adjust": levelling,
        "fill": pp.fill(penguins),
    }
