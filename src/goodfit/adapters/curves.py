"""Curves that were fitted elsewhere. Their parameters are kept; all else is worked out afresh."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from goodfit.adapters.foreign import NOT_AN_OPTIMUM, PREDICTED, Foreign, reproduces
from goodfit.adapters.framed import framed, is_labelled
from goodfit.arrays import Floats
from goodfit.data.chunk import Columns
from goodfit.data.containers import as_array, name_of
from goodfit.data.numbers import as_floats
from goodfit.data.opening import open_source
from goodfit.data.pairing import check_pairing
from goodfit.errors import GoodfitError, quoted
from goodfit.families.normal import GAUSSIAN, KNOWN_ERRORS
from goodfit.metrics import definitions as metrics
from goodfit.models import functions
from goodfit.models.curve import Curve
from goodfit.models.quantity import column_quantity
from goodfit.models.spec import constraints
from goodfit.models.tracing import trace, tried
from goodfit.results.fit import Fit
from goodfit.solvers.given import given_solution
from goodfit.solvers.nonlinear.identifiability import generic_rank, identify
from goodfit.solvers.nonlinear.problems import FINISH, ONLY, load
from goodfit.solvers.nonlinear.solve import curve_solution
from goodfit.solvers.solution import Solution

DOUBT = f"{NOT_AN_OPTIMUM}, or its function does not take them one by one"
# Iterative solvers stop early. A fit this near the minimum has an RSS within 1e-5 of it.
_TOLERANCE = 3e-3
_SOLVER_PRECISION = 1e-7
_SAME_FUNCTION = 1e-9


def from_curve_fit(
    f: Callable[..., Any],
    x: Any,
    y: Any,
    popt: Any,
    sigma: Any = None,
    *,
    absolute_sigma: bool = False,
    bounds: Any = None,
) -> Fit:
    """Return the Fit that SciPy's `curve_fit` found, with its parameters unchanged.

    Parameters
    ----------
    f : callable
        The model, as f(x, a, b, ...).
    x, y : array
        The data, as `curve_fit` had them. x may be a frame or a mapping of columns.
    popt : array
        The parameters that it returned.
    sigma : array, optional
        Standard deviations, known up to a factor: the weights are 1/sigma².
    absolute_sigma : bool, default False
        Whether `sigma` gives their very size, as `sigma=` does in `fit`. Standard errors are then
        not rescaled by the scatter, and there is a χ².
    bounds : pair, optional
        (lower, upper), as `curve_fit` takes them.

    Returns
    -------
    Fit
    """
    check_pairing({"x": x, "y": y, "sigma": sigma})
    if isinstance(popt, tuple) and len(popt) == 2 and np.ndim(popt[1]) == 2:
        popt = popt[0]
    values = _numbers("popt", popt).ravel()
    _, names = functions.signature_of(f, _declared(f, len(values)))
    if len(names) < len(values) or not np.isfinite(values).all():
        raise GoodfitError(
            f"popt is {values.tolist()}, but the function's parameters are {quoted(names)}. "
            "Give a finite value for each."
        )
    params = dict(zip(names, values.tolist(), strict=False))
    response, title = name_of(y, "y"), getattr(f, "__name__", "f")
    f, columns, predicted = _of_arrays(f, x, values, np.shape(as_array(y))[:1])
    columns = {key if key != response else f"{key}'": column for key, column in columns.items()}
    name = f"{response} = {title}({', '.join([*columns, *params])})"
    rebuild = partial(as_curve, f, columns, _limits(bounds, list(params)), ())
    weights = _precisions(1.0 if absolute_sigma and sigma is None else sigma, len(predicted))
    family = KNOWN_ERRORS if absolute_sigma else GAUSSIAN
    predictor = partial(predict_curve, f, tuple(columns), values)
    return Foreign(
        name, response, y, predicted, weights, predictor, [rebuild], DOUBT, params, family=family
    ).as_fit()


def _of_arrays(
    f: Callable[..., Any], x: Any, values: Floats, shape: tuple[int, ...]
) -> tuple[Callable[..., Any], dict[str, Floats], Floats]:
    """Return f for an array with a row for each predictor, the predictors, and its values."""
    try:
        predictors = _numbers("x", x)
        predicted = _predicted(f, predictors, values, shape)
    except GoodfitError:
        if not is_labelled(x):
            raise
        predicted = _predicted(f, x, values, shape)
        f, needed = framed(f, x, values, predicted)
        names = [name_of(x, "x") if key is None else str(key) for key in needed]
        columns = [_numbers("x", column) for column in needed.values()]
        return f, dict(zip(names, columns, strict=True)), predicted
    if predictors.ndim != 2:
        return f, {name_of(x, "x"): predictors}, predicted
    if predictors.shape[1] != len(predicted):
        f, predictors = _Transposed(f), predictors.T
    return f, {f"x{place + 1}": row for place, row in enumerate(predictors)}, predicted


def _predicted(f: Callable[..., Any], x: Any, values: Floats, shape: tuple[int, ...]) -> Floats:
    try:
        return np.broadcast_to(f(x, *values), shape)
    except Exception as error:
        raise GoodfitError(
            f"f(x, *popt) does not give a value for each y ({error}). Pass curve_fit's arguments."
        ) from error


def predict_curve(
    function: Callable[..., Any], columns: tuple[str, ...], values: Iterable[float], data: Any
) -> Any:
    """`data` is a table, or an array with a column for each predictor."""
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        source = open_source(data)
        found = tuple(map(source.find, columns))
        data = np.column_stack([*next(source.chunks(Columns(found))).values.values()])
    x = _numbers("x", data).reshape(-1, len(columns)).T
    return np.broadcast_to(function(x[0] if len(x) == 1 else x, *values), x.shape[1])


class _Transposed:
    """A function whose x has a column, rather than a row, for each predictor."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__name__ = function, getattr(function, "__name__", "f")

    def __call__(self, x: Any, *params: float) -> Any:
        return self._function(np.atleast_2d(x).T, *params)


def _declared(f: Callable[..., Any], count: int) -> list[str]:
    """Return names for whatever parameters *args has to take."""
    stand_ins = [f"p{place}" for place in range(count)]
    named = [name for name in functions.signature_of(f, stand_ins)[1] if name not in stand_ins]
    return stand_ins[len(named) :]


def _numbers(name: str, given: Any) -> Floats:
    array = as_array(given)
    if array.dtype.kind not in "biuf":
        raise GoodfitError(f"{name} does not hold numbers. Pass it as curve_fit had it.")
    return as_floats(array)


def _precisions(sigma: Any, n: int) -> Floats | None:
    if sigma is None:
        return None
    given = _numbers("sigma", sigma)
    if given.shape == (n, n) and n > 1:
        if np.count_nonzero(given) > np.count_nonzero(np.diag(given)):
            raise GoodfitError(
                "sigma is a covariance matrix with correlations, and goodfit weights each row on "
                "its own. Whiten the rows first, or pass one standard deviation for each."
            )
        variances = np.diag(given)
    else:
        variances = np.copysign(np.square(given), given).ravel()
    if len(variances) not in (1, n) or (variances <= 0).any():
        raise GoodfitError(f"sigma must be positive, with one value for each of the {n:,} rows.")
    return np.broadcast_to(1 / variances, n)


def _limits(bounds: Any, names: list[str]) -> dict[str, tuple[float, float]]:
    pair: Any = (-math.inf, math.inf) if bounds is None else bounds
    try:
        ends = (pair.lb, pair.ub) if hasattr(pair, "lb") else pair
        low, high = (np.broadcast_to(np.array(end, float), len(names)).tolist() for end in ends)
    except (TypeError, ValueError):
        raise GoodfitError(
            f"bounds is {bounds!r}. Give (lower, upper) as curve_fit takes it."
        ) from None
    return dict(zip(names, zip(low, high, strict=True), strict=True))


def as_curve(
    function: Callable[..., Any],
    columns: Mapping[str, Any],
    bounds: Mapping[str, tuple[float, float]],
    fixed: tuple[str, ...],
    foreign: Foreign,
) -> Solution | None:
    """Descend from the foreign parameters, with no search: a true minimum leaves nowhere to go."""
    params, response = foreign.params, column_quantity(foreign.response)
    rows = foreign.observe(columns, Columns((foreign.response, *columns)))
    form = trace(function, tuple(columns), tuple(params))
    curve = Curve.of(form, constraints(bounds, {name: params[name] for name in fixed}))
    curve = curve.starting_at(params.items(), bounds)
    try:
        curve, rows = tried(function, curve, rows)
    except GoodfitError:
        return None
    chunk, form, values = rows.gather(), curve.form, [*params.values()]
    theirs = as_floats(chunk.values[PREDICTED])
    again = form.evaluate(curve.columns(chunk), values, len(chunk))[0]
    if not np.allclose(again, theirs, 0, _SAME_FUNCTION * np.abs(theirs).max()):
        return None
    problem, places = load(curve, response, chunk), curve.places
    minima = identify(problem, problem.descend(ONLY, curve.start[None], FINISH, factors=True))
    best = form.evaluate(problem.columns, minima.params[0, places], len(chunk))[0]
    moments = given_solution(foreign.name, rows, foreign.response, PREDICTED).moments
    exact = metrics.fvu(moments)[0] < _SOLVER_PRECISION**2
    if not (exact or reproduces(rows, best, response(chunk) - best, _TOLERANCE)):
        return None
    if minima.unidentified.any():
        minima.rank[:] = generic_rank(problem, ONLY, minima.params)
    minima.converged[:], minima.promise[:] = True, 0
    # Other solvers only approach a bound.
    on_bound = ((minima.params == curve.lower) | (minima.params == curve.upper))[:, places]
    kept = np.where(on_bound, minima.params[:, places], values)
    return curve_solution(
        foreign.name,
        response,
        curve,
        rows,
        minima,
        kept,
        moments.records,
        np.zeros((1, 0, 2)),
        foreign.family,
    )
