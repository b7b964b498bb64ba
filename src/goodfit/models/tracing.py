"""Recording a Python function as an equation, and trying it on real rows.

The function is first called with symbols. If it is plain NumPy arithmetic, that records an
equation, with exact derivatives and the full start search. Otherwise it stays a black box.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError
from goodfit.models.curve import Curve
from goodfit.models.equation import Equation
from goodfit.models.expression import UNARY, Builder
from goodfit.models.functions import ROW, BlackBox, Context

_ROWS = 64
_UFUNCS = {
    **{name: name for name in UNARY},
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "power": "^",
    "negative": "negate",
    "absolute": "abs",
    "minimum": "min",
    "maximum": "max",
}


class _Symbol(NDArrayOperatorsMixin):
    def __init__(self, builder: Builder, item: int) -> None:
        self.builder, self.item = builder, item

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        builder = self.builder
        args = [v.item if isinstance(v, _Symbol) else builder.number(v) for v in inputs]
        if ufunc is np.square:
            return _Symbol(builder, builder.add("*", *args, *args))
        return _Symbol(builder, builder.add(_UFUNCS[ufunc.__name__], *args))

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("A symbol has no values.")

    def __bool__(self) -> bool:
        raise TypeError("A symbol has no values.")


def trace(
    function: Callable[..., Any], columns: tuple[str, ...], params: tuple[str, ...]
) -> Equation | BlackBox:
    builder = Builder()
    x = [_Symbol(builder, builder.add("column", leaf=name)) for name in columns]
    symbols = [_Symbol(builder, builder.add("param", leaf=name)) for name in params]
    try:
        result = function(x[0] if len(x) == 1 else tuple(x), *symbols)
        return Equation(builder.finish(result.item), params)
    except Exception:
        # Whatever a symbol cannot do, numbers can. A real fault shows again when they are passed.
        return BlackBox(function, columns, params)


def tried(function: Callable[..., Any], curve: Curve, rows: Rows) -> tuple[Curve, Rows]:
    """The function's own errors must show, and the equation recorded from it must be true."""
    form, group = curve.form, int(rows.n.argmax())
    chunk = rows.preview(_ROWS)
    first, last = chunk.starts[group : group + 2].tolist()
    last = last if form.is_opaque else min(last, first + _ROWS)
    x = np.array(list(curve.columns(chunk.take(slice(first, last))).values()))
    generic = np.linspace(0.7, 1.3, len(form.params))
    params = np.where(np.isnan(curve.start), generic, curve.start)[curve.places]
    direct = _called(function, x, params)
    if isinstance(form, Equation):
        recorded = form.evaluate(dict(zip(form.columns, x, strict=True)), params, x.shape[1])
        if direct is None or np.allclose(recorded[0], direct, 1e-9, 0, equal_nan=True):
            return curve, rows
        form = BlackBox(function, form.columns, form.params)
        curve = replace(curve, form=form, linear=0)
    # Parameters of the wrong size could make every value the same.
    size = float(np.abs(x).max()) or 1.0
    if form.is_pointwise(x, (params, generic * size, generic / size)):
        return curve, rows
    chunk = rows.gather("The function's value at one x depends on the others, so it needs")
    context = Context(np.array(list(curve.columns(chunk).values())), chunk.starts)
    return replace(curve, form=replace(form, context=context)), rows.narrowed(
        _numbered, rows.counts
    )


def _numbered(chunk: Chunk) -> Chunk:
    return chunk.with_values({ROW: np.arange(len(chunk), dtype=float)})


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
