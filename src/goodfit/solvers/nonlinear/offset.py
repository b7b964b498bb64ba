"""Taking a large offset out of y, where the curve can add a constant back exactly."""

from dataclasses import replace

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.numbers import as_floats
from goodfit.data.rows import Rows
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity

_ROWS = 64


def without_offset(
    curve: Curve, response: Quantity, rows: Rows
) -> tuple[Curve, Quantity, Floats | None]:
    """Return the same problem for y less an origin, and what to add to its parameters afterwards.

    That is None if y has no large offset, or if the curve cannot absorb one.
    """
    unchanged = curve, response, None
    if not (curve.linear and response.expression.bare_column):
        return unchanged
    chunk = rows.preview(_ROWS)
    y = as_floats(chunk.values[response.columns[0]][:_ROWS])
    near = 1e-4 * abs(y[0])
    if not (abs(y[-1] - y[0]) < near and np.ptp(y) < near):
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
