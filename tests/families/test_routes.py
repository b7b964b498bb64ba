"""Properties: the deviance identity, and one answer on every route."""

import pickle

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx

import goodfit as gf
from goodfit.data import rows

REQUESTS = [
    ("events ~ x + offset(log(hours))", {"family": "poisson"}),
    ("count = a*exp(k*x)", {"family": "poisson"}),
    ("clumped ~ x", {"family": "negative-binomial"}),
    ("wins ~ x", {"family": "binomial", "trials": "tries", "cov": "HC1"}),
    ("amount = a*exp(k*x)", {"family": "gamma", "weights": "w"}),
    ("rough = a*exp(k*x)", {"family": "student-t"}),
    ("rough ~ x", {"family": "student-t"}),
    ("rough ~ x", {"sigma": "dy"}),
    ("amount = a*exp(k*x)", {"weights": "1/fitted^2"}),
]


def numbers(fit):
    own = fit.loglik, fit.r2, fit.r2_deviance, fit.dispersion, *fit.family_params.values()
    return np.array([*fit.params.values(), *fit.std_errors.values(), *own])


def same(fit):
    return approx(numbers(fit), rel=1e-6, abs=0, nan_ok=True)


@pytest.mark.parametrize(("model", "options"), REQUESTS)
def test_every_route_agrees(drawn, model, options, monkeypatch):
    whole, groups = gf.fit(model, drawn, **options), gf.fit(model, drawn, by="g", **options)
    for key, part in drawn.groupby("g"):
        assert numbers(groups[key]) == same(gf.fit(model, part, **options))
    assert pickle.loads(pickle.dumps(whole)).intervals() == whole.intervals()
    monkeypatch.setattr(rows, "HELD_CELLS", 200)
    lazy = pl.DataFrame(drawn.to_dict("list")).lazy()
    assert numbers(gf.fit(model, lazy, **options)) == same(whole)
    assert numbers(gf.fit(model, lazy, by="g", **options)) == same(groups)


@pytest.mark.parametrize(("model", "options"), REQUESTS[:2] + REQUESTS[3:4])
def test_dask_agrees(drawn, model, options):
    found = gf.fit(model, dd.from_pandas(drawn, 3), **options)
    assert numbers(found) == same(gf.fit(model, drawn, **options))


@pytest.mark.parametrize(
    ("y", "family"), [("count", "poisson"), ("clumped", "negative-binomial"), ("amount", "gamma")]
)
def test_shared_parameters_are_a_factor(drawn, y, family):
    groups = gf.fit(f"{y} = exp(a + k*x)", drawn, family=family, by="g", shared="k")
    formula = gf.fit(f"{y} ~ g + x", drawn, family=family)
    assert groups.params["k"] == approx(formula.params["x"], rel=1e-6)
    assert groups.std_errors["k"] == approx(formula.std_errors["x"], rel=1e-6)
    assert (groups.overall.aic, groups.overall.r2_deviance) == approx(
        (formula.aic, formula.r2_deviance)
    )


def test_a_python_function_is_its_equation(drawn):
    def opaque(x, a, k):
        return np.array([a * np.exp(float(k) * value) for value in x])

    fit = gf.fit(opaque, drawn[:20], x="x", y="count", family="poisson", start={"a": 3, "k": 1})
    assert numbers(fit) == same(gf.fit("count = a*exp(k*x)", drawn[:20], family="poisson"))


@pytest.mark.parametrize("seed", range(12))
def test_the_deviance_identity(seed):
    rng, n = np.random.default_rng(seed), 30
    family, peer = [
        ("poisson", sm.families.Poisson()),
        ("gamma", sm.families.Gamma()),
        ("binomial", sm.families.Binomial()),
    ][seed % 3]
    y, mu, w = rng.uniform(0.05, 0.95, (3, n))
    score, mean = gf.score(y, mu, family=family, weights=w), np.full(n, np.average(y, weights=w))
    parts = [peer.deviance(a, b, w) for a, b in ((y, mean), (y, mu), (mu, mean))]
    assert (score.null_deviance, score.deviance) == approx(parts[:2])
    assert score.deviance_cross_term == approx(parts[0] - parts[1] - parts[2])
    pooled = gf.score(y, mu, family=family, weights=w, by=rng.integers(4, size=n)).pooled
    assert (pooled.r2_deviance, pooled.deviance_cross_term) == approx(
        (score.r2_deviance, score.deviance_cross_term)
    )


def test_a_group_with_levels_of_its_own_keeps_the_offset(drawn):
    data = drawn.assign(plot=drawn.g + np.resize(["1", "2"], len(drawn)))
    model, part = "events ~ plot + offset(log(hours))", data[data.g == "b"]
    found = gf.fit(model, data, family="poisson", by="g")["b"]
    assert found.predict(part) == approx(gf.fit(model, part, family="poisson").fitted)
