"""Whole processes, start-up included. The peers are the equivalent scripts."""

import subprocess
import sys
from pathlib import Path

from harness import Job
from jobs.files import table

PUROMYCIN = str(Path(__file__).parents[2] / "examples" / "puromycin.csv")
READ = "import sys, pandas as pd; d = pd.read_csv(sys.argv[1])\n"
SCIKIT_LEARN = "from sklearn.metrics import r2_score; print(r2_score(d.y, d.f))"
STATSMODELS = (
    "import statsmodels.formula.api as smf; print(smf.ols('rate ~ conc', d).fit().summary())\n"
)
LMFIT = """import lmfit
model = lmfit.Model(lambda conc, Vm, K: Vm * conc / (K + conc))
print(model.fit(d.rate, conc=d.conc, Vm=200, K=0.1).fit_report())"""
CURVE = "rate = Vm*conc/(K + conc)"


def python(*arguments):
    def run():
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    return run


def jobs(folder):
    small, large = folder / "small.csv", folder / "large.csv"
    table(200).write_csv(small)
    table(3_000_000).write_csv(large)
    commands = {
        "score, 200 rows": (
            ["score", small, "--y", "y", "--predicted", "f"],
            "scikit-learn",
            SCIKIT_LEARN,
        ),
        "score, 3e6 rows": (
            ["score", large, "--y", "y", "--predicted", "f"],
            "scikit-learn",
            SCIKIT_LEARN,
        ),
        "fit, a line": (["fit", PUROMYCIN, "rate ~ conc"], "statsmodels", STATSMODELS),
        "fit, a curve": (["fit", PUROMYCIN, CURVE], "lmfit", LMFIT),
        "compare": (
            ["compare", PUROMYCIN, "rate ~ conc", CURVE],
            "statsmodels and lmfit",
            STATSMODELS + LMFIT,
        ),
    }
    yield Job("goodfit --help", python("-m", "goodfit", "--help"), {}, {})
    for name, (arguments, peer, script) in commands.items():
        peers = {f"pandas and {peer}": python("-c", READ + script, arguments[1])}
        yield Job(f"goodfit {name}", python("-m", "goodfit", *arguments), peers, {"fastest": 1})
