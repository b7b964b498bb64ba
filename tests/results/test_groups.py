"""Each group's result is that of its own rows."""

import datetime
import pickle
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import codes
from sklearn.metrics import r2_score

import goodfit as gf

KEYS = {
    "dense": [3, 4, 6],
    "sparse": [-(2**62), 7, 10**15],
    "durations": [datetime.timedelta(hours=1), datetime.timedelta(hours=30), None],
    "decimals": [Decimal("1.10"), Decimal("1.20"), None],
    "zoned": [
        datetime.datetime(2026, month, 1, tzinfo=ZoneInfo("Europe/Paris")) for month in (1, 2, 3)
    ],
    "floats": [0.5, 1.0, None],
    "text": ["007", "7", None],
    "booleans": [True, False, None],
    "dates": [datetime.date(2026, 1, 1), datetime.date(2026, 5, 1), None],
}


def rows(keys, n, seed=0):
    rng = np.random.default_rng(seed)
    which, x = rng.integers(0, len(keys), n), rng.uniform(0, 4, n)
    y = which * 10 + np.exp(-x) * 5 + rng.normal(0, 0.2, n)
    return which, {"key": [keys[i] for i in which], "x": x, "y": y, "f": y + rng.normal(size=n)}


@pytest.mark.parametrize("n", [90, 12_000])
@pytest.mark.parametrize("frame", [dict, pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_any_key_type(keys, frame, n):
    which, data = rows(keys, n)
    scores, fits = gf.score("y", "f", frame(data), by="key"), gf.fit("y ~ x", frame(data), by="key")
    assert len(scores) == len(scores.table()) == len(fits.to_dict()["groups"]) == 3
    for place, key in enumerate(keys):
        x, y, f = (data[name][which == place] for name in "xyf")
        assert scores[key].r2 == pytest.approx(r2_score(y, f), rel=1e-12, abs=0)
        assert list(fits[key].params.values()) == pytest.approx(np.polyfit(x, y, 1)[::-1])


def test_many_keys_in_two_columns_agree_with_polars():
    rng, n = np.random.default_rng(1), 700_000
    data = pl.DataFrame(
        {"a": rng.integers(0, 4000, n) * 10**9, "b": rng.integers(0, 5, n).astype(str)}
    )
    data = data.with_columns(y=rng.normal(size=n), f=rng.normal(size=n))
    r2 = 1 - (pl.col("y") - pl.col("f")).pow(2).mean() / pl.col("y").var(ddof=0)
    expected = data.group_by("a", "b").agg(r2=r2).sort("a", "b")
    found = gf.score("y", "f", data, by=["a", "b"]).table()
    assert found["a", "b"].equals(expected["a", "b"])
    np.testing.assert_allclose(found["r2"], expected["r2"], rtol=1e-11)


def test_a_pooled_score_can_hide_a_model_of_the_means():
    which, data = rows([0, 1, 2], 300)
    result = gf.score(data["y"], which * 10 + 1.2, by=which)
    split = result.split
    assert result.pooled.r2 == pytest.approx(r2_score(data["y"], which * 10 + 1.2))
    assert split["r2_within"] == pytest.approx(0, abs=1e-12) and "between-groups" in codes(result)
    assert result.pooled.r2 == pytest.approx(split["between_share"] * split["r2_between"])


@pytest.mark.parametrize("model", ["y ~ x", "y = a*exp(-k*x) + c", "y = exponential_decay(x) + c"])
def test_one_bad_group_never_stops_the_rest(model):
    _, data = rows(["good"], 30)
    bad = {
        "key": ["lone", "empty", *["flat"] * 6],
        "x": [1, 1, *range(6)],
        "y": [1, None, *[2] * 6],
    }
    fits = gf.fit(model, {name: [*data[name], *bad[name]] for name in bad}, by="key")
    assert fits["good"].params == pytest.approx(gf.fit(model, data).params, rel=1e-9)
    status = dict(fits.table()["key", "findings"].rows())
    assert "too-few-rows" in status["lone"] and "constant-target" in status["flat"]
    assert fits["empty"].n == 0 and np.isnan(list(fits["empty"].params.values())).all()
    assert all(set(status[key].split(", ")) - {""} == codes(fits[key]) for key in fits)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fits)).predict(data), fits["good"].fitted)
    with pytest.raises(KeyError, match="no group"):
        fits["other"]


def test_the_winner_of_each_group():
    x = np.tile(np.linspace(0, 4, 20), 2)
    y = np.append(x[:20], np.exp(-x[20:])) + np.random.default_rng(2).normal(0, 0.01, 40)
    data, models = (
        {"x": x, "y": y, "g": np.repeat(["line", "decay"], 20)},
        ["y ~ x", "y = a*exp(k*x)"],
    )
    result = gf.compare(models, data, by="g")
    assert result.best == {"line": models[0], "decay": models[1]}
    alone = gf.compare(models, {"x": x[:20], "y": y[:20]})
    assert result["line"].deltas == pytest.approx(alone.deltas)


@pytest.mark.parametrize("model", ["y ~ x", "y = a*x^b"])
def test_a_group_with_no_rows_says_so(model):
    empty = gf.fit(model, {"g": list("aaab"), "x": [1, 2, 3, None], "y": [1, 2, 4, 3]}, by="g")["b"]
    for use in (empty.predict, empty.bands, empty.invert, lambda _: empty.cross_validate()):
        with pytest.raises(gf.GoodfitError, match="No rows are left"):
            use([1])


def test_a_group_among_many_reaches_the_minimum_that_it_would_alone():
    # Saturation fitted to a straight line: the minimum is often beyond K = infinity.
    x, model = np.repeat(np.geomspace(0.01, 100, 12), 2), "y = V*x/(K + x)"
    wells = x / 2 + np.random.default_rng(0).normal(0, 2, (40, 24))
    data = {"x": np.tile(x, 40), "y": wells.ravel(), "well": np.repeat(np.arange(40), 24)}
    alone = [gf.fit(model, {"x": x, "y": y}).rss for y in wells]
    assert gf.fit(model, data, by="well").rss == pytest.approx(alone, rel=1e-6)


@pytest.mark.parametrize(
    "column",
    [
        list,
        pl.Series,
        lambda keys: pd.array(keys, "Int64"),
        lambda keys: np.ma.masked_equal([k or 0 for k in keys], 0),
    ],
)
def test_long_whole_keys_beside_a_null_stay_apart(column):
    keys = [10**18 + 1, 10**18 + 2, None]
    data = {"key": column(keys * 3), "x": np.arange(9.0), "y": np.arange(9.0) ** 2}
    assert list(gf.fit("y ~ x", data, by="key")) == list(gf.score("y", "x", data, by="key")) == keys


@pytest.mark.parametrize("keys", [pd.array([1, None], "Int64"), pd.to_datetime([1, 2])])
def test_a_tables_own_keys_find_their_groups(keys):
    fits = gf.fit("y ~ 1", pd.DataFrame({"y": np.arange(6.0), "key": keys.repeat(3)}), by="key")
    assert [fits[key].params["Intercept"] for key in fits.table()["key"]] == [1, 4]
    assert len(dict(fits)) == len(fits.to_dict()["groups"]) == 2


def test_an_empty_group_can_be_shown_beside_a_transformed_rival():
    data = {"g": [*"aaaaaab"], "x": range(7), "y": [1, 3, 2, 5, 6, 8, None]}
    empty = gf.compare(["y ~ x", "log(y) ~ x"], data, by="g")["b"]
    assert empty.to_dict()["best"] is None and "Nothing wins" in str(empty)


@pytest.mark.parametrize(("other", "noted"), [("Wild type.", True), ("wild types", False)])
def test_labels_that_look_like_a_slip_stay_apart_with_a_note(other, noted):
    data = {"g": ["wild type"] * 3 + [other] * 3, "x": [1, 2, 3] * 2, "y": [1, 3, 2, 4, 6, 9]}
    groups = gf.score("y", "x", data, by="g")
    assert len(groups) == 2
    for result in (groups, gf.fit("y ~ x + g", data)):
        assert ("similar-labels" in {finding.code for finding in result.findings}) == noted
