"""Every kind of plot of every type of result: it draws, it stays on the page, labels are text."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import goodfit as gf
from goodfit.report.plots.catalogue import views_of

X, Y, GROUP, ODD = "$x^$", "_y$^$", "50%_x$^$", ["_x", "<script>", "$x^$"]
chance = np.random.default_rng(0)
x = np.tile(np.arange(1.0, 9), 3)
y = 9 * x / (2 + x) + chance.normal(0, 0.2, 24)
DATA = {X: x, Y: y, GROUP: np.repeat(ODD, 8), "z": chance.normal(size=24)}
GAPS = {**DATA, Y: np.where(np.arange(24) < 8, np.nan, y)}
LINE, CURVE = f"`{Y}` ~ `{X}`", f"`{Y}` = a*`{X}`/(b + `{X}`)"
SUMS = "losses decomposition"
ROWS = f"observed residuals qq spread order {SUMS}"
FITS = f"observed residuals qq spread leverage order {SUMS}"

# The call, the kinds that it offers (the default first), and those that the test draws.
CASES = {
    "line": (lambda: gf.fit(LINE, DATA), f"fit {FITS} shares intercept", "all"),
    "curve": (lambda: gf.fit(CURVE, DATA, weights=f"1/`{X}`"), f"fit {FITS}", "fit"),
    "levels": (lambda: gf.fit(f"`{Y}` ~ `{GROUP}`", DATA), f"fit {FITS} shares", "fit shares"),
    "slopes": (lambda: gf.fit(f"{LINE}*`{GROUP}`", DATA), f"fit {FITS} shares", "fit"),
    "plane": (lambda: gf.fit(f"{LINE} + z + 0", DATA), f"{FITS} shares intercept", "intercept"),
    "matrix": (lambda: gf.ols(x[:, None], y), f"fit {FITS} shares intercept", "intercept"),
    "exact": (lambda: gf.ols([1, 2], [3, 5]), f"fit {FITS} shares intercept", "fit residuals"),
    "failed": (lambda: gf.fit(f"`{Y}` = log(-a^2 - `{X}`)", DATA), "fit", "fit"),
    "failed plane": (lambda: gf.fit(f"`{Y}` = z*log(-a^2 - `{X}`)", DATA), "observed", "all"),
    "score": (lambda: gf.score(Y, X, DATA), ROWS, "observed"),
    "one row": (lambda: gf.score([1], [2]), "observed residuals qq spread order", "residuals"),
    "sums": (lambda: gf.Sums.of(y, x).score(), SUMS, "all"),
    "iterator": (lambda: gf.score(iter([(y, x)])), SUMS, "losses"),
    "diagnosis": (
        lambda: gf.score(Y, X, DATA).diagnose(),
        f"residuals qq spread order observed {SUMS}",
        "qq",
    ),
    "comparison": (
        lambda: gf.compare({"_x": LINE, "$x^$": CURVE, "c": f"`{Y}` ~ 1"}, DATA),
        f"models weights fit {FITS}",
        "models weights",
    ),
    "undecided": (
        lambda: gf.compare([LINE, CURVE], {X: x[:4], Y: y[:4]}),
        "models weights",
        "all",
    ),
    "grouped fit": (lambda: gf.fit(CURVE, GAPS, by=GROUP), "groups fit ranking", "all"),
    "grouped score": (
        lambda: gf.score(Y, X, GAPS, by=GROUP, missing="drop"),
        "ranking groups",
        "all",
    ),
    "many groups": (
        lambda: gf.score(np.tile(y, 10), np.tile(x, 10), by=np.arange(240) // 3),
        "ranking groups",
        "ranking",
    ),
    "columns": (lambda: gf.score(np.c_[y, x], np.c_[x, x]), "ranking groups", "groups"),
    "grouped comparison": (lambda: gf.compare([LINE, CURVE], GAPS, by=GROUP), "groups wins", "all"),
    "shared": (
        lambda: gf.compare([gf.fit(CURVE, DATA, by=GROUP, shared=s) for s in (None, "b")]),
        "models weights",
        "models",
    ),
    "predictions": (
        lambda: gf.compare_predictions(Y, [X, "z"], DATA),
        "differences ranking observed",
        "all",
    ),
    "grouped predictions": (
        lambda: gf.compare_predictions(Y, [X, "z"], DATA, by=GROUP),
        "groups wins differences ranking observed",
        "groups",
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("make", "offered", "drawn"), CASES.values(), ids=CASES)
def test_kinds_draw_within_the_figure(make, offered, drawn):
    result, settings = make(), dict(dict.items(matplotlib.rcParams))
    assert list(views_of(result)[0]) == offered.split()
    for kind in (offered if drawn == "all" else drawn).split():
        figure = result.plot(kind)
        # Were "$x^$" read as mathematics, this would raise.
        figure.draw_without_rendering()
        assert any(ax.has_data() for ax in figure.axes)
        ink, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
        assert page.contains(*ink.min) and page.contains(*ink.max), kind
    assert dict(dict.items(matplotlib.rcParams)) == settings


@pytest.mark.parametrize(("make", "offered", "drawn"), CASES.values(), ids=CASES)
def test_the_default_draws_on_the_callers_axes(make, offered, drawn):
    figure = Figure()
    ax = figure.subplots()
    assert make().plot(ax=ax) is figure
    assert figure.axes == [ax] and ax.has_data() and not figure.legends and not figure.texts


@pytest.mark.parametrize("kind", ["fit", "ranking", "groups"])
def test_labels_appear_as_they_were_written(kind):
    figure = gf.fit(LINE, DATA, by=GROUP).plot(kind)
    assert set(ODD) <= {text.get_text().split("\n")[0] for text in figure.findobj(Text)}


def test_a_refusal_lists_what_applies():
    with pytest.raises(gf.GoodfitError, match=r"only sums.*Choose from 'losses' or 'decomp"):
        gf.Sums.of(y, x).score().plot("observed")
    with pytest.raises(gf.GoodfitError, match="Did you mean 'residuals'"):
        gf.score(y, x).plot("residual")
    with pytest.raises(gf.GoodfitError, match=r"several panels.*'fit' or 'ranking'"):
        gf.fit(LINE, DATA, by=GROUP).plot("groups", ax=Figure().subplots())
    with pytest.raises(gf.GoodfitError, match="Give one matplotlib Axes"):
        gf.score(y, x).plot(ax=Figure().subplots(2))


def test_the_manual_names_every_kind():
    page = (Path(__file__).parents[2] / "docs" / "plots.md").read_text(encoding="utf-8")
    kinds = {kind for _, offered, _ in CASES.values() for kind in offered.split()}
    assert kinds <= set(re.findall(r"`(\w+)`", page))
