"""Seeded property tests of the identities, and of when R² decomposes."""

import numpy as np
import pytest
from oracles import codes
from samples import SEEDS, sample

import goodfit as gf


@pytest.mark.parametrize("seed", SEEDS)
def test_identities_hold_for_any_predictions(seed):
    d = sample(seed)
    s = gf.score(d["y"], np.sin(d["x"]) * seed + seed**2 + d["x"], weights=d["w"], n_params=3)
    assert s.tss == pytest.approx(s.ess + s.rss + s.cross_term, rel=1e-9)
    assert s.r2 == pytest.approx(s.pearson_r**2 - s.scale_loss - s.bias_loss, rel=1e-12, abs=0)
    mean = np.average(d["y"], weights=d["w"])
    assert s.cross_term == pytest.approx(2 * s.residual_dot_fit - 2 * mean * s.residual_sum)
    assert s.r2_adjusted == pytest.approx(1 - s.fvu * (s.n - 1) / (s.n - 3))
    assert {"worse-than-mean", "decomposition-fails"} <= codes(s)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", ["y ~ x", "y ~ 0 + I(7 + 0*x) + x", "y = a*exp(-k*x) + c"])
def test_a_free_offset_and_scale_decompose(model, seed):
    fit = gf.fit(model, sample(seed), weights="w")
    assert fit.decomposes and not {"decomposition-fails", "no-intercept"} & codes(fit)
    assert (fit.ess_ratio, fit.pearson_r2) == pytest.approx((fit.r2, fit.r2), rel=1e-9)
    assert 0 <= fit.r2 <= 1 and fit.pearson_r >= 0 and abs(fit.bias) < 1e-10


@pytest.mark.parametrize("seed", SEEDS)
def test_no_constant_decomposes_about_zero_only(seed):
    d = sample(seed)
    fit = gf.fit("y ~ 0 + x", d, weights="w")
    assert d["w"] @ d["y"] ** 2 == pytest.approx(d["w"] @ fit.fitted**2 + fit.rss)
    assert 0 <= fit.r2_uncentered <= 1 and fit.r2 < 0
    assert fit.r2_with_intercept == pytest.approx(gf.fit("y ~ x", d, weights="w").r2)
    (finding,) = [f for f in fit.findings if f.code == "decomposition-fails"]
    assert finding.evidence["failed"] == ["residual_sum"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_constant_column_alone(seed):
    d = sample(seed)
    fit = gf.ols(np.full(len(d["y"]), 7.0), d["y"], intercept=False, weights=d["w"])
    assert fit.params["x1"] == pytest.approx(np.average(d["y"], weights=d["w"]) / 7)
    assert abs(fit.r2) < 1e-14 and np.isnan(fit.pearson_r) and not codes(fit)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_active_bound_leaves_a_cross_term(seed):
    fit = gf.fit("y = a*exp(-k*x) + c", sample(seed), bounds={"c": (2.5, None)})
    assert {"at-bound", "decomposition-fails"} <= codes(fit) and fit.params["c"] == 2.5


def test_statements_that_circulate_and_are_false():
    assert gf.score([1, 2, 6], [2, 3, 7]).fvu == pytest.approx(3 / 14)
    assert gf.r2([-1, 0, 1], [-2, 0, 2]) == 0
    reversed_ = gf.score([3, 2, 1], [1, 2, 3])
    assert (reversed_.pearson_r2, reversed_.r2) == pytest.approx((1, -3))
    constant = gf.score([1, 2, 6], [4, 4, 4])
    assert constant.r2 == pytest.approx(-constant.bias_loss) and np.isnan(constant.pearson_r)
