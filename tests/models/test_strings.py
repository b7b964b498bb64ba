"""Model strings: what they mean, what is refused, and that they never run Python."""

import math
import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles import A, D
from scipy import special

import goodfit as gf
from goodfit.models.derivatives import evaluator
from goodfit.models.expression import UNARY, of_columns
from goodfit.models.syntax import parse_expression

DATA = {
    "conc": A["x"],
    "rate": A["y"],
    "Time": A["f"],
    "x": A["x"],
    "y": A["y"],
    "g": list("aabbb"),
}


def evaluate(text, x, slope=False):
    expression = of_columns(parse_expression(text), {"x": "x"}.__getitem__)
    return evaluator(expression, (("column", "x"),) * slope)({"x": x}, {}, len(x))[-1]


@pytest.mark.parametrize("name", UNARY)
def test_functions_and_their_derivatives(name):
    function, x = getattr(special if "erf" in name else np, name), np.linspace(0.1, 1.4, 37)
    # SciPy's own erfc is three units in the last place out.
    exact = [math.erfc(value) for value in x] if name == "erfc" else function(x)
    np.testing.assert_allclose(evaluate(f"{name}(x)", x), exact, rtol=5e-16)
    # A complex step gives the derivative without cancellation.
    expected = np.ones(37) if name == "abs" else function(x + 1e-30j).imag * 1e30
    np.testing.assert_allclose(evaluate(f"{name}(x)", x, True), expected, rtol=1e-13)


def test_exp_and_log_over_the_whole_range():
    edges = [
        0,
        -0.0,
        np.inf,
        -np.inf,
        np.nan,
        -1,
        5e-324,
        1e-310,
        1.7e308,
        709.7,
        709.9,
        -745,
        -746,
    ]
    rng = np.random.default_rng(0)
    x = np.concatenate(
        [
            edges,
            rng.uniform(-700, 700, 9999),
            10 ** rng.uniform(-300, 300, 9999),
            1 + rng.normal(0, 1e-3, 999),
        ]
    )
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(evaluate("exp(x)", x), np.exp(x), rtol=3e-16, atol=5e-324)
        np.testing.assert_allclose(evaluate("log(x)", x), np.log(x), rtol=3e-16)


@pytest.mark.parametrize(
    "text",
    [
        "-x**2",
        "2**-x",
        "2**x**2",
        "x**-2/3*x",
        "1-x-x",
        "(-x)**3",
        "(-2)**(3+0*x)",
        "x**1.5",
        "x**0",
        "1/-x",
        "x**2**-1",
    ],
)
def test_precedence_is_pythons(text):
    x = np.array([0.5, 2, 3])
    for spelling in (text, text.replace("**", "^")):
        np.testing.assert_allclose(evaluate(spelling, x), eval(text), rtol=1e-14)


def test_names_that_scientists_use():
    data = {"t (s)": A["x"], "µ": A["y"], "Solar.R": A["f"]}
    fit = gf.fit("µ = lambda*`t (s)` + e + 0*Solar.R", data)
    assert fit.params == pytest.approx({"lambda": 1.2, "e": -0.2})


def test_letter_case():
    assert gf.fit("RATE = a + b*CONC", DATA).predictors == ("conc",)
    assert list(gf.fit("y = Y*x + b", DATA).params) == ["Y", "b"]
    with pytest.raises(gf.GoodfitError, match="could be a parameter, or the column 'Time'"):
        gf.fit("rate = a*conc + time", DATA)
    assert list(gf.fit("rate = a*conc + time", DATA, start={"time": 0}).params) == ["a", "time"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("rate ~ Vm*conc/(K + conc)", r"rate = Vm\*conc"),
        ("rate ~ logistic4(conc)", "Write it with '='"),
        ("y ~ x + x^2", r"I\(x\^2\)"),
        ("y ~ 2*x", r"I\(2\*x\)"),
        ("y ~ x - Time", "removes a term"),
        ("y ~ cnoc", "Did you mean 'conc'"),
        ("rate = Vm*conc/(K + cnoc)", "Did you mean 'conc'"),
        ("rate = Vm*con/(K + con)", "Did you mean 'conc'"),
        ("rate = a*s/(b + s)", "no predictor"),
        ("y = 2x + a", r"product with '\*'"),
        ("y = a*(x", r"Expected '\)'"),
        ("y = a*np.exp(x)", r"Did you mean exp\(\)"),
        ("y = a*g", "must hold numbers"),
        ("y = x", "nothing to fit"),
        ("y ~ y", "is the response"),
        ("y + x", "not a model"),
        ("y ~ C(g, ref='z')", "no level 'z'"),
        ("y ~ poly(x, 5)", "6 distinct values"),
        ("y = a*x" + " + x" * 2600, "limit is 10,000"),
        ("y = " + "(" * 201 + "a*x" + ")" * 201, "200 levels"),
        ("y = " + "-" * 900 + "a*x", "200 levels"),
        ("y = " + "+".join(f"b{i}*x" for i in range(201)), "200 parameters"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_get_the_mend(model, message):
    with pytest.raises(gf.GoodfitError, match=message):
        gf.fit(model, DATA)


def test_a_long_sum_is_not_deep():
    assert gf.fit("y = b + a*(x" + " + x" * 1999 + ")", DATA).params["a"] == pytest.approx(
        1.2 / 2000
    )


@pytest.mark.parametrize("sign", "~=")
@pytest.mark.parametrize(
    "code", ["open('{}', 'w')", "I(__import__('os').mkdir('{}'))", "{{open('{}', 'w')}}"]
)
def test_a_model_cannot_run_python(tmp_path, sign, code):
    code = code.format(tmp_path / "made")
    for model, weights in ((f"y {sign} x + {code}", None), ("y ~ x", code)):
        with pytest.raises(gf.GoodfitError):
            gf.fit(model, DATA, weights=weights)
    assert not list(tmp_path.iterdir())


def test_a_model_cannot_see_the_callers_variables():
    secret = np.arange(5.0)
    with pytest.raises(gf.GoodfitError, match="no column 'secret'"):
        gf.fit("y ~ secret", {"y": secret})


def test_a_transform_outside_its_domain_names_the_row():
    data = {"x": [1, 2, -3, 4, 5], "y": [1, 2, 3, -4, 5]}
    for model, row in (("log(y) = a*x", 3), ("y = a*log(x) + b", 2), ("y ~ sqrt(x)", 2)):
        with pytest.raises(gf.GoodfitError, match=f"row {row}"):
            gf.fit(model, data)


def test_a_comparison_keeps_a_gap_and_a_domain():
    for model in ("y ~ I(x > 3)", "y = a + b*(x > 3)"):
        assert np.isnan(gf.fit(model, D).predict([np.nan, 1])).tolist() == [True, False]
    with pytest.raises(gf.GoodfitError, match="undefined"):
        gf.fit("y ~ I(log(x - 2.5) > 0)", D)


LEAVES = st.sampled_from(
    [*"xygab.012", "pi", "conc", "`x`", "'a'", "1e308", "0.5", "df=4", "raw=T", "c(1)"]
)
CALLS = st.sampled_from(
    [*"IC", "log", "exp", "min", "poly", "bs", "ns", "scale", "hill", "gaussian", "-", ""]
)
SIGNS = st.sampled_from([*"+-*/^:,<", "%in%"])
TREES = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds("{}{}{}".format, inner, SIGNS, inner) | st.builds("{}({})".format, CALLS, inner)
    ),
    max_leaves=6,
)


seeded = settings(derandomize=True, deadline=None, database=None)


def test_any_string_gives_a_result_or_a_goodfit_error():
    accepted = []

    @settings(seeded, max_examples=600)
    @given(
        st.builds("{}{}{}".format, st.just("y") | TREES, st.sampled_from("~="), TREES)
        | st.builds("y{}{}".format, st.sampled_from(["~x+", "=a*x+"]), TREES)
        | st.text(max_size=20)
    )
    def attempt(model):
        try:
            fit = gf.fit(model, DATA)
        except gf.GoodfitError:
            accepted.append(False)
            return
        assert fit.to_dict()["n"] == 5
        accepted.append(np.isfinite(fit.rss))
        if accepted[-1] and re.match("y[~=]", model):
            rss = np.sum((DATA["y"] - fit.fitted) ** 2)
            assert fit.rss == pytest.approx(rss, rel=1e-9, abs=1e-20)

    attempt()
    assert np.mean(accepted) > 0.05


# Python reads these as goodfit should. Without brackets of their own, the signs rely on precedence.
ARITHMETIC = st.recursive(
    st.sampled_from(["x", "z", "2", "0.5", "1e-1", "pi", "x**2", "2**-z"]),
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from(["+", "-", "*", " + ", "*-"]), inner)
        | st.builds("{}/(1 + ({})**2)".format, inner, inner)
        | st.builds("{}({})".format, st.sampled_from(["", "-", "sin", "tanh", "abs"]), inner)
        | st.builds("{}(1 + abs({}))".format, st.sampled_from(["log", "sqrt"]), inner)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("template", ["y ~ 0 + I(x + {})", "y = a*(x + {})"])
@settings(seeded, max_examples=100)
@given(text=ARITHMETIC, power=st.sampled_from(["**", "^"]))
def test_any_arithmetic_is_fitted_as_numpy_computes_it(template, text, power):
    x, z, y = np.random.default_rng(0).uniform(0.5, 2, (3, 12))
    column = eval(f"x + {text}", {**vars(np), "x": x, "z": z})
    assume(abs(column).max() > 1e-3)
    fit = gf.fit(template.format(text.replace("**", power)), {"x": x, "z": z, "y": y})
    assert list(fit.params.values()) == pytest.approx(
        [column @ y / (column @ column)], rel=1e-9, abs=0
    )
