"""Fitted scikit-learn estimators, against scikit-learn's and statsmodels' own numbers."""

import pickle

import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import goodfit as gf


def close(value):
    return pytest.approx(value, rel=1e-10)


@pytest.fixture
def rows(frame):
    return frame[["a", "b"]], frame.y


def test_score_on_held_out_rows(frame, rows):
    X, y = rows
    model = Ridge().fit(X[:25], y[:25])
    expected = close(model.score(X[25:], y[25:], frame.w[25:]))
    assert gf.score(y[25:], model, X[25:], weights=frame.w[25:]).r2 == expected
    assert gf.score("y", model, frame[25:], weights="w").r2 == expected
    assert gf.score("y", model, pl.from_pandas(frame[25:]), weights="w").r2 == expected
    q = frame.g == "q"
    assert gf.score(y, model, frame, by="g")["q"].r2 == close(model.score(X[q], y[q]))


def test_several_outputs(frame):
    X, y = frame[["a"]].to_numpy(), frame[["y", "b"]].to_numpy()
    model = LinearRegression().fit(X, y)
    assert gf.score(y, model, X).r2.mean() == close(model.score(X, y))
    with pytest.raises(gf.GoodfitError, match="predicts 2 columns"):
        gf.fit(model, (X, y))


def test_a_goodfit_fit_is_scored_like_an_estimator(frame):
    fit = gf.fit("y ~ a", frame[:25])
    assert gf.score("y", fit, frame[25:]).r2 == close(gf.r2(frame.y[25:], fit.predict(frame[25:])))
    with pytest.raises(gf.GoodfitError, match="either scale"):
        gf.score("y", gf.fit("log(y) ~ a", frame), frame)


@pytest.mark.parametrize("intercept", [True, False])
def test_linear_regression_is_a_full_fit(frame, rows, aic, intercept):
    X, y = rows
    model = LinearRegression(fit_intercept=intercept).fit(X, y, frame.w)
    fit = gf.fit(model, rows, weights=frame.w)
    oracle = sm.WLS(y, sm.add_constant(X) if intercept else X, frame.w).fit()
    assert [fit.params["a"], fit.params["b"]] == close(model.coef_)
    assert list(fit.std_errors.values()) == close(list(oracle.bse))
    assert fit.aic == close(aic(oracle.resid, 2 + intercept, frame.w))
    assert pickle.loads(pickle.dumps(fit)).predict(X) == close(model.predict(X))


def test_weights_may_be_an_expression_of_a_frame(frame, rows):
    model = LinearRegression().fit(*rows, 1 / frame.a**2)
    ranked = gf.compare([model, "y ~ a + b"], rows, weights="1/a^2")
    assert list(ranked.weights.values()) == close([0.5, 0.5])


def test_single_precision_is_still_least_squares(rows):
    X, y = (part.to_numpy("f4") for part in rows)
    assert gf.fit(LinearRegression().fit(X, y), (X, y)).rank == 3


def test_pipelines_count_the_columns_of_their_design(frame, rows, aic):
    square = make_pipeline(StandardScaler(), PolynomialFeatures(2), LinearRegression()).fit(*rows)
    fit = gf.fit(square, rows)
    assert list(fit.params) == ["Intercept", "a", "b", "a^2", "a b", "b^2"]
    assert list(fit.params.values())[1:] == close(square[-1].coef_[1:])
    assert fit.predict(rows[0][:3]) == close(square.predict(rows[0][:3]))
    encoder = make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough")
    coded = make_pipeline(encoder, LinearRegression()).fit(frame[["g", "a"]], frame.y)
    assert gf.fit(coded, (frame, "y")).aic == close(
        aic(frame.y - coded.predict(frame[["g", "a"]]), 4)
    )


SELECTING = make_pipeline(SelectKBest(f_regression, k=1), LinearRegression())


@pytest.mark.parametrize(
    ("model", "used", "reason"),
    [
        (Ridge(1e-9), 40, "parameters is unknown"),
        (DecisionTreeRegressor(max_depth=2), 40, "parameters is unknown"),
        (SELECTING, 40, "may use y"),
        (LinearRegression(), 39, "not the least-squares fit"),
        (LinearRegression(positive=True), 40, "not the least-squares fit"),
    ],
)
def test_no_aic_without_a_count_of_parameters_fitted_here(rows, model, used, reason):
    X, y = rows
    model.fit(X[:used], y[:used])
    fit = gf.fit(model, rows)
    assert fit.r2 == close(model.score(X, y))
    assert fit.fitted == close(model.predict(X))
    assert fit.to_dict()["aic"] is None
    assert "no-likelihood" in [finding.code for finding in fit.findings]
    ranked = gf.compare({"theirs": model, "one": "y ~ a", "two": "y ~ a + b"}, rows)
    assert ranked.ranking == ("two", "one", "theirs")
    assert reason in ranked.reasons["theirs"]
    assert ranked.to_dict()["table"][2]["aicc"] is None


def test_compare_with_weights_and_arrays(frame, aic):
    X, y, w = frame[["a"]].to_numpy(), frame.y.to_numpy(), frame.w.to_numpy()
    line = LinearRegression().fit(X, y, w)
    cubic = make_pipeline(PolynomialFeatures(3), LinearRegression())
    cubic.fit(X, y, linearregression__sample_weight=w)
    ranked = gf.compare([line, cubic], (X, y), weights=w, criterion="aic")
    gap = aic(y - cubic.predict(X), 4, w) - aic(y - line.predict(X), 2, w)
    assert list(ranked.deltas.values()) == close([max(-gap, 0), max(gap, 0)])
    mixed = gf.compare([line, "y ~ x"], (X, y), weights=w)
    assert list(mixed.weights.values()) == close([0.5, 0.5])


def test_diagnose_and_print(frame):
    X, y = frame[["a"]], frame.y + 8 * (frame.a - 3) ** 2
    for model in (LinearRegression(), Ridge()):
        fit = gf.fit(model.fit(X, y), (X, y))
        assert "curvature" in [finding.code for finding in fit.diagnose().findings]
        assert type(model).__name__ in repr(fit)


def test_mistakes(rows):
    X, y = rows
    model = LinearRegression().fit(X, y)
    for call, message in [
        (lambda: gf.score(y, LinearRegression(), X), "not been fitted"),
        (lambda: gf.score(y, LogisticRegression().fit(X, y > 16), X), "classifier"),
        (lambda: gf.score(y, model), "needs rows"),
        (lambda: gf.score(model), "does not hold its rows"),
        (lambda: gf.score(y, model, X[["a"]]), "cannot predict"),
        (lambda: gf.score(y[::-1], model, X), "another order"),
        (lambda: gf.fit(model, (X, y[::-1])), "another order"),
        (lambda: gf.fit(model, (X, y[:9])), "9 rows"),
        (lambda: gf.fit(model, X), r"\(X, y\)"),
        (lambda: gf.fit(model, rows, by="a"), "already fitted"),
    ]:
        with pytest.raises(gf.GoodfitError, match=message):
            call()
