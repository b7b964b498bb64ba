"""`fit` and `ols`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from goodfit.adapters import recognition
from goodfit.api.inputs import Inputs, as_names, open_inputs
from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Request
from goodfit.data.containers import library_of
from goodfit.data.opening import open_arrays, open_source, with_arrays
from goodfit.data.rows import Observations
from goodfit.errors import GoodfitError
from goodfit.inference import sandwich
from goodfit.kernels.threads import limited_to
from goodfit.models import plan, variables
from goodfit.models.design import MatrixDesign
from goodfit.models.encodings import learn_quantity
from goodfit.models.formula import Terms
from goodfit.results.fit import Fit
from goodfit.results.grouped_fits import GroupedFit
from goodfit.solvers.linear.solve import solve_linear
from goodfit.solvers.solution import Solution


def fit(
    model: Any,
    data: Any = None,
    *,
    weights: Any = None,
    by: Any = None,
    start: Mapping[str, float] | None = None,
    bounds: Mapping[str, Any] | None = None,
    cov: str = "classical",
    cluster: Any = None,
    fixed: Mapping[str, float] | None = None,
    shared: Any = None,
    x: Any = None,
    y: str | None = None,
    read: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Any:
    """Fit "y ~ terms", "y = expression" or a function f(x, a, b). Return a Fit, or one per group.

    `start`, `bounds` and `fixed` go by parameter; none is needed. `shared` names the parameters
    that have one value for all groups. `x` and `y` name a function's columns.
    Another library's fitted model is taken as it is; an estimator needs `data` = (X, y).
    """
    options = curve_options(start, bounds, fixed, shared)
    kind = sandwich.covariance_kind(cov, cluster is not None)
    if options.shared and (by is None or kind != "classical"):
        raise GoodfitError(
            "shared= needs by= to say which groups share, and takes classical errors."
        )
    with limited_to(threads):
        if recognition.is_foreign(model):
            if options.names or any(given is not None for given in (by, x, y, read)):
                raise GoodfitError(
                    "This model is already fitted. Give only its rows, weights, cov or cluster."
                )
            return recognition.adopt(model, data, weights, kind, cluster)
        if callable(model):
            if isinstance(data, tuple) and len(data) == 2:
                data, x = _function_data(*data)
            mentioned = [*as_names(x), *as_names(y)] or ["x", "y"]
            inputs = open_inputs(data, mentioned, weights, by, cluster, read)
            chosen: plan.Model = plan.read_function(model, inputs.source, as_names(x), y, options)
        else:
            inputs = open_inputs(data, plan.mentioned_in(model), weights, by, cluster, read)
            chosen = plan.read_model(model, inputs.source, options, inputs.reserved)
        return as_result(chosen.solve(observe(inputs, chosen.columns)), kind, inputs.cluster)


def ols(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    weights: Any = None,
    cov: str = "classical",
    cluster: Any = None,
    threads: int | None = None,
) -> Fit:
    """Regress y on the columns of X: a data frame's by their names, an array's as x1, x2, ..."""
    kind = sandwich.covariance_kind(cov, cluster is not None)
    with limited_to(threads):
        if isinstance(X, Mapping) or (hasattr(X, "columns") and library_of(X) != "dask"):
            table = open_source(X)
            name = getattr(y, "name", None) or "y"
            name = name if isinstance(name, str) and name not in table.names else "(y)"
            inputs = open_inputs(with_arrays(table, {name: y}), (), weights, None, cluster)
            # X is a design already, so its columns of true and false are not recoded.
            columns = [plan.column_term(table, name, truths=False) for name in table.names]
            terms = Terms([(column,) for column in columns], bool(intercept))
            model = plan.LinearModel(
                f"{name} ~ {'' if intercept else '0 + '}.", variables.column_variable(name), terms
            )
            solution = model.solve(observe(inputs, model.columns))
        else:
            inputs = open_inputs(open_arrays({"y": y, "X": X}, ("X",)), (), weights, None, cluster)
            rows = observe(inputs, Columns(("y", "X")))
            response = learn_quantity(variables.column_variable("y"), rows)
            design = MatrixDesign.learn("X", bool(intercept), rows)
            solution = solve_linear("y ~ X" if intercept else "y ~ 0 + X", response, design, rows)
        return Fit(sandwich.with_errors(solution, kind, inputs.cluster), inputs.cluster)


def curve_options(start: Any, bounds: Any, fixed: Any, shared: Any = None) -> plan.CurveOptions:
    for name, given in (("start", start), ("bounds", bounds), ("fixed", fixed)):
        if not (given is None or isinstance(given, Mapping)):
            example = "(0, None)" if name == "bounds" else "0.1"
            raise GoodfitError(
                f"{name} goes by the parameters' names, as in {name}={{'K': {example}}}."
            )
    return plan.CurveOptions(start or {}, bounds or {}, fixed or {}, as_names(shared))


def observe(inputs: Inputs, columns: Columns) -> Observations:
    required = columns | Columns((), as_names(inputs.cluster))
    return Observations(inputs.source, Request(required, inputs.weights, inputs.by))


def as_result(
    solution: Solution, cov: str = "classical", cluster: str | None = None
) -> Fit | GroupedFit:
    solution = sandwich.with_errors(solution, cov, cluster)
    return (Fit if solution.observations.keys is None else GroupedFit)(solution, cluster)


def _function_data(x: Any, y: Any) -> tuple[dict[str, Any], tuple[str, ...]]:
    """As in curve_fit, several predictors come as the rows of x."""
    several = np.ndim(x) == 2 and np.shape(x)[1] == len(y)
    columns = {f"x{place + 1}": column for place, column in enumerate(x)} if several else {"x": x}
    return {**columns, "y": y}, tuple(columns)
