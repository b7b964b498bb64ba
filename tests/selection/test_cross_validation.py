import numpy as np
import pytest

import goodfit as gf

D = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 7]}
MODELS = ["y ~ x + z", "y ~ x + I(2*x) + C(half)", "y = p + q*x^r"]


def by_refitting(model, data, splits, **options):
    """The oracle: a fresh fit for each (training, held-out) pair of masks."""
    predicted = np.full(len(data), np.nan)
    for train, test in splits:
        fit = gf.fit(model, data[train], **options)
        predicted[test] = fit.predict(data[test], original_scale=True)
    return gf.score("y", "f", data.assign(f=predicted), missing="drop", **options)


def leaving_out(labels):
    return [(labels != label, labels == label) for label in np.unique(labels)]


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize("model", ["y ~ x", "y = a + b*x"])
@pytest.mark.parametrize("folds", [None, 5])
def test_leave_one_out_is_pooled(model, folds):
    assert gf.fit(model, D).cross_validate(folds).r2 == pytest.approx(0.3525, abs=5e-5)


@pytest.mark.parametrize("model", MODELS)
def test_each_scheme_matches_refitting(table, model):
    data = table[::3]
    fit, blocks = gf.fit(model, data, weights="w"), data.t.rank().sub(1).to_numpy() // 10
    for options, splits in [
        ({}, leaving_out(data.index)),
        ({"by": "site"}, leaving_out(data.site)),
        ({"order": "t", "folds": 3}, [(blocks < k, blocks == k) for k in (1, 2, 3)]),
    ]:
        ours, expected = (
            fit.cross_validate(**options),
            by_refitting(model, data, splits, weights="w"),
        )
        assert (ours.n, ours.r2) == (expected.n, pytest.approx(expected.r2, rel=1e-6))


def test_random_folds_are_seeded_and_shared_by_lines_and_curves(table):
    line, curve = gf.fit("y ~ x", table), gf.fit("y = p + q*x", table)
    for options in ({}, {"by": "site"}):
        first, other = (line.cross_validate(4, seed=seed, **options).r2 for seed in (1, 2))
        assert other != first == pytest.approx(curve.cross_validate(4, seed=1, **options).r2)


@pytest.mark.parametrize("model", ["y ~ x + lone", "y = p + q*x + r*lone"])
@pytest.mark.parametrize("options", [{}, {"folds": 4}, {"by": "site"}])
def test_an_unpredictable_row_makes_the_score_undefined(table, model, options):
    table["lone"] = (table.index == 17) * 1.0
    found = gf.fit(model, table).cross_validate(**options)
    assert (found.n, np.isnan(found.r2), codes(found)[0]) == (120, True, "not-predictable")
    assert 17 in found.findings[0].evidence["rows"]


def test_a_failed_fit_has_no_score():
    found = gf.fit("y = sqrt(-x - a^2)", D).cross_validate()
    assert np.isnan(found.r2)
    assert "failed already" in found.findings[0].message


def test_a_large_curve_falls_back_to_ten_folds(table):
    fit = gf.fit("y = p + q*x", table.loc[table.index.repeat(10)])
    found = fit.cross_validate()
    assert found.r2 == fit.cross_validate(10).r2
    assert "too many fits" in found.findings[0].message


@pytest.mark.parametrize("model", ["y ~ x", "y = p + q*x"])
def test_dask_gives_the_same_scores(table, on_dask, model):
    held, spread = gf.fit(model, table), gf.fit(model, on_dask(table))
    for options in ({"by": "half"}, {"order": "t", "folds": 2}):
        assert spread.cross_validate(**options).r2 == pytest.approx(
            held.cross_validate(**options).r2
        )
    assert spread.cross_validate(3).r2 == pytest.approx(held.cross_validate(3).r2, abs=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 up"),
        ({"folds": 121}, "121 folds cannot be made from 120 rows"),
        ({"folds": 3, "by": "half"}, "2 'half' labels"),
        ({"by": "site", "order": "t"}, "one of them"),
        ({"by": "sight"}, "'sight'"),
        ({"by": "gap"}, "'gap' is missing at row 4"),
        ({"order": "flat"}, "hardly varies"),
        ({"order": [1, 2]}, "120 rows but .* has 2"),
    ],
)
def test_bad_options_are_explained(table, options, message):
    with pytest.raises(gf.GoodfitError, match=message):
        gf.fit("y ~ x", table.assign(gap=table.site.drop(4), flat=1)).cross_validate(**options)


def cv_errors(comparison):
    columns = comparison.table()
    return dict(zip(columns["model"], columns["cv_rmse"], strict=True))


def test_the_criterion_measures_on_the_original_scale(table):
    data, models = table[:25], ["y ~ x", "log(y) ~ x", "sqrt(y) = p*x^r"]
    expected = {m: by_refitting(m, data, leaving_out(data.index)).rmse for m in models}
    assert cv_errors(gf.compare(models, data, criterion="cv")) == pytest.approx(expected, rel=1e-6)


def test_the_criterion_ignores_weights_that_differ(table):
    plain, weighted = gf.fit("y ~ x", table), gf.fit("y ~ x", table, weights="w")
    left_out = weighted.residuals / (1 - weighted.leverage)
    found = cv_errors(gf.compare({"plain": plain, "weighted": weighted}, criterion="cv"))
    assert found["weighted"] == pytest.approx(np.sqrt(np.mean(left_out**2)))


def test_the_criterion_by_group(table):
    models = ["y ~ x + z", "y = p*x^r"]
    grouped = gf.compare(models, table, by="site", criterion="cv", weights="w")
    alone = gf.compare(models, table[table.site == 5], criterion="cv", weights="w")
    assert cv_errors(grouped[5]) == pytest.approx(cv_errors(alone), rel=1e-6)


def test_the_criterion_for_shared_parameters(table):
    data = table[::4]
    fits = {
        "shared": gf.fit("y = p + q*x", data, by="half", shared=["q"]),
        "separate": gf.fit("y ~ x", data, by="half"),
    }
    formulas = {"shared": "y ~ x + C(half)", "separate": "y ~ x*C(half)"}
    expected = {name: gf.fit(text, data).cross_validate().rmse for name, text in formulas.items()}
    assert cv_errors(gf.compare(fits, criterion="cv")) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("model", ["y ~ ns(x, 3)", "y ~ I((x - mean(x))^2)", "y ~ center(x):z"])
def test_what_is_learnt_follows_the_training_rows(table, model):
    table = table.assign(band=table.x // 4)
    predicted = np.empty(len(table))
    for _, rows in table.groupby("band"):
        predicted[rows.index] = gf.fit(model, table.drop(rows.index)).predict(rows)
    held_out = gf.fit(model, table).cross_validate(by="band")
    assert held_out.r2 == pytest.approx(gf.r2(table.y, predicted), rel=1e-9)


def test_labels_and_orders_may_be_arrays(table):
    named, bare = (
        gf.fit("y ~ x + z", table),
        gf.ols(table[["x", "z"]].to_numpy(), table.y.to_numpy()),
    )
    for option, column in (("by", "site"), ("order", "t")):
        expected = named.cross_validate(**{option: column}).r2
        assert bare.cross_validate(**{option: table[column].to_numpy()}).r2 == pytest.approx(
            expected
        )
    assert bare.diagnose(table.t).checks[3][:4] == pytest.approx(named.diagnose("t").checks[3][:4])
