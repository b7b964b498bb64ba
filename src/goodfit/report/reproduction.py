"""The Python call that gives a result again. The caller's data and arrays appear as names."""

import math
from typing import Any

from goodfit import findings as kinds
from goodfit.adapters.foreign import AdoptedFit
from goodfit.models.curve import Curve
from goodfit.models.design import MatrixDesign
from goodfit.report.methods import representative
from goodfit.results.comparison import Comparison
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis
from goodfit.results.fit import Fit
from goodfit.results.grouped import Grouped
from goodfit.results.grouped_comparisons import GroupedComparison
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.grouped_scores import ColumnScores
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison
from goodfit.solvers.linear.solve import LinearSolution
from goodfit.solvers.nonlinear.solve import CurveSolution


class _Code(str):
    """Source text, which stands in a call without quotes."""

    __repr__ = str.__str__


def python_call(result: Any) -> str:
    return f"import goodfit as gf\nresult = {_expression(result)}"


def _expression(result: Any) -> _Code:
    match result:
        case Diagnosis() | GroupedDiagnosis():
            return _call(f"{_expression(result.result)}.diagnose", order=result.order)
        case AdoptedFit():
            return _call("gf.fit", _Code("model"))
        case Fit() | GroupedFit():
            return _call(
                "gf.ols" if _is_matrix(result) else "gf.fit", *_fitted(result), **_options(result)
            )
        case Comparison() | GroupedComparison():
            return _comparison(result)
        case PredictionComparison() | GroupedPredictionComparison():
            whole = result if isinstance(result, PredictionComparison) else result.overall
            names = {
                name: _column(s.solution().predictors.values[0]) for name, s in whole.scores.items()
            }
            listed = list(names) if all(k == v for k, v in names.items()) else names
            return _scoring(
                "gf.compare_predictions", result, whole.scores[whole.ranking[0]], listed
            )
    one = representative(result)
    baseline = _column(one.baseline) if isinstance(one.baseline, str) else one.baseline
    if one._scored is None:
        return _Code("...  # made from sums or by cross-validation, which leave no record")
    rank = one._totals.rank
    options = {"baseline": baseline, "n_params": None if rank is None else int(rank[0])}
    return _scoring("gf.score", result, one, _column(one.model), **options)


def _call(function: str, *arguments: Any, **options: Any) -> _Code:
    given = [f"{name}={value!r}" for name, value in options.items() if value not in (None, {}, [])]
    return _Code(f"{function}({', '.join([*map(repr, arguments), *given])})")


def _column(name: str | None) -> str | None:
    """An array that was passed beside a table became a column with a name in brackets."""
    is_array = name and name[0] + name[-1] == "()" and name[1:-1].isidentifier()
    return _Code(name[1:-1]) if name and is_array else name


def _by(result: Any) -> Any:
    if not isinstance(result, Grouped) or isinstance(result, ColumnScores):
        return None
    return result.by[0] if len(result.by) == 1 else list(result.by)


def _scoring(function: str, result: Any, one: Any, predicted: Any, **options: Any) -> _Code:
    dropped = any(finding.code == kinds.ROWS_DROPPED.code for finding in result.findings)
    options |= {
        "weights": _column(one.weights),
        "by": _by(result),
        "cluster": _column(one.cluster),
        "missing": "drop" if dropped else None,
    }
    if isinstance(result, ColumnScores):
        return _call(function, _Code("y"), _Code("predicted"), **options)
    return _call(function, _column(one.response), predicted, _Code("data"), **options)


def _is_matrix(fit: Fit | GroupedFit) -> bool:
    solution = fit.solution()
    return isinstance(solution, LinearSolution) and isinstance(solution.design, MatrixDesign)


def _fitted(fit: Fit | GroupedFit) -> tuple[str, str]:
    if _is_matrix(fit):
        return _Code("X"), _Code("y")
    if function := _function_name(fit):
        return _Code(function), _Code("data")
    return fit.model, _Code("data")


def _function_name(fit: Fit | GroupedFit) -> str | None:
    """A Python function's model reads "y = f(x, a, b)", as only min and max do among strings."""
    solution = fit.solution()
    if not isinstance(solution, CurveSolution) or (form := solution.curve.form).components:
        return None
    arguments = f"({', '.join((*form.columns, *form.params))})"
    name = fit.model.removeprefix(f"{solution.response.name} = ").removesuffix(arguments)
    if name == "<lambda>":
        return "function"
    return name if name.isidentifier() and name not in ("min", "max") and "(" in fit.model else None


def _options(fit: Fit | GroupedFit) -> dict[str, Any]:
    one, solution = representative(fit), fit.solution()
    options = {
        "weights": _column(one.weights),
        "by": _by(fit),
        "cov": None if one.cov in ("classical", "cluster") else one.cov,
        "cluster": _column(one.cluster),
    }
    if _function_name(fit):
        options |= {"x": list(one.predictors), "y": one.response}
    if _is_matrix(fit) and "Intercept" not in one.params:
        options["intercept"] = False
    return options | (_curve_options(solution.curve) if isinstance(solution, CurveSolution) else {})


def _curve_options(curve: Curve) -> dict[str, Any]:
    """Return what differs from the same curve with no options."""
    plain = Curve.of(curve.form, {}, {}, {})
    usual = dict(zip(plain.names, zip(plain.lower, plain.upper, strict=True), strict=True))
    start, bounds, fixed = {}, {}, {}
    for place, name in enumerate(curve.names):
        low, high, first = (float(v[place]) for v in (curve.lower, curve.upper, curve.start))
        if low < high and not math.isnan(first):
            start[name] = first
        if (low, high) != usual[name] and low == high:
            fixed[name] = low
        elif (low, high) != usual[name]:
            bounds[name] = tuple(end if math.isfinite(end) else None for end in (low, high))
    shared = list(curve.names[len(curve.names) - curve.shared :])
    return {"start": start, "bounds": bounds, "fixed": fixed, "shared": shared}


def _comparison(result: Comparison | GroupedComparison) -> _Code:
    """Strings are fitted to the rows that they share, so they are used wherever they can be."""
    fits = result.fits
    criterion = None if result.criterion == "aicc" else result.criterion
    if len({id(fit.solution().observations) for fit in fits.values()}) > 1:
        separate = {name: _expression(fit) for name, fit in fits.items()}
        return _call("gf.compare", separate, criterion=criterion)
    options: dict[str, Any] = {}
    for fit in fits.values():
        for name, value in _options(fit).items():
            options[name] = options.get(name, {}) | value if isinstance(value, dict) else value
    models = {name: fit.model for name, fit in fits.items()}
    listed = list(models) if all(name == text for name, text in models.items()) else models
    return _call("gf.compare", listed, _Code("data"), criterion=criterion, **options)
