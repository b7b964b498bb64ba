"""`goodfit.sklearn`, against scikit-learn itself."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import goodfit as gf
from goodfit.errors import UndefinedWarning
from goodfit.sklearn import Regressor, r2_score, r2_scorer

AVERAGES = ["raw_values", "uniform_average", "variance_weighted", None]


def close(value):
    return pytest.approx(value, rel=1e-10)


@pytest.mark.parametrize("force_finite", [False, True])
@pytest.mark.parametrize("weights", [None, np.arange(20)])
@pytest.mark.parametrize(
    ("shape", "average"),
    [(shape, a) for shape in [20, (20, 1), (20, 3)] for a in AVERAGES] + [((20, 3), [0.2, 0, 2])],
)
def test_r2_score_agrees(shape, average, weights, force_finite):
    y, noise = (np.random.default_rng(seed).normal(size=shape) for seed in (0, 1))
    options = {"sample_weight": weights, "multioutput": average, "force_finite": force_finite}
    ours, theirs = (f(y, y + noise / 2, **options) for f in (r2_score, metrics.r2_score))
    assert type(ours) is type(theirs) and ours == close(theirs)


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("columns", [[0], [1], [0, 1], [0, 1, 2]])
def test_constant_targets(average, columns):
    y = np.array([[1, 1, 1], [1, 1, 2], [1, 1, 4.0]])[:, columns]
    f = np.array([[1, 2, 1], [1, 1, 2], [1, 1, 3.0]])[:, columns]
    expected = metrics.r2_score(y, f, multioutput=average)
    assert r2_score(y, f, multioutput=average, force_finite=True) == close(expected)
    with pytest.warns(UndefinedWarning):
        assert np.isnan(r2_score(y, f, multioutput=average)).any()


def test_one_row_is_undefined_even_when_forced():
    with pytest.warns(UndefinedWarning, match="one row"):
        assert np.isnan(r2_score([1], [2], force_finite=True))


@pytest.mark.parametrize("average", ["mean", [1, 2, 3], [0, 0], [1, -1]])
def test_bad_multioutput(average):
    with pytest.raises(gf.GoodfitError, match="multioutput"):
        r2_score(np.eye(2), np.eye(2), multioutput=average)


def test_scorer(frame):
    X, scorer = frame[["a", "b"]], pickle.loads(pickle.dumps(r2_scorer))
    ours, theirs = (
        cross_val_score(LinearRegression(), X, frame.y, scoring=s) for s in (scorer, "r2")
    )
    assert ours == close(theirs)


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, np.asarray])
def test_regressor_is_linear_regression_by_default(frame, convert):
    X = convert(frame[["a", "b"]])
    model = pickle.loads(pickle.dumps(clone(Regressor()).fit(X, frame.y, frame.w)))
    assert model.predict(X) == close(LinearRegression().fit(X, frame.y, frame.w).predict(X))


def test_regressor_predicts_on_the_scale_of_y(frame):
    X = frame[["a"]].to_numpy()
    line = LinearRegression().fit(X, np.log(frame.y))
    assert Regressor("log(rate) ~ x").fit(X, frame.y).predict(X) == close(np.exp(line.predict(X)))


def test_regressor_in_a_search(frame):
    X, models = frame[["a", "b", "g"]], ["y ~ b", "y = c*a^k", "y ~ a + b + g"]
    search = GridSearchCV(Regressor(), {"model": models}, error_score="raise").fit(X, frame.y)
    assert search.best_params_ == {"model": models[2]}
    assert search.best_estimator_.fit_.params == close(gf.fit(models[2], frame).params)


def test_regressor_in_a_pipeline(frame):
    X = frame[["a", "b"]]
    pipeline = make_pipeline(StandardScaler(), Regressor("y ~ x1"))
    expected = cross_val_score(LinearRegression(), X[["a"]], frame.y)
    assert cross_val_score(pipeline, X, frame.y) == close(expected)


def test_a_fitted_regressor_is_compared_as_its_own_fit(frame):
    model, rows = Regressor("log(y) ~ a").fit(frame[["a"]], frame.y), (frame[["a"]], frame.y)
    assert gf.fit(model, rows).aic == close(gf.fit("log(y) ~ a", frame).aic)
    assert gf.fit(model, rows).predict(rows[0]) == close(np.log(model.predict(rows[0])))
    assert np.isnan(gf.fit(model, (rows[0][:20], rows[1][:20])).aic)


def test_regressor_mistakes(frame):
    X = frame[["a"]]
    for rows, message in [
        ((X, frame.y[::-1]), "another order"),
        ((frame, frame.y), "Take the response out of X"),
        ((X.mask(X > 4), frame.y), "Impute"),
    ]:
        with pytest.raises(gf.GoodfitError, match=message):
            Regressor().fit(*rows)


@parametrize_with_checks([Regressor()])
def test_estimator_checks(estimator, check):
    check(estimator)
