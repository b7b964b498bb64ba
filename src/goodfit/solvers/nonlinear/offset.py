"""Taking a large offset out of y, where the curve can add a constant back exactly."""

from dataclasses import replace

import numpy as np

from goodfit.data.numbers import as_floats
from goodfit.data.rows import Observations
from goodfit.kernels.compiled import Floats
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity

_ROWS = 64


def without_offset(
    curve: Curve, response: Quantity, rows: Observations
) -> tuple[Curve, Quantity, Floats]:
    """Return the same problem for y less an origin, and what to add to its parameters afterwards.

    The response's origin is 0 if y has no large offset, or if the curve cannot absorb one.
    """
    unchanged = curve, response, np.zeros(len(curve.names))
    if not (curve.linear and response.expression.bare_column):
        return unchanged
    chunk = rows.sample(_ROWS) if rows.held is None else rows.held
    y = as_floats(chunk.values[response.expression.columns[0]][:_ROWS])
    if not y.max() - y.min() < 1e-4 * abs(y[0]):
        return unchanged
    # A constant that the curve can add is there at any x, for any of the other parameters.
    params = np.linspace(0.6, 0.9, len(curve.names))
    columns = {
        name: np.linspace(0.5, 2, _ROWS) ** j for j, name in enumerate(curve.form.columns, 1)
    }
    slopes = curve.form.evaluate(columns, params[curve.places], _ROWS, True)[1:]
    linear = slopes[np.argsort(curve.places)][: curve.linear].T
    linear[:, ~(np.abs(linear) < 1e3).all(axis=0)] = 0
    direction = np.zeros(len(curve.names))
    direction[: curve.linear] = np.round(np.linalg.lstsq(linear, np.ones(_ROWS))[0])
    if np.abs(linear @ direction[: curve.linear] - 1).max() > 1e-14:
        return unchanged
    moves = direction * y[0]
    limits = {name: getattr(curve, name) - moves for name in ("start", "lower", "upper")}
    return replace(curve, **limits), replace(response, origin=float(y[0])), moves
