"""Recording a Python function as an equation, and trying it on real rows.

The function is first called with symbols. If it is plain NumPy arithmetic, that records an
equation, with exact derivatives and the full start search. Otherwise it stays a black box.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.cleaning import screen
from goodfit.data.keys import find_groups
from goodfit.data.numbers import as_floats
from goodfit.data.rows import HELD_CELLS, Rows
from goodfit.errors import GoodfitError
from goodfit.models.curve import Curve
from goodfit.models.equation import Equation
from goodfit.models.expression import UNARY, Builder
from goodfit.models.functions import ROW, BlackBox, Context
from goodfit.models.syntax import Node, parse_expression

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


# Other functions of NumPy and scipy.special, in terms of those.
_FORMULAS = {
    "square": "a*a",
    "reciprocal": "1/a",
    "positive": "a",
    "fabs": "abs(a)",
    "exp2": "2^a",
    "exp10": "10^a",
    "float_power": "a^b",
    "hypot": "sqrt(a*a + b*b)",
    "deg2rad": "a*pi/180",
    "radians": "a*pi/180",
    "less": "a < b",
    "less_equal": "a <= b",
    "greater": "a > b",
    "greater_equal": "a >= b",
    "logical_and": "abs(a)*abs(b) > 0",
    "bitwise_and": "a*b",
    "logical_or": "abs(a) + abs(b) > 0",
    "bitwise_or": "max(a, b)",
    "logical_not": "abs(a) <= 0",
    "invert": "1 - a",
    "sign": "(a > 0) - (a < 0)",
    "heaviside": "(a > 0) + b*(abs(a) <= 0)",
    "logaddexp": "max(a, b) + log1p(exp(-abs(a - b)))",
    "expit": "1/(1 + exp(-a))",
    "logit": "log(a/(1 - a))",
    "ndtr": "erfc(-a/sqrt(2))/2",
}


class _Symbol(NDArrayOperatorsMixin):
    def __init__(self, builder: Builder, item: int) -> None:
        self.builder, self.item = builder, item

    def _items(self, values: Iterable[Any]) -> list[int]:
        return [v.item if isinstance(v, _Symbol) else self.builder.number(v) for v in values]

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        builder, args = self.builder, self._items(inputs)
        if ufunc.__name__ not in _FORMULAS:
            return _Symbol(builder, builder.add(_UFUNCS[ufunc.__name__], *args))

        def named(node: Node) -> int:
            return builder.number(np.pi) if node.value == "pi" else args["ab".index(node.value)]

        return _Symbol(
            builder, builder.add_tree(parse_expression(_FORMULAS[ufunc.__name__]), named)
        )

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        builder = self.builder
        if function is np.where and not options:
            test, yes, no = self._items(args)
            # Zero times anything is zero here, as the branch that is not taken may be undefined.
            other = builder.add("-", builder.number(1), test)
            branches = builder.add("times", test, yes), builder.add("times", other, no)
            return _Symbol(builder, builder.add("+", *branches))
        if function is np.clip and not options:
            value, low, high = args
            value = value if low is None else np.maximum(value, low)
            return value if high is None else np.minimum(value, high)
        if function in (np.zeros_like, np.ones_like) and len(args) == 1:
            return _Symbol(builder, builder.number(function is np.ones_like))
        return NotImplemented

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
    whole, places = _with_dropped_rows(form.columns, rows, chunk)
    context = Context(np.array([as_floats(whole.values[n]) for n in form.columns]), whole.starts)
    numbered = rows.narrowed(partial(_numbered, places.astype(float)), rows.counts)
    return replace(curve, form=replace(form, context=context)), numbered


def _with_dropped_rows(columns: tuple[str, ...], rows: Rows, chunk: Chunk) -> tuple[Chunk, Ints]:
    """Return every row that has an x, in its group, and where the fitted rows are among them.

    A function that integrates from the first x must get that x, though its y is missing.
    """
    as_they_are = chunk, np.arange(len(chunk))
    if rows.source is None or not (rows.counts.dropped.any() or rows.selection.weights):
        return as_they_are
    raw = rows.source.load(rows.selection.columns, HELD_CELLS)
    if raw is None:
        return as_they_are
    usable = np.logical_and.reduce([np.isfinite(as_floats(raw.values[name])) for name in columns])
    kept = screen(raw, rows.selection).kept
    codes = np.zeros(len(raw), np.int64)
    if rows.keys is not None:
        codes = find_groups(rows.keys, [raw.labels[name] for name in rows.keys.names])
    order = np.flatnonzero(usable & (codes >= 0))
    order = order[np.argsort(codes[order], kind="stable")]
    whole = raw.take(order, np.searchsorted(codes[order], np.arange(len(rows.n) + 1)))
    places = np.arange(len(order)) if kept is None else np.flatnonzero(kept[order])
    if len(places) != len(chunk):
        # The rows have been narrowed since, as to those that several models share.
        places = places[np.isin(whole.rows.to_array()[places], chunk.rows.to_array())]
    return (whole, places) if len(places) == len(chunk) else as_they_are


def _numbered(places: Floats, chunk: Chunk) -> Chunk:
    return chunk.with_values({ROW: places})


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
