"""`compare`."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from goodfit.adapters import recognition
from goodfit.api.fitting import as_result, curve_options, observe
from goodfit.api.inputs import open_inputs, with_response
from goodfit.errors import GoodfitError, unknown
from goodfit.kernels.threads import limited_to
from goodfit.models import plan as model_reader
from goodfit.models.plan import CurveOptions
from goodfit.results.comparison import CRITERION_NAMES, Comparison
from goodfit.results.fit import Fit
from goodfit.results.grouped_comparisons import GroupedComparison
from goodfit.results.grouped_fits import GroupedFit
from goodfit.selection import comparability, ranking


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
) -> Any:
    """Rank models of the same rows by "aicc", "aic", "bic" or "cv". Return a Comparison.

    `models` is a list of model strings or fits, or a mapping from names to them. Strings are
    fitted to `data`, on the rows that all of them can use. `start`, `bounds` and `fixed` apply
    to each curve that has the parameter. Grouped fits are compared as models of all their rows.
    Other libraries' fitted models may be among them; estimators need `data` = (X, y).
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
    with limited_to(threads):
        if texts and recognition.is_pair(data):
            data = with_response(data[0], data[1], texts.values())
        if texts:
            fits |= _fit_all(texts, data, weights, by, curve_options(start, bounds, fixed), read)
        solutions = {name: fit._solution for name, fit in fits.items()}
        comparability.check_same_rows(solutions)
        same_scale = comparability.share_a_scale(solutions)
        whole = by is None
        totals = [
            ranking.whole_model(s) if whole and len(s) > 1 else s.totals for s in solutions.values()
        ]
        jacobians = [np.zeros(1)] * len(fits)
        errors = None
        if criterion == "cv":
            from goodfit.selection.cross_validation import comparable_errors

            errors = comparable_errors(list(solutions.values()), same_scale, whole)
        if not same_scale:
            jacobians = [
                ranking.log_jacobian(s, strict=criterion != "cv") for s in solutions.values()
            ]
            jacobians = [j.sum(keepdims=True) if whole else j for j in jacobians]
        sizes = np.array([len(solution.names) for solution in solutions.values()])
        ranked = ranking.Ranking.of(criterion, totals, jacobians, errors, sizes)
    return (Comparison if whole else GroupedComparison)(fits, ranked, same_scale)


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


def _fit_all(
    texts: Mapping[str, Any], data: Any, weights: Any, by: Any, options: CurveOptions, read: Any
) -> dict[str, Fit | GroupedFit]:
    mentioned = {name: model_reader.mentioned_in(text) for name, text in texts.items()}
    inputs = open_inputs(
        data, [n for names in mentioned.values() for n in names], weights, by, None, read
    )
    chosen, unused = {}, set(options.names)
    for name, text in texts.items():
        known = model_reader.parameters_in(text)
        chosen[name] = model_reader.read_model(
            text, inputs.source, options.only(known), inputs.reserved
        )
        unused -= known
    if unused:
        raise GoodfitError(f"No model has a parameter {min(unused)!r}. Check its spelling.")
    rows = observe(inputs, reduce(or_, (model.columns for model in chosen.values())))
    # Curves first: on a first run, the command has the other kernels compiled meanwhile.
    order = sorted(chosen, key=lambda name: isinstance(chosen[name], model_reader.LinearModel))
    return {name: as_result(chosen[name].solve(rows)) for name in order}
