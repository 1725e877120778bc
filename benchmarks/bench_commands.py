"""Whole commands on the small examples, beside the shortest script that does the same."""

import tempfile
from pathlib import Path

from benchmarks.harness import Row, timed_python

EXAMPLES = Path(__file__).parents[1] / "examples"
PENGUINS = str(EXAMPLES / "penguins.csv")
LEVELLING = str(EXAMPLES / "levelling.csv")
FORMULA = "body_mass_g ~ flipper_length_mm + species"

FIT = f"""
import pandas as pd, statsmodels.formula.api as smf
print(smf.ols({FORMULA!r}, pd.read_csv({PENGUINS!r})).fit().summary())
"""
EMBED = f"""
import sys, pandas as pd
from sklearn.manifold import MDS
x = pd.read_csv({PENGUINS!r}).select_dtypes("number").dropna()
y = MDS(init="classical_mds").fit_transform((x - x.mean()) / x.std())
pd.DataFrame(y).to_csv(sys.argv[1])
"""
FILL = f"""
import sys, pandas as pd
from sklearn.impute import KNNImputer
x = pd.read_csv({PENGUINS!r}).select_dtypes("number")
pd.DataFrame(KNNImputer(n_neighbors=1).fit_transform(x)).to_csv(sys.argv[1])
"""
ADJUST = f"""
import pandas as pd, statsmodels.api as sm
runs = pd.read_csv({LEVELLING!r})
to, start = (pd.get_dummies(runs[end], dtype=int) for end in ("to", "from"))
design = to.sub(start, fill_value=0)
print(sm.WLS(runs["dh"], design.drop(columns="BM1"), 1 / runs["length_km"]).fit().summary())
"""


def bench_small_files():
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.csv"
        for arguments, peer, script in [
            (["fit", PENGUINS, FORMULA], "statsmodels", FIT),
            (["embed", PENGUINS], "scikit-learn", EMBED),
            (["fill", PENGUINS], "scikit-learn", FILL),
            (["adjust", LEVELLING, "--fixed", "BM1=112.437"], "statsmodels", ADJUST),
        ]:
            ours = timed_python("-m", "perpend", *arguments, "-o", out)
            work = f"`perpend {arguments[0]}` on {Path(arguments[1]).name}"
            theirs = timed_python("-c", script, out)
            yield Row(work, f"a pandas and {peer} script", ours, theirs, at_least=1)


def bench_start():
    pandas = timed_python("-c", "import pandas")
    yield Row("`import perpend`", "`import pandas`", timed_python("-c", "import perpend"), pandas)
    ours = timed_python("-m", "perpend", "--help")
    yield Row("`perpend --help`", "`import pandas`", ours, pandas)
