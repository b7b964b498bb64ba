"""What to say about one line or curve."""

import math
from typing import Any

from goodfit import findings as kinds
from goodfit.errors import listed
from goodfit.report import digits, scatter
from goodfit.report.document import Document, Table
from goodfit.report.summaries import families, scores
from goodfit.report.summaries.checks import check_sentence
from goodfit.report.summaries.detail import MANY_PASSES_ROWS, Detail, if_available
from goodfit.report.tabulation import label, table_of, tabulate
from goodfit.results.fit import Fit

_LINK_SCALES = {"logit": "log-odds"}


def _is_plain(result: Fit) -> bool:
    """Whether the algebra of linear least squares holds."""
    return result._solution.is_linear


def _has(result: Fit, kind: kinds.Kind) -> bool:
    return any(finding.code == kind.code for finding in result.findings)


def interval_method(result: Fit) -> str:
    """Return how a report's intervals are found: with many rows a profile adds nothing but time."""
    return result.interval_method if result.n <= MANY_PASSES_ROWS else "wald"


def parameter_table(result: Fit, detail: Detail, title: str = "Parameters") -> Table:
    """Return no rows where the numbers would be taken for a result that they are not."""
    header = ["parameter", "estimate", "std. error", f"{digits.level(detail.level)} low", "high"]
    if not (result.converged and result.params) or _has(result, kinds.NO_EFFECT):
        return table_of(title, header, [], "<>")
    method = interval_method(result)
    limits = if_available(lambda: result.intervals(detail.level, method=method))
    if limits is None:
        method, limits = "wald", result.intervals(detail.level, method="wald")
    derived = result.derived(detail.level, method=method)
    own = {
        name: (value, result.std_errors[name], *limits[name])
        for name, value in result.params.items()
    }
    rows = []
    for name, (value, error, low, high) in [*own.items(), *derived.items()]:
        estimate, *ends = digits.with_limits(value, error, low, high)
        spread = ["fixed", "", ""] if name in result.fixed else [digits.number(error, 2), *ends]
        tested = [digits.p_value(result.p_values[name])] if result.kind == "linear" else []
        estimate = label(value) if name in result.fixed else estimate
        rows.append([name, estimate, *spread, *tested])
    notes = []
    if result.link != "identity":
        notes.append(f"On the {_LINK_SCALES.get(result.link, result.link)} scale.")
    if result.kind == "curve" or not _is_plain(result):
        notes.append(f"{'Profile-likelihood' if method == 'profile' else 'Wald'} intervals.")
    if result.kind == "linear" and scatter.uses_z(result):
        notes.append("p is from z tests.")
    if derived:
        notes.append(f"Derived: {listed(list(derived))} (delta method if from several).")
    if result.cov != "classical":
        notes.append(
            f"Errors are clustered by {result.cluster}."
            if result.cluster
            else f"Errors are robust ({result.cov})."
        )
    if len(rows) > (most := 2 * detail.most_rows):
        notes.append(f"The first {most} of {len(rows):,}; the parameters table has them all.")
    return table_of(
        title, header + ["p"] * (result.kind == "linear"), rows[:most], "<>", " ".join(notes)
    )


def _measures(result: Fit, detail: Detail) -> Table:
    sigma = (
        "sigma",
        digits.number(result.sigma),
        f"{'weighted ' * bool(result.weights)}residual scatter, on {digits.count(result.df_resid)} "
        "degrees of freedom",
    )
    aicc = (
        "AICc",
        digits.fixed(result.aicc),
        f"AIC {digits.fixed(result.aic)}, BIC {digits.fixed(result.bic)}; only for comparing",
    )
    r2 = [scores.r2_row(result, detail)]
    lead = families.mixed_rows(result)
    if not scatter.family_of(result).is_least_squares:
        if scatter.goes_by_deviance(result):
            lead += families.deviance_rows(result)
            return scores.measure_table([*lead, *r2, *families.scatter_rows(result), aicc])
        return scores.measure_table([*lead, *families.scatter_rows(result), aicc, *r2])
    known = scatter.has_known_errors(result)
    lead += families.chi2_rows(result) if known else []
    rest = [aicc] if known else [sigma, aicc]
    if not (result.kind == "linear" and _is_plain(result)):
        cross = "0" if result.decomposes else digits.number(result.cross_share, 2)
        r2.append(
            ("cross term", cross, f"as a share of tss; ess/tss is {digits.share(result.ess_ratio)}")
        )
        return scores.measure_table([*lead, *rest, *r2])
    if result.has_constant:
        r2.append(("adjusted R²", digits.share(result.r2_adjusted), "charged for the parameters"))
    else:
        r2 = [
            ("centered R²", *r2[0][1:]),
            (
                "uncentered R²",
                digits.share(result.r2_uncentered),
                "against zero; not comparable with a centered R²",
            ),
            (
                "with intercept",
                digits.share(result.r2_with_intercept),
                "the centered R² that an intercept would reach",
            ),
        ]
    return scores.measure_table([*lead, *r2, *rest])


def _conclusion(result: Fit) -> str:
    if _has(result, kinds.NO_EFFECT):
        return (
            "The curve fits no better than a constant, so its parameters mean nothing and are "
            "not shown."
        )
    if _has(result, kinds.NOT_IDENTIFIABLE):
        return "The curve follows the data, but they do not determine all of its parameters."
    if _has(result, kinds.EXACT_FIT):
        return "The model passes through every point."
    measured = result.family == "gaussian" and not scatter.has_known_errors(result)
    if result.kind == "curve" and measured and math.isfinite(result.sigma):
        size = f"{digits.number(result.sigma, 3)}{' at a weight of 1' * bool(result.weights)}"
        return f"{result.response} scatters about the curve with a standard deviation of {size}."
    if result.kind != "linear" or math.isnan((test := result.f_test).p_value):
        return ""
    evidence = (
        f"F = {digits.number(test.f, 3)} on {digits.count(test.df_effect)} and "
        f"{digits.count(test.df_error)} df, {digits.p_equals(test.p_value)}"
    )
    if test.df_error == math.inf:
        name = "Δχ²" if scatter.has_known_errors(result) else "likelihood-ratio χ²"
        evidence = (
            f"{name if result.cov == 'classical' else 'Wald χ²'} = "
            f"{digits.number(test.f * test.df_effect, 3)} on {digits.count(test.df_effect)} df, "
            f"{digits.p_equals(test.p_value)}"
        )
    null = "the mean" if _is_plain(result) else scatter.null_model(result)
    claim = "fits better" if test.p_value < 0.05 else "is not shown to fit better"
    return f"The model {claim} than {null if test.against == 'mean' else 'zero'} ({evidence})."


def scatter_sentences(result: Fit, chi2: str = "χ²") -> list[str]:
    """Say how the rows scatter, where the model has more to go by than the residuals' size."""
    if scatter.has_known_errors(result):
        own = "Standard errors are absolute: they come from the error bars, not from the scatter."
        absolute = result.cov == "classical" and result.kind != "predictions"
        return [families.chi2_sentence(result, chi2), own * absolute]
    if not scatter.family_of(result).has_deviance:
        return [families.robust_sentence(result)]
    return [families.mixed_sentence(result)]


def _term_tables(result: Fit, anova: dict[str, Any], detail: Detail) -> list[Table]:
    anova = scatter.with_z_and_chi2(anova) if scatter.uses_z(result) else anova
    title = "Analysis of deviance" if "deviance" in anova else "Analysis of variance"
    if not scatter.family_of(result).has_deviance:
        title = "Tests of the terms"
        anova = {name: column for name, column in anova.items() if "deviance" not in name}
    first = "term", "df", "sum_sq", "deviance", "f", "chi2", "p_value"
    in_order = {name: anova[name] for name in first if name in anova}
    last = {n.removeprefix("drop_"): column for n, column in anova.items() if n not in in_order}
    return [
        tabulate(f"{title}, in order", in_order, detail.most_rows),
        tabulate(f"{title}, each term last", {"term": anova["term"], **last}, detail.most_rows),
    ]


def _longer_tables(result: Fit, detail: Detail) -> list[Table]:
    tables = scores.definition_tables(result, detail)
    if result.kind == "linear" and (anova := if_available(lambda: result.columns("anova"))):
        tables += _term_tables(result, dict(anova), detail)
    correlated = result.kind == "curve" and 1 < len(result.params) <= 10
    if correlated and not _has(result, kinds.NO_EFFECT):
        rows = [
            (name, *(digits.share(r, 3) for r in row.round(12)))
            for name, row in zip(result.params, result.correlation, strict=True)
        ]
        tables.append(table_of("Correlations of the estimates", ["", *result.params], rows, "<>"))
    return tables


def names_sentence(curve: Fit) -> str:
    columns = ", ".join(dict.fromkeys((curve.response, *curve.predictors)))
    return f"Columns: {columns}. Parameters: {', '.join(curve.params) or 'none'}."


def fit(result: Fit, detail: Detail) -> Document:
    rows = f" to {scores.rows_phrase(result)}" if result.n > 0 else ""
    noun = {"curve": "Curve", "linear": "Linear model"}.get(result.kind, "Model")
    if result.kind == "linear" and (result.link != "identity" or scatter.goes_by_deviance(result)):
        noun = "Generalised linear model"
    subtitle = f"{noun} fitted{rows}." if result.converged else f"{noun}, with no fit{rows}."
    subtitle += scores.family_sentence(result)
    if result.kind == "curve":
        subtitle += f" {names_sentence(result)}"
    if not result.converged:
        return Document(
            result.model,
            subtitle,
            ("There is no fit, so there are no parameters and no R².",),
            (),
            result.findings,
        )
    caveat = (
        "; R² cannot choose between curves"
        if result.kind == "curve"
        else "; R² cannot show that the model is right"
    )
    verdict = (
        *scatter_sentences(result),
        _conclusion(result),
        scores.r2_sentence(result, caveat=caveat),
        families.tjur_sentence(result),
        check_sentence(detail.diagnosis),
    )
    tables = [_measures(result, detail), parameter_table(result, detail)]
    if detail.full:
        tables += _longer_tables(result, detail)
    return Document(result.model, subtitle, verdict, tuple(tables), result.findings)
