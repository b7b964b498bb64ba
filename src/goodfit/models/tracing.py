"""Trying a Python function on real rows, to learn how it may be called."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.rows import Observations
from goodfit.errors import GoodfitError
from goodfit.kernels.compiled import Floats
from goodfit.models.curve import Curve
from goodfit.models.equation import Equation
from goodfit.models.functions import ROW, BlackBox, Context

_ROWS = 64


def tried(
    function: Callable[..., Any], curve: Curve, rows: Observations
) -> tuple[Curve, Observations]:
    """The function's own errors must show, and the equation recorded from it must be true."""
    form, group = curve.form, int(rows.n.argmax())
    chunk = rows.sample(_ROWS) if rows.held is None else rows.held
    first, last = chunk.starts[group : group + 2].tolist()
    last = min(last, first + _ROWS) if isinstance(form, Equation) else last
    x = np.array(list(curve.columns(chunk.take(slice(first, last))).values()))
    generic = np.linspace(0.7, 1.3, len(form.params))
    params = np.where(np.isnan(curve.start), generic, curve.start)[curve.places]
    direct = _called(function, x, params)
    if isinstance(form, Equation):
        recorded = form.evaluate(dict(zip(form.columns, x, strict=True)), params, x.shape[1])
        if direct is None or np.allclose(recorded[0], direct, 1e-9, 0, equal_nan=True):
            return curve, rows
        limits = (array[curve.places] for array in (curve.start, curve.lower, curve.upper))
        form = BlackBox(function, form.columns, form.params)
        curve = Curve(form, form.params, 0, 0, *limits)
    # Parameters of the wrong size could make every value the same.
    size = float(np.abs(x).max()) or 1.0
    if form.is_pointwise(x, (params, generic * size, generic / size)):
        return curve, rows
    if rows.held is None:
        raise GoodfitError(
            "The function's value at one x depends on the others, so it needs all the rows at "
            "once. Load the columns into a data frame first."
        )
    context = Context(np.array(list(curve.columns(chunk).values())), chunk.starts)
    return replace(curve, form=replace(form, context=context)), rows.narrowed(
        _numbered, rows.survey
    )


def _numbered(chunk: Chunk) -> Chunk:
    return replace(chunk, values={**chunk.values, ROW: np.arange(len(chunk), dtype=float)})


@np.errstate(all="ignore")
def _called(function: Callable[..., Any], x: Floats, params: Floats) -> Any:
    try:
        return function(x[0].copy() if len(x) == 1 else x.copy(), *params)
    except ArithmeticError:
        return None
    except (TypeError, ValueError, IndexError) as error:
        raise GoodfitError(
            f"The function failed on the data ({error}). It gets all of x as one array, so "
            "use NumPy's functions (np.exp, np.where) rather than math's, or 'if'."
        ) from error
