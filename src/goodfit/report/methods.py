"""A paragraph for a paper's methods: every convention that the numbers depend on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.errors import counted, listed
from goodfit.report import digits, scatter
from goodfit.report.summaries.comparisons import name_of
from goodfit.report.summaries.detail import if_available
from goodfit.report.summaries.fits import interval_method
from goodfit.results.comparison import Comparison
from goodfit.results.fit import Fit
from goodfit.results.grouped import Grouped
from goodfit.results.grouped_comparisons import GroupedComparison
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.grouped_scores import ColumnScores, GroupedScore
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison
from goodfit.results.score import Score
from goodfit.selection.ranking import CRITERION_NAMES
from goodfit.version import __version__

_R2 = "R² is 1 − RSS/TSS, with TSS taken about the mean of the observed values."
_R2_INTERVAL = (
    "Its interval is symmetric in ln(1 − R²) and assumes neither normal nor equal errors."
)
_CRITERIA = (
    "AIC, AICc and BIC use the full Gaussian log-likelihood and count the error variance as a "
    "parameter, as R's AIC() does."
)
_FAMILY_CRITERIA = (
    "AIC, AICc and BIC use the complete log-likelihood, constants included, and count any "
    "estimated variance, shape, scale or theta as a parameter."
)
_KNOWN_CRITERIA = (
    "AIC and BIC use the full Gaussian log-likelihood at the known errors. No variance is "
    "estimated, so AICc equals AIC."
)
_PSEUDO_R2 = {
    "r2_mcfadden": "McFadden",
    "r2_cox_snell": "Cox and Snell",
    "r2_nagelkerke": "Nagelkerke",
    "r2_tjur": "Tjur",
}
_FURTHER = {
    "theta": "The variance is μ + μ²/θ, with θ estimated by maximum likelihood.",
    "shape": "The variance is μ²/shape, with the shape estimated by maximum likelihood.",
    "scale": "The t distribution has 4 degrees of freedom, and a scale estimated by maximum "
    "likelihood.",
}


def methods(result: Any, level: float) -> str:
    match result:
        case Fit() | GroupedFit():
            sentences = _fit(result)
        case Comparison() | GroupedComparison():
            sentences = _comparison(result)
        case PredictionComparison() | GroupedPredictionComparison():
            sentences = _predictions(result)
        case _:
            sentences = _score(result)
    closing = (
        f"Intervals are at the {digits.level(level)} level.",
        f"The analysis used goodfit {__version__}.",
    )
    return " ".join([*filter(None, sentences), *closing])


def representative(result: Any) -> Any:
    """Return one ungrouped result that was made with the same options."""
    return result.at(0) if isinstance(result, Grouped) else result


def _rows(result: Any, n: Any) -> str:
    total = counted(int(np.sum(n)), "observation")
    if not isinstance(result, Grouped) or isinstance(result, ColumnScores):
        return total
    return f"{total} in {counted(len(result), 'group')} of {listed(result.by)}"


def _dropped(result: Any) -> str:
    for finding in result.findings:
        if finding.code == kinds.ROWS_DROPPED.code:
            count, columns = finding.evidence.get("dropped"), finding.evidence.get("columns")
            rows = counted(count, "further row") if count else "Rows"
            where = f" in {listed(columns, last='or')}" if columns else ""
            return f"{rows} with a missing value{where} {'was' if count == 1 else 'were'} excluded."
    return "No rows were excluded for missing values."


def _weights(one: Any) -> str:
    name, trials = one.weights, scatter.trials_name(one)
    if scatter.has_known_errors(one):
        source = "as supplied" if name in (None, "(sigma)") else name
        return (
            f"The standard deviations σ were taken as known ({source}), and all sums and means "
            "were weighted by 1/σ². χ² is Σ(residual/σ)², on n − p degrees of freedom."
        )
    source = "the supplied weights" if name == "(weights)" else name
    if trials:
        also = f" and by {source}" * bool(name)
        return f"The proportions of successes were weighted by their trials ({trials}){also}."
    if name is None:
        prior = "prior " * (not scatter.family_of(one).is_least_squares)
        return f"All observations had equal {prior}weight."
    if not scatter.family_of(one).is_least_squares:
        return f"The prior weights were {source}."
    sentence = f"Squared residuals were weighted by {source}, and so were all sums and means."
    if one._selection and one._selection.following:
        sentence += " The weights follow the fitted values, and were iterated to a fixed point."
    return sentence


def _family(one: Any) -> Iterator[str]:
    if words := scatter.assumption(one):
        yield f"The assumed family was {words}."
    yield from (_FURTHER[name] for name in getattr(one, "family_params", ()))


def _other_r2(one: Any) -> Iterator[str]:
    if scatter.goes_by_deviance(one):
        yield (
            "r2_deviance is 1 − D/D₀, where D is the deviance and D₀ that of "
            f"{scatter.null_model(one)}; it is a share of D₀ only if the cross term is zero."
        )
        if authors := [by for name, by in _PSEUDO_R2.items() if np.isfinite(getattr(one, name))]:
            yield f"The other pseudo-R² are named after their authors: {'; '.join(authors)}."
    if one.moments.variances:
        yield (
            "The marginal and conditional R² are Nakagawa's: the variance of the fixed part, and "
            "of the fixed and random parts, over the sum of these and the residual variance."
        )


def _criteria(fits: list[Any]) -> str:
    if all(map(scatter.has_known_errors, fits)):
        return _KNOWN_CRITERIA
    plain = all(fit.family == "gaussian" and not scatter.has_known_errors(fit) for fit in fits)
    return _CRITERIA if plain and not fits[0].moments.variances else _FAMILY_CRITERIA


def _clusters(name: str | None) -> str:
    return f"Intervals treat the clusters of {name} as the independent units." if name else ""


def _score(result: Score | GroupedScore | ColumnScores) -> Iterator[str]:
    one = representative(result)
    if isinstance(result, ColumnScores):
        rows = f"{counted(len(result), 'column')}, {_rows(result, result.n)} in all,"
        yield f"The predictions in {rows} were scored column by column."
    else:
        yield f"Predictions of {one.response} were scored on {_rows(result, result.n)}."
    yield from (*_family(one), _dropped(result), _weights(one), *_other_r2(one), _R2)
    if not isinstance(result, Grouped):
        yield from (_R2_INTERVAL, _clusters(one.cluster))
    yield "R² is not the squared correlation, and is negative where the mean predicts better."
    if one.baseline is not None:
        yield f"The baseline R² replaces that mean with {one.baseline}."
    yield "RMSE has no correction for degrees of freedom; bias is predicted minus observed."


def _covariance(fit: Fit) -> str:
    if (sandwich := fit._solution.sandwich) and sandwich.given:
        return f"Standard errors are those that the model was fitted with ({fit.cov})."
    if fit.cov == "classical" and (stated := fit.moments.stated_scale):
        return f"Standard errors are classical, at a dispersion of {stated[0] ** 2:.4g}."
    if fit.cov == "cluster":
        return (
            f"Standard errors are cluster-robust (CR1) by {fit.cluster}, with one degree of "
            "freedom fewer than there are clusters."
        )
    if fit.cov != "classical":
        return f"Standard errors are heteroscedasticity-consistent ({fit.cov})."
    family = scatter.family_of(fit)
    if scatter.has_known_errors(fit):
        return "Standard errors are absolute: they follow from σ, and are not rescaled by χ²."
    if not family.is_least_squares:
        scale = "Pearson's dispersion" if family.has_deviance else "the scale times √(n/(n − p))"
        scale = "a dispersion of 1" if family.known_dispersion else scale
        return f"Standard errors come from the expected information, with {scale}."
    source = "the Jacobian at the optimum and " * (fit.kind == "curve")
    return f"Standard errors are classical, from {source}the residual variance RSS/(n − p)."


def _fit(result: Fit | GroupedFit) -> Iterator[str]:
    one, rows = representative(result), _rows(result, result.n)
    if one.kind == "predictions":
        yield f"{result.model} was fitted with other software, and assessed on {rows}."
    else:
        curved = one.kind == "curve" or one.link != "identity"
        how = "nonlinear " * curved or "ordinary " * (not one.weights)
        how = f"{'weighted ' * bool(one.weights)}{how}least squares"
        how = how if scatter.family_of(one).is_least_squares else "maximum likelihood"
        yield f"The model {result.model} was fitted to {rows} by {how}."
    yield from _family(one)
    if isinstance(result, GroupedFit):
        shared = f", except for {listed(result.shared)}, which all share" * bool(result.shared)
        yield f"Each group has its own parameters{shared}."
    if one.fixed:
        yield f"{listed(one.fixed)} {'was' if len(one.fixed) == 1 else 'were'} held fixed."
    yield from (_dropped(result), _weights(one))
    if not np.all(result.converged):
        if isinstance(result, Fit):
            yield "The fit did not converge, so no estimates are reported."
            return
        yield f"The fit did not converge in {counted(int(np.sum(~result.converged)), 'group')}."
    if one.kind != "predictions":
        yield _covariance(one)
    if isinstance(result, Fit) and one.kind != "predictions":
        statistic = "z" if scatter.uses_z(one) else "t"
        profiled = interval_method(one) == "profile"
        method = (
            "profile-likelihood intervals" if profiled else f"Wald intervals, based on {statistic}"
        )
        yield f"The parameters' intervals are {method}."
    yield from (*_other_r2(one), _R2)
    if isinstance(result, Fit):
        yield _R2_INTERVAL
    if one.kind == "linear" and one.n and one._solution.is_linear and not one.has_constant:
        yield "The model has no intercept; the uncentered R², 1 − RSS/Σy², is labelled as such."
    yield _criteria([one])
    if any(finding.code == kinds.RESPONSE_TRANSFORMED.code for finding in result.findings):
        yield f"All of these describe {one.response}, not the original scale."


def _comparison(result: Comparison | GroupedComparison) -> Iterator[str]:
    fits = list(result.fits.values())
    models, rows = (
        listed(list(dict.fromkeys(fit.model for fit in fits)), 20),
        _rows(result, fits[0].n),
    )
    ones = [representative(fit) for fit in fits]
    squares = all(scatter.family_of(fit).is_least_squares for fit in fits)
    how = f"fitted by {'least squares' if squares else 'maximum likelihood'} to"
    how = "assessed on" if any(f.kind == "predictions" for f in fits) else how
    within = " within each group" * isinstance(result, Grouped)
    criterion = CRITERION_NAMES[result.criterion]
    yield f"The models {models} were {how} the same {rows}, and ranked{within} by {criterion}."
    yield _dropped(result)
    assumed = dict.fromkeys(scatter.assumption(one) or scatter.family_of(one).title for one in ones)
    if any(map(scatter.assumption, ones)):
        yield f"They assume {'; or '.join(assumed)}."
    yield from dict.fromkeys(_FURTHER[name] for one in ones for name in one.family_params)
    weights = list(dict.fromkeys(one.weights or scatter.trials_name(one) for one in ones))
    if len(weights) == 1:
        yield _weights(ones[0])
    else:
        yield f"Their weights differ: {listed([name or 'equal' for name in weights])}."
    yield _criteria(fits)
    if result._ranking.as_counts and not all(scatter.family_of(fit).is_discrete for fit in fits):
        yield "A continuous model was scored by the probability that it gives to y ± ½."
    if isinstance(result, Comparison):
        tests = dict.fromkeys(f"{name_of(t)}s" for t in if_available(lambda: result.f_tests) or ())
        yield f"Nested models were compared by {listed(list(tests))}." if tests else ""
    if result.criterion == "cv":
        yield "Cross-validation compares the RMSE of predictions for held-out rows."
    else:
        yield f"Model weights are proportional to exp(−Δ{criterion}/2)."
    if any(finding.code == kinds.RESPONSE_TRANSFORMED.code for finding in result.findings):
        yield "The likelihood of a transformed response includes the Jacobian of the transform."
    if len({scatter.family_of(fit) for fit in fits}) == 1:
        yield from _other_r2(ones[0])
    yield from (_R2, "It played no part in the ranking.")


def _predictions(result: PredictionComparison | GroupedPredictionComparison) -> Iterator[str]:
    whole = result.overall if isinstance(result, GroupedPredictionComparison) else result
    one, rows = whole.scores[whole.ranking[0]], _rows(result, whole.n)
    names = listed(list(whole.scores), 20)
    yield f"The predictions {names} of {one.response} were scored on the same {rows}."
    yield from (_dropped(result), _weights(one), _R2, _R2_INTERVAL)
    yield "Differences are paired by row, with standard errors from the delta method."
    if len(whole.scores) > 2:
        yield "Their intervals and p-values hold for all pairs at once (Bonferroni)."
    yield _clusters(whole.cluster)
