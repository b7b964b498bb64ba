"""What a user's editor and type checker see."""

import doctest
import inspect
import re
import subprocess
import sys

import pytest

import goodfit as gf
from goodfit.adapters import from_curve_fit
from goodfit.metrics.metric import METRICS
from goodfit.results.measured import Measured, Modelled

VERBS = [gf.r2, gf.score, gf.fit, gf.ols, gf.compare, gf.compare_predictions, from_curve_fit]
TYPES = [getattr(gf, name) for name in gf.__all__ if name[0].isupper()]
METHODS = {
    member.__qualname__: member
    for kind in TYPES
    for name, member in inspect.getmembers(kind, inspect.isroutine)
    if name[0] != "_" and getattr(member, "__module__", "").startswith("goodfit.")
    if hasattr(member, "__qualname__")
}

PROGRAM = """
import goodfit as gf
data = {"x": [1.0], "y": [2.0]}
fit = gf.fit("y ~ x", data)
reveal_type(fit)  # Fit
reveal_type(fit.r2)  # float
reveal_type(fit.n)  # int
reveal_type(fit.params["x"])  # float
reveal_type(fit.diagnose())  # Diagnosis
reveal_type(fit.cross_validate(5))  # Score
reveal_type(gf.fit("y ~ x", data, by="g"))  # GroupedFit
reveal_type(gf.fit("y ~ x", data, by=["g", "h"])["a"])  # Fit
reveal_type(gf.fit("y ~ x", data, by="g").aicc)  # ndarray
reveal_type(gf.ols([[1.0]], [1.0]))  # Fit
reveal_type(gf.r2([1.0], [1.0]))  # float
reveal_type(gf.score("y", "x", data))  # Score
reveal_type(gf.score("y", "x", data, by="g"))  # GroupedScore
reveal_type(gf.compare(["y ~ x", "y ~ 1"], data))  # Comparison
reveal_type(gf.compare(["y ~ x", "y ~ 1"], data, by="g"))  # GroupedComparison
reveal_type(gf.compare_predictions("y", ["a", "b"], data))  # PredictionComparison
reveal_type(gf.Sums.of([1], [1]).score())  # Score
fit.rsquared  # error
gf.score([1], [1]).aicc  # error
gf.fit("y ~ x", data, wieghts="w")  # error
gf.fitt  # error
"""


def test_a_type_checker_knows_each_result(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "user.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    found = {int(line): "error" for line in re.findall(r"user.py:(\d+): error", said)}
    found |= {
        int(line): name
        for line, name in re.findall(r':(\d+): note: Revealed type is "(?:\w+\.)*(\w+)', said)
    }
    lines = enumerate(PROGRAM.split("\n"), 1)
    assert found == {number: line.split("# ")[1] for number, line in lines if "# " in line}


@pytest.mark.parametrize("function", [*VERBS, *METHODS.values()], ids=lambda f: f.__qualname__)
def test_every_parameter_is_documented(function):
    text = inspect.getdoc(function).partition("\nReturns\n")[0]
    documented = {
        name for names in re.findall(r"^([\w, ]+) : ", text, re.M) for name in names.split(", ")
    }
    assert documented == set(inspect.signature(function).parameters) - {"self"}


@pytest.mark.parametrize("verb", VERBS[:-1], ids=lambda verb: verb.__name__)
def test_the_examples_in_docstrings_hold(verb):
    (examples,) = doctest.DocTestFinder().find(verb)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried and not failed


def test_every_metric_has_a_type_and_a_meaning():
    typed = {*Measured.__annotations__, *Modelled.__annotations__}
    assert typed >= set(METRICS)
    assert all(getattr(gf.Fit, name).__doc__ for name in METRICS)
