"""`fit` and `ols`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from goodfit.adapters import recognition
from goodfit.api.inputs import Groups, as_names, open_inputs
from goodfit.data.containers import library_of, name_of
from goodfit.data.opening import open_arrays, open_source, with_arrays
from goodfit.data.rows import read_rows
from goodfit.errors import GoodfitError
from goodfit.families.catalogue import scatter_of
from goodfit.inference.sandwich import covariance_kind, with_sandwich
from goodfit.kernels.threads import limited_to
from goodfit.models.plan import mentioned_in, plan_columns, plan_function, plan_matrix, plan_model
from goodfit.models.spec import Passed, Roles, Spec, constraints, given, start_values
from goodfit.results.fit import Fit
from goodfit.results.grouped_fits import GroupedFit, fit_of
from goodfit.solvers.solve import solve


class FitOptions(TypedDict, total=False):
    weights: Any
    family: str
    link: str | None
    trials: Any
    sigma: Any
    start: Mapping[str, float] | None
    bounds: Mapping[str, Any] | None
    cov: str
    cluster: Any
    fixed: Mapping[str, float] | None
    shared: Any
    x: Any
    y: str | None
    read: Mapping[str, Any] | None
    threads: int | None


@overload
def fit(
    model: object, data: object = None, *, by: None = None, **options: Unpack[FitOptions]
) -> Fit: ...
@overload
def fit(
    model: object, data: object = None, *, by: Groups, **options: Unpack[FitOptions]
) -> GroupedFit: ...
def fit(
    model: Any,
    data: Any = None,
    *,
    weights: Any = None,
    by: Any = None,
    family: str = "gaussian",
    link: str | None = None,
    trials: Any = None,
    sigma: Any = None,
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
) -> Fit | GroupedFit:
    """Fit a linear model or a curve.

    Parameters
    ----------
    model : str, callable or fitted model
        A formula "y ~ terms", an equation "y = expression", or a function f(x, a, b, ...). Another
        library's fitted model is taken as it is.
    data : table or path, optional
        A pandas, polars or Arrow table, a mapping of columns, a path or glob, a LazyFrame or a Dask
        frame. For a function or an estimator, also a pair (x, y).
    weights : str or array, optional
        Precisions, proportional to 1/variance: an array, a column, or an expression such as
        "1/x^2" or "1/fitted^2". A weight of zero removes its row.
    by : str, list of str or array, optional
        Labels of groups, each of which gets a result of its own.
    family : {"gaussian", "student-t", "poisson", "negative-binomial", "binomial", "gamma"}
        How y scatters about the fit.
    link : {"identity", "log", "logit", "probit", "cloglog", "inverse"}, optional
        The function of the mean that a formula is linear in. By default it is log for counts and
        gamma, and logit for binomial.
    trials : str, array or number, optional
        For the binomial family, the trials of which y counts the successes.
    sigma : str, array or number, optional
        Known standard deviations of y: error bars. Standard errors then follow from their size.
    start : mapping, optional
        Start values of a curve's parameters, by name. None is needed.
    bounds : mapping, optional
        (low, high) by name, with None for an open end.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "cluster"}
        The kind of standard errors.
    cluster : str or array, optional
        Labels of rows that are not independent of each other.
    fixed : mapping, optional
        Values at which to hold parameters, by name.
    shared : str or list of str, optional
        Parameters that have one value for all the groups of `by`.
    x, y : str, optional
        The columns of a function's predictors and response.
    read : mapping, optional
        Options for reading a file, such as {"sheet": "Plate 2"}.
    threads : int, optional
        The most threads to use. They never change a result.

    Returns
    -------
    Fit
        Or with `by` a GroupedFit, which maps each key to its Fit. A fit that failed or is doubtful
        says so in its findings.

    Examples
    --------
    >>> data = {"t": [0, 1, 2, 4, 8], "c": [10.1, 6.0, 3.7, 1.4, 0.2]}
    >>> round(fit("c = c0*exp(-k*t)", data).params["k"], 2)
    0.5
    """
    starts, held = start_values(start), constraints(bounds, fixed, as_names(shared))
    kind = covariance_kind(cov, cluster is not None)
    if held.shared and (by is None or kind != "classical"):
        raise GoodfitError(
            "shared= needs by= to say which groups share, and takes classical errors."
        )
    with limited_to(threads):
        if recognition.is_foreign(model):
            if (
                starts
                or any(held)
                or any(option is not None for option in (by, x, y, read, link, trials, sigma))
                or family != "gaussian"
            ):
                raise GoodfitError(
                    "This model is already fitted. Give only its rows, weights, cov or cluster."
                )
            return recognition.adopt(model, data, weights, kind, cluster)
        options = () if read is None else given(read=dict(read))
        if callable(model):
            if recognition.is_pair(data):
                data, x = _function_data(*data)
            mentioned = [*as_names(x), *as_names(y)] or ["x", "y"]
            source, roles = open_inputs(
                data, mentioned, weights, by, cluster, read, True, sigma, trials
            )
            name = Passed(getattr(model, "__name__", "f"))
            spec = Spec(
                "gf.fit", name, roles, starts, held, kind, y, as_names(x), options, family, link
            )
            plan = plan_function(model, spec, source)
        else:
            if isinstance(model, str) and (x is not None or y is not None):
                raise GoodfitError(
                    f"x= and y= name the columns of a Python function, but {model[:80]!r} names "
                    "its own. Leave them out."
                )
            source, roles = open_inputs(
                data, mentioned_in(model), weights, by, cluster, read, True, sigma, trials
            )
            spec = Spec("gf.fit", model, roles, starts, held, kind, None, (), options, family, link)
            plan = plan_model(spec, source)
        scatter = scatter_of(spec, plan)
        return fit_of(solve(plan, read_rows(source, plan.selection), scatter), spec)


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
    """Regress y on the columns of X by least squares.

    Parameters
    ----------
    X : array or table
        The design. A table's columns keep their names; an array's are x1, x2, ...
    y : array
        The response.
    intercept : bool, default True
        Whether to add a constant column.
    weights : str or array, optional
        Precisions, proportional to 1/variance: an array, a column, or an expression such as
        "1/x^2". A weight of zero removes its row.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "cluster"}
        The kind of standard errors.
    cluster : str or array, optional
        Labels of rows that are not independent of each other.
    threads : int, optional
        The most threads to use. They never change a result.

    Returns
    -------
    Fit

    Examples
    --------
    >>> round(ols([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8]).params["x1"], 2)
    1.94
    """
    kind, intercept = covariance_kind(cov, cluster is not None), bool(intercept)
    with limited_to(threads):
        if library_of(X) not in ("numpy", "dask") and (
            isinstance(X, Mapping) or hasattr(X, "columns")
        ):
            table, name = open_source(X), name_of(y, "y")
            name = Passed("(y)") if name in table.names else name
            source, roles = open_inputs(with_arrays(table, {name: y}), (), weights, None, cluster)
            plan = plan_columns(name, table.names, intercept, roles, source)
        else:
            source = open_arrays({"y": y, "X": X}, ("X",))
            source, roles = open_inputs(source, (), weights, None, cluster)
            plan = plan_matrix(intercept, roles, source.names)
        spec = _ols_spec(roles, kind, intercept)
        return Fit(with_sandwich(solve(plan, read_rows(source, plan.selection)), kind), spec)


@lru_cache(maxsize=64)
def _ols_spec(roles: Roles, cov: str, intercept: bool) -> Spec:
    options = () if intercept else given(intercept=False)
    return Spec(
        "gf.ols", Passed("X"), roles, cov=cov, y=Passed("y"), options=options, with_data=False
    )


def _function_data(x: Any, y: Any) -> tuple[dict[str, Any], tuple[str, ...]]:
    """As in curve_fit, several predictors come as the rows of x."""
    several = np.ndim(x) == 2 and np.shape(x)[1] == len(y)
    columns = {f"x{place + 1}": column for place, column in enumerate(x)} if several else {"x": x}
    return {**columns, "y": y}, tuple(columns)
