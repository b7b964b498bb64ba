"""Linear fits against NIST's certified values, R, and exact fractions."""

import json

import numpy as np
import pytest
from oracles import A, codes, digits, exact_least_squares

import goodfit as gf

PROBLEMS = "Norris Pontius NoInt1 NoInt2 Filip Longley Wampler1 Wampler2 Wampler3 Wampler4 Wampler5"


@pytest.mark.parametrize("name", PROBLEMS.split())
def test_nist_within_a_digit_of_what_float64_allows(reference, name):
    case = json.loads((reference / "nist/linear/certified.json").read_text())[name]
    terms = case.get("predictors") or [f"I(x^{power + 1})" for power in range(case["degree"])]
    formula = f"y ~ {int(case['intercept'])} + {' + '.join(terms)}"
    fit = gf.fit(formula, reference / f"nist/linear/{name}.csv")
    for found, key in ((fit.params, "params"), (fit.std_errors, "std_errors")):
        ceiling = case["float64_ceiling" + "_std_errors" * (key != "params")]["float64_powers"]
        assert digits(list(found.values()), case[key]) >= ceiling - 1
    r2 = fit.r2 if case["intercept"] else fit.r2_uncentered
    assert digits([r2], [case["r2"]]) >= (9 if name == "Filip" else 12)


def test_linear_cases_from_r(reference):
    cases = json.loads((reference / "r/cases.json").read_text())
    linear = [case for case in cases if case["kind"] == "linear"]
    assert len(linear) == 14
    for case in linear:
        expected, path = case["expected"], reference / "r" / case["data"]
        fit = gf.fit(case["formula"], path, weights=case["weights"])
        robust = gf.fit(case["r_formula"], path, weights=case["weights"], cov="HC3")
        found = {
            name: getattr(fit, name)
            for name in [
                "n",
                "rank",
                "df_resid",
                "rss",
                "sigma",
                "loglik",
                "aic",
                "bic",
                "press",
                "r2_uncentered",
            ]
        }
        found |= {"r2_centered": fit.r2, "params": list(fit.params.values())}
        found |= {"std_errors": list(fit.std_errors.values())}
        found |= {"hc3_std_errors": list(robust.std_errors.values())}
        found |= {"hat_first5": fit.leverage[:5], "fitted_first5": fit.fitted[:5]}
        if "implicit-intercept" not in case["tags"]:
            found |= {"f": fit.f_test.f, "f_df": fit.f_test[1:3]}
        for name, value in found.items():
            wanted = np.array(expected[name], float)
            np.testing.assert_allclose(value, wanted, rtol=1e-9, err_msg=f"{case['name']} {name}")


@pytest.mark.parametrize("closeness", [1, 1e-2, 1e-6, 1e-10])
def test_large_fits_choose_enough_digits(closeness):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    X[:, 5] = X[:, 4] + closeness * X[:, 5]
    X[:, 0] += 1.7e9
    y = X[:, 1:].sum(axis=1) + rng.normal(size=400)
    # Repeating the rows leaves the solution as it is, and takes the fit past the small-data path.
    fit = gf.ols(np.tile(X, (200, 1)), np.tile(y, 200))
    # Rounding the data once more would move the solution by about epsilon over the closeness.
    exact = exact_least_squares([np.ones(400), *X.T], y)
    assert digits(list(fit.params.values()), exact) > 14.5 + np.log10(closeness)


def test_the_five_point_line():
    fit = gf.fit("y ~ x", A)
    assert fit.params == pytest.approx({"Intercept": -1 / 5, "x": 6 / 5}, rel=1e-15, abs=0)
    assert (fit.aic, fit.bic) == pytest.approx(
        (17.290292855782017, 16.118606593084318), rel=1e-14, abs=0
    )


def test_without_an_intercept():
    fit = gf.fit("y ~ 0 + x", {"x": [1, 2, 3, 4], "y": [10, 11, 10, 12]})
    assert (round(fit.r2, 2), round(fit.r2_uncentered, 4)) == (-21.42, 0.8674)
    assert {"no-intercept", "worse-than-mean"} <= codes(fit) and fit.f_test.against == "zero"


@pytest.mark.parametrize("offset", [0, 1e15])
def test_dummies_make_a_constant(offset):
    fit = gf.fit("y ~ 0 + g", {"g": list("aabb"), "y": np.array([10, 12, 11, 13]) + offset})
    assert fit.r2 == pytest.approx(0.2) and "no-intercept" not in codes(fit)
    assert fit.params == {"g[a]": 11 + offset, "g[b]": 12 + offset}
    assert fit.f_test.against == "mean"


def test_shares_that_add_up_to_one_make_a_constant():
    rng = np.random.default_rng(1)
    shares, y = rng.dirichlet([1, 1, 1], 30), rng.normal(size=30)
    fit = gf.ols(shares, y, intercept=False)
    assert fit.has_constant and fit.rank == 3
    assert list(fit.params.values()) == pytest.approx(
        exact_least_squares(shares.T, y), rel=1e-12, abs=0
    )


def test_the_later_of_aliased_columns_is_dropped():
    x = np.array(A["x"], float)
    fit = gf.ols(np.column_stack([np.ones(5), x, 2 * x]), A["y"], intercept=False)
    assert (fit.rank, fit.r2) == (2, pytest.approx(36 / 43))
    assert np.isnan([fit.params["x3"], fit.std_errors["x3"]]).all()
    assert [f.evidence["aliased"] for f in fit.findings if f.code == "rank-deficient"] == [["x3"]]


@pytest.mark.parametrize("n", [50, 200_000])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_rounded_sum_is_aliased(n, offset):
    a, b, y = np.random.default_rng(2).normal(size=(3, n))
    a += offset
    assert gf.ols(np.column_stack([a, b, 0.1 * a + 0.3 * b]), y).rank == 3


def test_more_columns_than_rows():
    rng = np.random.default_rng(3)
    fit = gf.ols(rng.normal(size=(6, 20)), rng.normal(size=6))
    assert (fit.rank, fit.df_resid) == (6, 0) and fit.r2 == pytest.approx(1)
    assert np.isnan([fit.sigma, fit.aic, fit.r2_adjusted, fit.press]).all()
    assert {"rank-deficient", "too-few-rows"} <= codes(fit)


def test_an_id_column_is_refused_by_name():
    n = 6000
    data = {"y": np.arange(n), "x": np.arange(n) % 7, "id": [f"s{i}" for i in range(n)]}
    with pytest.raises(gf.GoodfitError, match=r"'id'.*5,000"):
        gf.fit("y ~ .", data)
    with pytest.raises(gf.GoodfitError, match="5,000"):
        gf.ols(np.ones((2, 5001)), [1, 2])


@pytest.mark.parametrize("n", [40, 200_000])
def test_changing_the_data_afterwards(n):
    X, y = np.random.default_rng(4).normal(size=(n, 2)), np.arange(float(n))
    fit = gf.ols(X, y)
    before = fit.residuals
    X[[0, 1]] = X[[1, 0]]
    if n == 40:
        np.testing.assert_array_equal(fit.residuals, before)
    else:
        with pytest.raises(gf.GoodfitError, match="changed"):
            fit.table("rows")
    assert fit.predict(X[1:2]) == pytest.approx(y[0] - before[0])
