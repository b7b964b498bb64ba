"""What the plots show, against NumPy and arithmetic by hand, and the files they are saved in."""

import subprocess
import sys

import numpy as np
import pytest
from matplotlib import dates
from matplotlib.collections import PathCollection, QuadMesh

import goodfit as gf
from goodfit.report import save_plot

x = np.array([1.0, 2, 3, 4, 5, 6])
y = np.array([3.1, 3.9, 5.2, 5.8, 7.3, 7.9])
DATA = {"x": x, "y": y}


def points(ax):
    (dots,) = ax.findobj(PathCollection)
    return np.asarray(dots.get_offsets())


def bars(figure):
    return np.array([(bar.get_x(), bar.get_width()) for bar in figure.axes[0].patches])


def test_line_and_residuals_match_polyfit():
    main, strip = gf.fit("y ~ x", DATA).plot().axes
    line = np.poly1d(np.polyfit(x, y, 1))
    np.testing.assert_allclose(main.lines[0].get_ydata(), line(main.lines[0].get_xdata()))
    np.testing.assert_allclose(points(main), np.c_[x, y])
    np.testing.assert_allclose(points(strip)[:, 1], y - line(x))
    assert (strip.get_xlabel(), main.get_ylabel(), main.get_xscale()) == ("x", "y", "linear")


@pytest.mark.parametrize("model", ["y ~ x", "y ~ 0 + x"])
def test_intercept_shows_both_lines_at_the_origin(model):
    having, lacking = gf.fit(model, DATA).plot("intercept").axes[0].lines
    np.testing.assert_allclose(having.get_xydata()[0], [0, np.polyfit(x, y, 1)[1]])
    np.testing.assert_allclose(lacking.get_ydata(), lacking.get_xdata() * (x @ y) / (x @ x))


def test_rivals_on_other_scales_are_drawn_on_the_original_one():
    result = gf.compare(["y ~ x", "log(y) ~ x"], DATA)
    ax = result.plot().axes[0]
    at, drawn = ax.lines[result.ranking.index("log(y) ~ x")].get_data()
    np.testing.assert_allclose(drawn, np.exp(np.polyval(np.polyfit(x, np.log(y), 1), at)))
    np.testing.assert_allclose(points(ax)[:, 1], y)


@pytest.mark.parametrize(("order", "label"), [(None, "leverage"), ("row", "order given")])
def test_a_diagnosis_along_the_rows_shows_their_order(order, label):
    assert label in gf.fit("y ~ x", DATA).diagnose(order).plot().axes[-1].get_xlabel()


def test_bars_follow_the_identities():
    # tss = 2, ess = 2, rss = 8, and so the cross term is -8.
    score = gf.score([3, 2, 1], [1, 2, 3])
    np.testing.assert_allclose(bars(score.plot("decomposition")), [(0, 1), (1, 4), (5, -4), (0, 1)])
    np.testing.assert_allclose(bars(score.plot("losses")), [(0, 1), (1, -4), (-3, 0), (0, -3)])


@pytest.mark.parametrize(("lowest", "scale"), [(0.0, "symlog"), (0.001, "log")])
def test_doses_get_a_log_axis_that_shows_every_row(lowest, scale):
    dose = np.array([lowest, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30])
    data = {"dose": dose, "signal": 90 * dose / (dose + 0.4) + np.sin(np.arange(9))}
    ax = gf.fit("signal = logistic4(dose)", data).plot().axes[0]
    assert ax.get_xscale() == scale
    assert ax.get_xlim()[0] < lowest == points(ax)[0, 0] and lowest in ax.get_xticks()
    assert gf.fit("signal ~ dose", data).plot().axes[0].get_xscale() == "linear"


def test_dates_are_on_a_date_axis():
    days = np.datetime64("2024-03-01") + np.arange(6) * 30
    main, strip = gf.fit("y ~ day", {"day": days, "y": y}).plot().axes
    np.testing.assert_allclose(points(main)[:, 0], dates.date2num(days))
    assert "May" in [label.get_text() for label in strip.get_xticklabels()]


def test_many_rows_become_a_density_that_keeps_a_lone_outlier():
    predicted = np.linspace(0, 1, 2_000_000)
    observed = predicted + np.sin(1e6 * predicted) / 10
    observed[1_234_567] = 40
    ax = gf.score(observed, predicted).plot().axes[0]
    (mesh,) = ax.findobj(QuadMesh)
    assert not ax.findobj(PathCollection)
    assert mesh.get_coordinates()[..., 1].max() == pytest.approx(40)


def test_streamed_rows_draw_as_held_ones_do(tmp_path, monkeypatch):
    path = tmp_path / "rows.csv"
    np.savetxt(path, np.c_[x, y], delimiter=",", header="x,y", comments="")
    monkeypatch.setattr("goodfit.data.rows.HELD_CELLS", 1)
    fit = gf.fit("y ~ x", path)
    assert fit.solution().rows.quick is False
    np.testing.assert_allclose(points(fit.plot().axes[0]), np.c_[x, y])


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_suffix_chooses_the_format(tmp_path, name, start):
    save_plot(gf.score(y, x), tmp_path / name, "losses", 0.95)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(("name", "kind"), [("a.doc", None), ("a.png", "pie"), ("no/a.png", None)])
def test_a_refused_plot_leaves_no_file(tmp_path, name, kind):
    with pytest.raises(gf.GoodfitError):
        save_plot(gf.score(y, x), tmp_path / name, kind, 0.95)
    assert not list(tmp_path.iterdir())


def test_a_notebook_can_show_the_figure_without_pyplot():
    code = (
        "import sys, goodfit as gf; png = gf.score([1, 2, 4], [1, 3, 3]).plot()._repr_png_();"
        "print(png[1:4].decode(), 'matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "PNG False\n"


def test_long_names_keep_the_part_that_differs():
    sites = [f"Treatment facility number {i} of the north-east region" for i in range(12)]
    data = {"site": np.repeat(sites, 5), "y": np.arange(60.0) % 7, "f": np.arange(60.0) % 6}
    ax = gf.score("y", "f", data, by="site").plot("ranking").axes[0]
    assert len({label.get_text() for label in ax.get_yticklabels()}) == 12
