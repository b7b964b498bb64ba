import numpy as np
import pytest

import goodfit as gf


def log_width(interval):
    return np.log((1 - interval[0]) / (1 - interval[1]))


def test_width_is_that_of_normal_theory():
    rng, n = np.random.default_rng(0), 200_000
    x = rng.normal(size=n)
    low, high = gf.ols(x, 2 * x + rng.normal(size=n)).r2_interval()
    olkin_and_finn = np.sqrt(4 * 0.8 * 0.2**2 / n)
    assert high - low == pytest.approx(2 * 1.96 * olkin_and_finn, rel=0.02)


@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize("model", [None, "y ~ x + z", "y = p + q*x^r"])
def test_bootstrap_is_seeded_and_agrees_with_the_formula(table, model, cluster):
    options = {"weights": "w", "cluster": cluster}
    result = gf.fit(model, table, **options) if model else gf.score("y", "a", table, **options)
    first, again, other = (
        result.r2_interval(method="bootstrap", resamples=200, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert log_width(first) == pytest.approx(log_width(result.r2_interval()), rel=0.2)


def test_copies_within_a_cluster_add_no_precision(table):
    table["id"] = table.index
    once, copied = table, table.loc[table.index.repeat(5)].reset_index()
    expected = gf.score("y", "a", once, cluster="id").r2_interval()
    assert gf.score("y", "a", copied, cluster="id").r2_interval() == pytest.approx(expected)


@pytest.mark.parametrize("cluster", [None, "site"])
def test_units_and_routes_do_not_matter(table, on_dask, cluster):
    def interval(data, **options):
        found = gf.score("y", "a", data, weights="w", cluster=cluster, **options)
        return (found[0] if options else found).r2_interval()

    table[["y", "a"]] = (table[["y", "a"]] * 100).round().astype("int64")
    expected = pytest.approx(interval(table), rel=1e-10)
    assert (
        interval(table.assign(y=table.y * 1e200, a=table.a * 1e200, w=table.w / 1e90)) == expected
    )
    assert interval(table.assign(y=table.y + 2**60, a=table.a + 2**60)) == expected
    assert interval(table.assign(g=0), by="g") == expected
    assert interval(on_dask(table)) == expected


def test_sums_alone_give_the_interval(table):
    sums = gf.Sums.of(table.y[:50], table.a[:50]) + gf.Sums.of(table.y[50:], table.a[50:])
    assert sums.score().r2_interval() == pytest.approx(gf.score("y", "a", table).r2_interval())


def test_edges():
    assert gf.score([1, 2, 4], [1, 2, 4]).r2_interval() == (1, 1)
    assert np.isnan(gf.score([1, 1, 1], [1, 2, 4]).r2_interval()).all()
    assert np.isnan(gf.score([1, 2], [1, 3]).r2_interval()).all()
    assert np.isnan(gf.score([1, 2, 4, 5], [1, 3, 4, 4], cluster=[0] * 4).r2_interval()).all()
    rng = np.random.default_rng(0)
    noise = gf.ols(rng.normal(size=(100, 30)), rng.normal(size=100))
    assert noise.r2_interval()[0] == 0 < noise.r2 <= noise.r2_interval()[1] < 1


@pytest.mark.parametrize(
    "options", [{"level": 95}, {"method": "boot"}, {"seed": -1}, {"resamples": 2.5}]
)
def test_bad_options_are_named(table, options):
    with pytest.raises(gf.GoodfitError, match=next(iter(options))):
        gf.score("y", "a", table).r2_interval(**options)
