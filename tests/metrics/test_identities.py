"""Seeded property tests of the identities, of when R² decomposes, and of merging."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from oracles import codes, exact_score

import goodfit as gf

SEEDS = range(12)


def sample(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(12, 90))
    x = rng.uniform(0.1, 5, n)
    return {"x": x, "y": 2 + 5 * np.exp(-x) + rng.normal(0, 0.2, n), "w": rng.lognormal(size=n)}


@pytest.mark.parametrize("seed", SEEDS)
def test_identities_hold_for_any_predictions(seed):
    d = sample(seed)
    s = gf.score(d["y"], np.sin(d["x"]) * seed + seed**2 + d["x"], weights=d["w"], n_params=3)
    assert s.tss == pytest.approx(s.ess + s.rss + s.cross_term, rel=1e-9)
    assert s.r2 == pytest.approx(s.pearson_r**2 - s.scale_loss - s.bias_loss, rel=1e-12)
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


def test_batches_merge_rather_than_average():
    both = gf.Sums.of([1, 2], [2, 1]) + gf.Sums.of([11, 12], [12, 11])
    assert both.score().r2 == pytest.approx(97 / 101, rel=1e-15)


@pytest.mark.parametrize("seed", SEEDS)
def test_merged_equals_sequential(seed):
    d, rng = sample(seed), np.random.default_rng(seed)
    offset, scale = rng.choice([0, 1e12]), rng.choice([1, 1e-150, 1e150])
    y, f, w = (d["y"] + offset) * scale, (d["x"] + offset) * scale, d["w"]
    cuts = np.sort(rng.integers(0, len(y), 5))
    parts = [
        gf.Sums.of(*part) for part in zip(*(np.split(v, cuts) for v in (y, f, w)), strict=True)
    ]
    stored = [
        gf.Sums.from_dict(json.loads(json.dumps(p.to_dict(), allow_nan=False))) for p in parts
    ]
    assert stored == parts == pickle.loads(pickle.dumps(parts))
    merged = sum(stored[i] for i in rng.permutation(len(parts))).score()
    for name, exact in exact_score(y, f, w).items():
        if abs(exact) < 1e300:
            assert getattr(merged, name) == pytest.approx(float(exact), rel=1e-11, abs=0), name
    assert merged.r2_interval() == pytest.approx(gf.score(y, f, weights=w).r2_interval(), rel=1e-9)


def test_version_1_of_stored_sums_opens():
    names = [
        "n",
        "missing",
        "invalid",
        "exponent",
        "weight_exponent",
        "mean_y",
        "mean_y_low",
        "mean_f",
        "mean_f_low",
        "mean_e",
        "mean_e_low",
        "weight",
        "yy",
        "ff",
        "ee",
        "yf",
        "ef",
        "abs_e",
        "max_e",
        "w2",
        "d1",
        "d2",
        "d3",
        "d4",
        "e2",
        "e2d1",
        "e2d2",
        "e4",
    ]
    # y = 1, 3 and f = 2, 3, worked out by hand.
    values = [
        2,
        0,
        0,
        0,
        0,
        2,
        0,
        2.5,
        0,
        -0.5,
        0,
        2,
        2,
        0.5,
        0.5,
        1,
        0.5,
        1,
        1,
        2,
        0,
        2,
        0,
        2,
        1,
        -1,
        1,
        1,
    ]
    moments = {name: [value] for name, value in zip(names, values, strict=True)}
    stored = {"format": "goodfit.Sums", "version": 1, "moments": moments}
    assert gf.Sums.from_dict(stored) == gf.Sums.of([1, 3], [2, 3])
    for damaged in ({}, {**stored, "version": 99}, {**stored, "moments": {"n": [2]}}):
        with pytest.raises(gf.GoodfitError):
            gf.Sums.from_dict(damaged)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_extra_memory_does_not_grow_with_the_rows(dtype):
    y = (np.arange(6_000_000) % 1000).astype(dtype)
    f = y[::-1].copy()
    gf.score(y, f, threads=2)
    tracemalloc.start()
    gf.score(y, f, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_results_are_frozen():
    fit = gf.fit("y ~ x", sample(0))
    with pytest.raises(AttributeError):
        fit.r2 = 1
    with pytest.raises(TypeError):
        fit.params["x"] = 1
    assert pickle.loads(pickle.dumps(fit)).to_dict() == fit.to_dict()
