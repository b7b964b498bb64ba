import json
import pickle

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import goodfit as gf

PAIRS = [("a", "b"), ("a", "c"), ("b", "c")]


def codes(result):
    return [finding.code for finding in result.findings]


def numbers(comparison):
    return np.array([comparison.difference(*pair) for pair in PAIRS])


@pytest.mark.parametrize("metric", ["r2", "rmse"])
@pytest.mark.parametrize("cluster", [None, "site"])
def test_errors_match_numerical_influences(table, metric, cluster):
    def gap(weights):
        a, c = (getattr(gf.score("y", name, table, weights=weights), metric) for name in "ac")
        return a - c

    units = table[cluster] if cluster else table.index
    nudged = [gap(table.w * (1 + 1e-6 * (units == unit))) for unit in np.unique(units)]
    error = np.std((np.array(nudged) - gap(table.w)) / 1e-6, ddof=1) * np.sqrt(len(nudged))
    comparison = gf.compare_predictions("y", ["a", "c"], table, weights="w", cluster=cluster)
    found = comparison.difference("a", "c", metric)
    assert found.estimate == pytest.approx(gap(table.w))
    margin = stats.t.ppf(0.975, len(nudged) - 1) * error
    assert found.high - found.estimate == pytest.approx(margin, rel=0.01)


@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_many_rows_agree_with_the_paired_t_test_of_squared_errors(metric):
    y, a, b = np.random.default_rng(0).normal(size=(3, 100_000))
    ours = gf.compare_predictions(2 * y, {"a": 2 * y + a, "b": 2 * y + b})
    theirs = stats.ttest_rel(a**2, b**2).pvalue
    assert ours.difference("a", "b", metric).p_value == pytest.approx(theirs, rel=1e-3)


def test_several_pairs_are_corrected(table):
    alone = [
        gf.compare_predictions("y", list(p), table).difference(*p, level=1 - 0.05 / 3)
        for p in PAIRS
    ]
    together = numbers(gf.compare_predictions("y", ["a", "b", "c"], table))
    np.testing.assert_allclose(together[:, :3], np.array(alone)[:, :3])
    corrected = multipletests([d.p_value for d in alone], method="bonferroni")[1]
    np.testing.assert_allclose(together[:, 3], corrected)
    assert list(together[:, 3] < 0.05) == list(together[:, 1] * together[:, 2] > 0)


def test_fitted_models_and_any_names(table):
    fits = {1: gf.fit("y ~ x", table), 2: gf.fit("y ~ x + z", table)}
    arrays = {name: fit.predict(table) for name, fit in fits.items()}
    expected = gf.compare_predictions(table.y, arrays).difference(1, 2)
    assert gf.compare_predictions("y", fits, table).difference(1, 2) == pytest.approx(expected)


def test_two_rows_prove_nothing():
    found = gf.compare_predictions([1, 2], {"a": [1.1, 2.1], "b": [1.2, 2.2]})
    assert np.isnan(found.difference("a", "b").p_value)


def test_the_verdict(table):
    found = pickle.loads(pickle.dumps(gf.compare_predictions("y", ["c", "a", "b"], table)))
    r2 = {name: gf.r2(table.y, table[name]) for name in "abc"}
    assert list(found.table().model) == sorted(r2, key=r2.get, reverse=True) == list(found.ranking)
    assert sorted(found.findings[0].evidence["models"]) == ["a", "b"]
    assert codes(gf.compare_predictions("y", ["a", "c"], table)) == []
    forth, back = found.difference("a", "c"), found.difference("c", "a")
    assert back == (-forth.estimate, -forth.high, -forth.low, forth.p_value)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["best"] == found.ranking[0]
    assert found.scores["a"].r2_interval() == gf.score("y", "a", table).r2_interval()


@pytest.mark.parametrize("cluster", [None, "site"])
def test_units_and_routes_do_not_matter(table, on_dask, cluster, tmp_path):
    def compare(data, **options):
        return gf.compare_predictions(
            "y", list("abc"), data, weights="w", cluster=cluster, **options
        )

    values = list("yabc")
    table[values] = (table[values] * 100).round().astype("int64")
    table.to_parquet(tmp_path / "rows.parquet")
    arrays = {name: table[name].to_numpy() for name in "abc"}
    for other in (
        compare(on_dask(table)),
        compare(tmp_path / "rows.parquet"),
        compare(table.assign(**{name: table[name] * 1e200 for name in values})),
        compare(table.assign(**{name: table[name] + 2**60 for name in values})),
        compare(table, by="half").overall,
        gf.compare_predictions(table.y, arrays, weights=table.w, cluster=cluster and table.site),
    ):
        np.testing.assert_allclose(numbers(other), numbers(compare(table)), rtol=1e-9)
    for data in (table, on_dask(table)):
        grouped = compare(data, by="half")
        np.testing.assert_allclose(numbers(grouped[1]), numbers(compare(table[60:])), rtol=1e-9)


def test_groups_have_winners(table):
    table.loc[:59, "c"] = table.y + 0.01
    table.loc[table.index[-3:], ["half", "y"]] = 2, np.nan
    found = gf.compare_predictions("y", ["a", "c"], table, by="half", missing="drop")
    assert (found.best, found.wins) == ({0: "c", 1: "a", 2: None}, {"a": 1, "c": 1})
    row = found.table().iloc[1]
    assert (row.n, row.r2_a) == (57, found[1].scores["a"].r2)
    assert row.p_value == found[1].difference("a", "c").p_value
    assert (found[2].to_dict()["best"], len(found.to_dict()["groups"])) == (None, 3)


def test_gaps_are_refused_or_dropped_for_all(table):
    table.loc[9, "c"] = np.nan
    with pytest.raises(gf.GoodfitError, match="'c' is missing at row 9"):
        gf.compare_predictions("y", ["a", "c"], table)
    found = gf.compare_predictions("y", ["a", "c"], table, missing="drop")
    assert ([s.n for s in found.scores.values()], codes(found)) == ([119, 119], ["rows-dropped"])


def test_degenerate_rivals(table):
    y, a = table.y, table.a
    same = gf.compare_predictions(y, {"a": a, "twin": a, "rounded": a.astype("float32")})
    assert same.difference("a", "twin")[::3] == (0, 1)
    assert len(same.findings[0].evidence["models"]) == 3
    assert gf.compare_predictions(y, {"a": a, "y": y}).difference("y", "a").p_value < 1e-6
    flat = gf.compare_predictions(0 * y, {"far": a, "near": a / 9})
    assert (flat.best, codes(flat)) == ("near", ["constant-target"])
    assert np.isnan(flat.difference("far", "near")).all()
    lumped = gf.compare_predictions("y", ["a", "c"], table.assign(one=1), cluster="one")
    assert np.isnan(lumped.difference("a", "c").p_value)
    assert "too-few-rows" in codes(lumped)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (["a"], "at least two"),
        (["a", "a"], "twice"),
        (["a", "nope"], "'nope'"),
        ([np.zeros(120), np.ones(120)], "need names"),
        ({"a": "a", "short": np.zeros(7)}, "short"),
        ({"a": "a", "wide": np.zeros((120, 2))}, "wide"),
    ],
)
def test_bad_input_is_explained(table, predicted, message):
    with pytest.raises(gf.GoodfitError, match=message):
        gf.compare_predictions("y", predicted, table)
