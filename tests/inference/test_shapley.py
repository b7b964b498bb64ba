"""Shares of R², against brute force."""

import itertools

import numpy as np
import pytest
import statsmodels.formula.api as smf
from oracles import assert_close

import goodfit as gf


def test_shapley_shares_by_brute_force(data):
    terms = ["x", "g", "z", "x:g"]
    orders = [o for o in itertools.permutations(terms) if o.index("x:g") > max(map(o.index, "xg"))]

    def r2(some):
        return smf.ols("y ~ " + " + ".join(["1", *some]), data).fit().rsquared

    gains = [[r2(o[: o.index(t) + 1]) - r2(o[: o.index(t)]) for t in terms] for o in orders]
    for factor in ("g", "C(g, ref='c')"):
        fit = gf.fit(f"y ~ x*{factor} + z", data)
        assert_close(fit.shares(), np.mean(gains, axis=0))
        assert sum(fit.shares().values()) == pytest.approx(fit.r2)


def test_shapley_shares_of_mtcars(reference):
    shares = gf.fit("mpg ~ wt + C(cyl) + hp", reference / "r/mtcars.csv").shares()
    assert [round(share, 3) for share in shares.values()] == [0.340, 0.294, 0.223]


@pytest.mark.parametrize("terms", ["x + z + w + g + h", "x*g + z*h"])
def test_sampled_shares_are_within_their_stated_error(data, terms, monkeypatch):
    fit = gf.fit(f"y ~ {terms}", data)
    exact = fit.table("shares")["share"]
    monkeypatch.setattr("goodfit.inference.shapley.MOST_EXACT_TERMS", 2)
    sampled = fit.table("shares")
    assert sampled["share"].sum() == pytest.approx(fit.r2)
    assert ((sampled["share"] - exact).abs() <= 4 * sampled["error"] + 1e-12).all()
    assert 0 < sampled["error"].max() < 0.01


def test_shares_of_sibling_interactions_ignore_the_reference(data):
    data = data.assign(k=np.where(data.site > 5, "p", "q"))
    first = gf.fit("y ~ h:k + h:g", data).shares()
    second = gf.fit("y ~ C(h, ref='v'):C(k, ref='q') + C(h, ref='v'):C(g, ref='c')", data).shares()
    assert_close(first, list(second.values()))
