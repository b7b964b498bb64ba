"""`Sums`: merging and storing, against exact fractions."""

import json
import pickle

import numpy as np
import pytest
from oracles import exact_score
from samples import SEEDS, sample

import goodfit as gf


def test_batches_merge_rather_than_average():
    both = gf.Sums.of([1, 2], [2, 1]) + gf.Sums.of([11, 12], [12, 11])
    assert both.score().r2 == pytest.approx(97 / 101, rel=1e-15, abs=0)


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
