"""`compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple, TypedDict, Unpack, overload

from goodfit.adapters import recognition
from goodfit.api.inputs import Groups, as_names, open_inputs, with_response
from goodfit.data.opening import refuse_reading
from goodfit.data.rows import read_rows
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, unknown
from goodfit.families.catalogue import family_named, scatter_of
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
    family: str | Sequence[str]
    link: str | None
    trials: Any
    sigma: Any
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
    family: str | Sequence[str] = "gaussian",
    link: str | None = None,
    trials: Any = None,
    sigma: Any = None,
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
        "1/x^2" or "1/fitted^2". A weight of zero removes its row.
    by : str, list of str or array, optional
        Labels of groups, each of which gets a result of its own.
    family : str or list of str, default "gaussian"
        How y scatters, as in `fit`. With several, each model string is fitted under each.
    link : str, optional
        The link of the formulas, as in `fit`.
    trials : str, array or number, optional
        For the binomial family, the trials of which y counts the successes.
    sigma : str, array or number, optional
        Known standard deviations of y.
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
    families = tuple(
        dict.fromkeys(family_named(name).name for name in as_names(family) or [family])
    )
    fits = _named(models, families)
    texts = {name: model for name, model in fits.items() if not isinstance(model, Fit | GroupedFit)}
    unused_weights = weights is not None and not (texts or weighted)
    if unused_weights or (len(texts) < len(fits) and by is not None):
        raise GoodfitError("by= and weights= apply to model strings. Fits keep their own.")
    if not texts and (families != ("gaussian",) or not (link is trials is sigma is None)):
        raise GoodfitError(
            "family=, link=, trials= and sigma= apply to model strings. Fits keep their own."
        )
    options = given(criterion=None if criterion == "aicc" else criterion, read=read)
    spec = Spec(
        "gf.compare",
        None,
        Roles(),
        start_values(start),
        constraints(bounds, fixed),
        options=options,
        family=families if len(families) > 1 else families[0],
        link=link,
        with_data=bool(texts),
    )
    listed = tuple(
        (name, texts[name].model if name in texts else model.spec) for name, model in fits.items()
    )
    with limited_to(threads):
        if texts and recognition.is_pair(data):
            data = with_response(data[0], data[1], [text.model for text in texts.values()])
        if read and not texts:
            refuse_reading(read)
        if texts:
            mentioned = [name for text in texts.values() for name in mentioned_in(text.model)]
            source, roles = open_inputs(
                data, mentioned, weights, by, None, read, True, sigma, trials
            )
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


class _Text(NamedTuple):
    model: str
    family: str


def _named(models: Any, families: tuple[str, ...]) -> dict[str, Any]:
    """Return each fit, and each model string under each family, by its name."""
    named: dict[str, Any] = {}
    for name, model in (
        models.items() if isinstance(models, Mapping) else _default_names(models).items()
    ):
        if isinstance(model, Fit | GroupedFit):
            named[str(name)] = model
        else:
            named |= {
                str(name) + f" [{f}]" * (len(families) > 1): _Text(model, f) for f in families
            }
    if len(named) < 2:
        raise GoodfitError("compare needs at least two models. For one, use fit.")
    return named


def _default_names(models: Sequence[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    mixed = len({getattr(model, "family", None) for model in models} - {None}) > 1
    for model in models:
        name = getattr(model, "model", model)
        if isinstance(model, GroupedFit):
            name += f" [shared {', '.join(model.shared)}]" if model.shared else " [separate]"
        if mixed and isinstance(model, Fit | GroupedFit):
            name += f" [{model.family}]"
        if isinstance(model, str) and name in named:
            raise GoodfitError(f"{name!r} is listed twice. List each model once.")
        if name in named and getattr(model, "weights", None):
            name += f" [weights {model.weights}]"
        named[f"{name} [{len(named) + 1}]" if name in named else str(name)] = model
    return named


def _spec_of(text: _Text, spec: Spec) -> Spec:
    """Among several models, the link goes to the formulas and the trials to the binomial ones."""
    own = spec.only(parameters_in(text.model))
    unused = (
        not isinstance(spec.family, str) and "binomial" in spec.family and text.family != "binomial"
    )
    return own._replace(
        verb="gf.fit",
        model=text.model,
        roles=spec.roles._replace(trials=None) if unused else spec.roles,
        options=given(read=spec.option("read")),
        family=text.family,
        link=None if parameters_in(text.model) else spec.link,
    )


def _fit_all(texts: Mapping[str, _Text], spec: Spec, source: Source) -> dict[str, Fit | GroupedFit]:
    """Fit each model to the rows that all of them can use."""
    specs = {name: _spec_of(text, spec) for name, text in texts.items()}
    if spec.link and not any(own.link for own in specs.values()):
        raise GoodfitError("link= applies to formulas, and these are equations. Leave it out.")
    plans = {name: plan_model(own, source) for name, own in specs.items()}
    if unused := set(spec.declared).difference(*(own.declared for own in specs.values())):
        raise GoodfitError(f"No model has a parameter {min(unused)!r}. Check its spelling.")
    scatters = {name: scatter_of(specs[name], plan) for name, plan in plans.items()}
    selections = [plan.selection for plan in plans.values()]
    required = reduce(or_, (selection.required for selection in selections))
    widest = max(selections, key=lambda selection: selection.trials is not None)
    rows = read_rows(source, replace(widest, required=required))
    others = rows.without_trials() if widest.trials else rows
    # Curves first: on a first run, the command has the other kernels compiled meanwhile.
    order = sorted(plans, key=lambda name: not isinstance(plans[name].mean, Curve))
    return {
        name: fit_of(
            solve(plans[name], rows if plans[name].selection.trials else others, scatters[name]),
            specs[name],
        )
        for name in order
    }
