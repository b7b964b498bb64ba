"""Rows as dots or, when there are too many to tell apart, as a density."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.patches import Patch

from goodfit.arrays import Floats, Ints
from goodfit.report.plots.canvas import GREEN, GREY, INK, RED

Entries = list[tuple[Any, str]]

MOST_DOTS = 5_000
_MOST_BARS = 1_000
_LEAST_BIN, _MOST_BINS = 8, 10
_BINS_PER_INCH = 26
# The palest shade is still plain to see, because one row may be an outlier.
_SHADES = LinearSegmentedColormap.from_list("rows", ["#cfcfcf", "#707070"])


def dots(ax: Axes, x: Floats, y: Floats, colour: str = INK, marker: str = "o") -> Any:
    """Draw the rows on axes whose scales are set already. Return a handle for a legend."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    if len(x) > MOST_DOTS:
        return _density(ax, x, y)
    size, alpha = (20, 0.8) if len(x) <= 100 else (10, 0.55) if len(x) <= 1000 else (5, 0.35)
    style: dict[str, Any] = {"marker": marker, "linewidths": 0, "rasterized": len(x) > 1000}
    return ax.scatter(x, y, size, colour, alpha=alpha, zorder=2.5, **style)


def error_bars(
    ax: Axes, x: Floats, y: Floats, errors: Floats, colour: str = INK, across: bool = False
) -> Entries:
    if len(x) > _MOST_BARS:
        return []
    sizes: dict[str, Any] = {"xerr" if across else "yerr": errors}
    bars = ax.errorbar(x, y, fmt="none", ecolor=colour, elinewidth=0.8, alpha=0.7, **sizes)
    return [(bars, "± σ")]


def rings(ax: Axes, x: Floats, y: Floats) -> Entries:
    """Mark the rows that a robust fit discounts."""
    if not len(x):
        return []
    step = -(-len(x) // MOST_DOTS)
    handle = ax.scatter(x[::step], y[::step], 70, facecolors="none", edgecolors=RED, zorder=3)
    return [(handle, "discounted")]


def proportions(ax: Axes, x: Floats, y: Floats) -> Entries:
    """Two rows of dots, at 0 and 1, cannot be held against a curve; their local means can."""
    if (count := min(len(x) // _LEAST_BIN, _MOST_BINS)) < 2:
        return []
    edges = np.quantile(x, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
    places, shares = (np.bincount(bins, values) / np.bincount(bins) for values in (x, y))
    (handle,) = ax.plot(places, shares, "s", color=GREEN, markersize=5, zorder=3.5)
    return [(handle, "binned proportion")]


def _density(ax: Axes, x: Floats, y: Floats) -> Patch:
    wide, tall = np.maximum(np.array(ax.bbox.size) / ax.figure.dpi * _BINS_PER_INCH, 12).astype(int)
    (across, x_edges), (up, y_edges) = _bins(ax.xaxis, x, wide), _bins(ax.yaxis, y, tall)
    counts = np.bincount(up * wide + across, minlength=tall * wide).reshape(tall, wide)
    shown, norm = np.ma.masked_equal(counts, 0), LogNorm(1, max(counts.max(), 2))
    ax.use_sticky_edges = False
    ax.pcolormesh(x_edges, y_edges, shown, cmap=_SHADES, norm=norm, rasterized=True, zorder=0.8)
    return Patch(color=GREY)


def _bins(axis: Axis, values: Floats, count: int) -> tuple[Ints, Floats]:
    """Return each value's bin and the edges, which are evenly spaced on the page."""
    scale = axis.get_transform()
    places = scale.transform(values)
    low, high = places.min(), places.max()
    if low == high:
        low, high = low - (abs(low) or 1) / 20, high + (abs(low) or 1) / 20
    bins = np.minimum(((places - low) / (high - low) * count).astype(np.int64), count - 1)
    return bins, scale.inverted().transform(np.linspace(low, high, count + 1))


def rows_name(handle: Any, n: float) -> str:
    return f"density of {n:,.0f} rows" if isinstance(handle, Patch) else "observed"


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=GREY, linewidth=0.9, zorder=1)
