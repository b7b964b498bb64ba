"""`compare`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any, TypedDict, Unpack, overload

from goodfit.adapters import recognition
from goodfit.api.inputs import Groups, open_inputs, with_response
from goodfit.data.opening import refuse_reading
from goodfit.data.rows import read_rows
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, unknown
from goodfit.kernels.threads import limited_to
from goodfit.models.curve import Curve
from goodfit.models.plan import mentioned_in, parameters_in, plan_model
from goodfit.models.spec import Roles, Spec, constraints, given, start_values
from goodfit.results.comparison import Comparison
from goodfit.results.fit import Fit
from goodfit.results.grouped_comparisons import GroupedComparison
from goodfit.results.grouped_fits import GroupedFit, fit_of
from goodfit.selection.ranking import CRITERION_NAMES, Ranking
from goodfit.solvers.solve import solve


class CompareOptions(TypedDict, total=False):
    criterion: str
    weights: Any
    start: Mapping[str, float] | None
    bounds: Mapping[str, Any] | None
    fixed: Mapping[str, float] | None
    read: Mapping[str, Any] | None
    threads: int | None


@overload
def compare(
    models: object, data: object = None, *, by: None = None, **options: Unpack[CompareOptions]
) -> Comparison: ...
@overload
def compare(
    models: object, data: object = None, *, by: Groups, **options: Unpack[CompareOptions]
) -> GroupedComparison: ...
def compare(
    models: Any,
    data: Any = None,
    *,
    criterion: str = "aicc",
    weights: Any = None,
    by: Any = None,
    start: Mapping[str, float] | None = None,
    bounds: Mapping[str, Any] | None = None,
    fixed: Mapping[str, float] | None = None,
    read: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Comparison | GroupedComparison:
    """Rank models of the same rows.

    Parameters
    ----------
    models : list or mapping
        Model strings, fits, or other libraries' fitted models; or a mapping from names to them.
        Strings are fitted to the rows that all of them can use. A grouped fit counts as one model
        of all its rows.
    data : table or path, optional
        A pandas, polars or Arrow table, a mapping of columns, a path or glob, a LazyFrame or a Dask
        frame. For estimators, a pair (X, y).
    criterion : {"aicc", "aic", "bic", "cv"}
        An information criterion, or the error of held-out predictions.
    weights : str or array, optional
        Precisions, proportional to 1/variance: an array, a column, or an expression such as
        "1/x^2". A weight of zero removes its row.
    by : str, list of str or array, optional
        Labels of groups, each of which gets a result of its own.
    start : mapping, optional
        Start values of a curve's parameters, by name. Like `bounds` and `fixed`, they apply to
        each curve that has the parameter.
    bounds : mapping, optional
        (low, high) by name, with None for an open end.
    fixed : mapping, optional
        Values at which to hold parameters, by name.
    read : mapping, optional
        Options for reading a file, such as {"sheet": "Plate 2"}.
    threads : int, optional
        The most threads to use. They never change a result.

    Returns
    -------
    Comparison
        Or with `by` a GroupedComparison.

    Examples
    --------
    >>> data = {"x": [1, 2, 3, 4, 5, 6, 7], "y": [1.1, 3.9, 9.2, 15.8, 25.1, 36.2, 48.7]}
    >>> compare(["y ~ x", "y = a*x^b"], data).best
    'y = a*x^b'
    """
    criterion = str(criterion).lower()
    if criterion not in CRITERION_NAMES:
        raise unknown("criterion", criterion, list(CRITERION_NAMES))
    models, weighted = _adopted(models, data, weights)
    fits = _named(models)
    texts = {name: model for name, model in fits.items() if not isinstance(model, Fit | GroupedFit)}
    unused_weights = weights is not None and not (texts or weighted)
    if unused_weights or (len(texts) < len(fits) and by is not None):
        raise GoodfitError("by= and weights= apply to model strings. Fits keep their own.")
    options = given(criterion=None if criterion == "aicc" else criterion, read=read)
    spec = Spec(
        "gf.compare",
        None,
        Roles(),
        start_values(start),
        constraints(bounds, fixed),
        options=options,
        with_data=bool(texts),
    )
    listed = tuple((name, getattr(model, "spec", model)) for name, model in fits.items())
    with limited_to(threads):
        if texts and recognition.is_pair(data):
            data = with_response(data[0], data[1], texts.values())
        if read and not texts:
            refuse_reading(read)
        if texts:
            mentioned = [name for text in texts.values() for name in mentioned_in(text)]
            source, roles = open_inputs(data, mentioned, weights, by, None, read)
            spec = spec._replace(roles=roles)
            fits |= _fit_all(texts, spec, source)
        ranking = Ranking.of(
            criterion, {name: fit._solution for name, fit in fits.items()}, by is None
        )
    return (Comparison if by is None else GroupedComparison)(
        fits, ranking, spec._replace(model=listed)
    )


def _adopted(models: Any, data: Any, weights: Any) -> tuple[Any, bool]:
    """Return the models with other libraries' as fits, and whether any of those took `weights`."""

    def adopted(model: Any) -> Any:
        if recognition.needs_rows(model):
            return recognition.adopt(model, data, weights)
        return recognition.adopt(model) if recognition.is_foreign(model) else model

    if isinstance(models, Mapping):
        weighted = any(map(recognition.needs_rows, models.values()))
        return {name: adopted(model) for name, model in models.items()}, weighted
    single = isinstance(models, str | Fit | GroupedFit) or not hasattr(models, "__iter__")
    models = [models] if single else list(models)
    return list(map(adopted, models)), any(map(recognition.needs_rows, models))


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        named = {}
        for model in models:
            name = getattr(model, "model", model)
            if isinstance(model, GroupedFit):
                name += f" [shared {', '.join(model.shared)}]" if model.shared else " [separate]"
            if isinstance(model, str) and name in named:
                raise GoodfitError(f"{name!r} is listed twice. List each model once.")
            if name in named and model.weights:
                name += f" [weights {model.weights}]"
            named[f"{name} [{len(named) + 1}]" if name in named else str(name)] = model
    if len(named) < 2:
        raise GoodfitError("compare needs at least two models. For one, use fit.")
    return named


def _fit_all(texts: Mapping[str, str], spec: Spec, source: Source) -> dict[str, Fit | GroupedFit]:
    """Fit each model to the rows that all of them can use."""
    specs = {
        name: spec.only(parameters_in(text))._replace(
            verb="gf.fit", model=text, options=given(read=spec.option("read"))
        )
        for name, text in texts.items()
    }
    plans = {name: plan_model(own, source) for name, own in specs.items()}
    if unused := set(spec.declared).difference(*(own.declared for own in specs.values())):
        raise GoodfitError(f"No model has a parameter {min(unused)!r}. Check its spelling.")
    selections = [plan.selection for plan in plans.values()]
    required = reduce(or_, (selection.required for selection in selections))
    rows = read_rows(source, replace(selections[0], required=required))
    # Curves first: on a first run, the command has the other kernels compiled meanwhile.
    order = sorted(plans, key=lambda name: not isinstance(plans[name].mean, Curve))
    return {name: fit_of(solve(plans[name], rows), specs[name]) for name in order}
