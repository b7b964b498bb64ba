import io
import math
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

import goodfit as gf
from goodfit import report
from goodfit.report import digits
from goodfit.report.atomic import replacing
from goodfit.report.summaries import summarise

X = np.tile([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 4)
NOISE = np.random.default_rng(0).normal(0, 5, len(X))
Y = 200 * X / (0.06 + X) + NOISE
DATA = {
    "x": X,
    "y": Y,
    "f": Y - NOISE,
    "flat": 50 + NOISE,
    "one": X * 0 + 1,
    "g": np.arange(24) // 12,
}
RESULTS = {
    "score": lambda d: gf.score("y", "f", d),
    "columns": lambda d: gf.score(np.c_[d["y"], d["x"]], np.c_[d["f"], d["f"]]),
    "scores": lambda d: gf.score("y", "f", d, by="g"),
    "line": lambda d: gf.fit("y ~ 0 + x", d),
    "curve": lambda d: gf.fit("y = michaelis_menten(x)", d),
    "curves": lambda d: gf.fit("y = michaelis_menten(x)", d, by="g", shared="Km"),
    "overall": lambda d: gf.fit("y ~ x", d, by="g").overall,
    "failure": lambda d: gf.fit("y = log(-a^2 - x)", d),
    "comparison": lambda d: gf.compare(["y ~ x", "y ~ x + I(x^2)", "y = a*x^b"], d),
    "comparisons": lambda d: gf.compare(["y ~ x", "y = a*x^b"], d, by="g"),
    "diagnosis": lambda d: gf.fit("y ~ x", d).diagnose(),
    "rivals": lambda d: gf.compare_predictions("y", ["f", "flat"], d),
    "grouped rivals": lambda d: gf.compare_predictions("y", ["f", "flat"], d, by="g"),
}


def words(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (212.6837, 6.947, "212.7"),
        (0.064121, 0.00828, "0.0641"),
        (-0.96, 5.0, "-1.0"),
        (-0.001, 5.0, "0.0"),
        (1.23456e-12, 2e-15, "1.2346e-12"),
        (1.7e9 + 0.25, 0.1, "1700000000.25"),
        (3e200, 1e199, "3.00e200"),
        (2.5, 0, "2.50000"),
        (math.inf, 1, "inf"),
        (math.nan, math.nan, "n/a"),
    ],
)
def test_digits_follow_the_error(value, error, text):
    assert digits.to_error(value, error) == text


@settings(derandomize=True)
@given(st.floats(1e-14, 0.5))
def test_nearly_perfect_is_never_shown_as_perfect(gap):
    assert 1 - float(digits.share(1 - gap, 3)) == pytest.approx(gap, rel=0.06, abs=0)
    assert float(digits.percent(1 - gap)[:-1]) < 100


@settings(derandomize=True)
@given(st.floats(), st.floats())
@example(math.nan, math.nan)
def test_any_number_can_be_shown(value, error):
    styles = digits.number, digits.share, digits.fixed, digits.p_value, digits.percent, digits.count
    assert (
        max(len(text) for text in [digits.to_error(value, error), *(s(value) for s in styles)]) < 26
    )


@pytest.mark.parametrize(
    "y",
    [Y, Y * 0 + 1, Y * 1e200, Y * 1e-200, DATA["f"]],
    ids=["usual", "constant", "huge", "tiny", "exact"],
)
@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_prints_within_80_columns_of_ascii(kind, y, monkeypatch):
    result = RESULTS[kind]({**DATA, "y": y})
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    text = repr(result)
    assert text.isascii() and "\\" not in text
    assert max(map(len, text.splitlines())) <= 80
    for table in summarise(result, full=True).tables:
        assert {len(table.numeric), *map(len, table.rows)} == {len(table.header)}


def test_variance_is_accounted_for_only_when_it_decomposes():
    assert "of the variance of y" in words(gf.fit("y ~ x", DATA))
    for kind in ("score", "line", "curve"):
        text = words(RESULTS[kind](DATA))
        assert "not a share of variance" in text and "accounts for" not in text


def test_a_curve_leads_with_sigma_and_names_its_columns():
    document = summarise(gf.fit("y = Vm*x/(K + x)", DATA))
    assert [row[0] for row in document.tables[0].rows[:3]] == ["sigma", "AICc", "R²"]
    assert "Columns: y, x. Parameters: Vm, K." in document.subtitle


@pytest.mark.parametrize("model", ["flat = logistic4(x)", "y = log(-a^2 - x)"])
def test_meaningless_parameters_are_not_shown(model):
    assert "Parameters" not in [table.title for table in summarise(gf.fit(model, DATA)).tables]


def test_no_intercept_shows_all_three():
    fit = RESULTS["line"](DATA)
    assert f"uncentered R² {fit.r2_uncentered:.4f}" in words(fit)
    assert f"with intercept {gf.fit('y ~ x', DATA).r2:.4f}" in words(fit)


def test_a_low_score_is_split():
    text = words(gf.score([1, 2, 6], [11, 12, 16]))
    assert "The largest loss is to an offset." in text and "pearson_r2 1 " in text


@pytest.mark.parametrize(
    "name", ["[red]", "\x1b[2Jx", "a\nb\rc", "\u202eabc", "日本語" * 40, "w" * 5000]
)
def test_labels_stay_text(name):
    data = {name: Y, "f": DATA["f"], "g": [name, "b"] * 12}
    lines = repr(gf.score(name, "f", data, by="g")).split("\n")
    assert all(line.isprintable() and cell_len(line) <= 80 for line in lines)
    assert len(lines) < 70
    assert name != "[red]" or lines[0].endswith("[red]")


def test_printing_survives_rows_that_changed_or_were_read_once():
    rng = np.random.default_rng(1)
    data = {"x": rng.uniform(1, 2, 600_000), "y": rng.normal(size=600_000)}
    results = [
        gf.fit("y ~ x", data),
        gf.score("y", "x", data),
        gf.compare(["y ~ x", "y ~ 1"], data),
    ]
    data["y"][:] = 0
    with pytest.raises(gf.GoodfitError):
        results[0].diagnose()
    for result in [*results, gf.score(iter([(Y, X)]))]:
        assert "R²" in repr(result)


def test_many_groups_show_the_worst():
    keys = np.arange(300_000) // 3
    y = np.arange(300_000.0)
    document = summarise(gf.score(y, y + 0.1 + 50 * (keys == 77_777), by=keys))
    assert document.tables[-1].title == "The worst 5 of 100,000 groups"
    assert document.tables[-1].rows[0][0] == "77777"


def test_markdown_and_latex_escape_labels():
    columns = {"a|b": ["50%_x", "$x^$", "<script>", "[1]\n\\"], "r2": [0.99996, -1.5, 0, math.nan]}
    assert report.markdown(columns).splitlines() == [
        r"| a\|b | r2 |",
        "| :--- | ---: |",
        r"| 50%\_x | 0.999960 |",
        r"| \$x\^\$ | -1.5000 |",
        "| &lt;script&gt; | 0 |",
        r"| \[1\]\\n\\ | n/a |",
    ]
    assert report.latex(columns).splitlines()[2:8] == [
        r"a\textbar{}b & r2 \\",
        r"\hline",
        r"50\%\_x & 0.999960 \\",
        r"\$x\textasciicircum{}\$ & $-$1.5000 \\",
        r"\textless{}script\textgreater{} & 0 \\",
        r"{[}1{]}\textbackslash{}n\textbackslash{} & n/a \\",
    ]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    target = tmp_path / "table.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert ([*tmp_path.iterdir()], target.read_text()) == ([target], "old")
    with pytest.raises(gf.GoodfitError, match="Cannot write"), replacing(tmp_path / "no" / "t.csv"):
        pass
