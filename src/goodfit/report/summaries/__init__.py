"""What to say about each kind of result."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.findings import Finding, Severity
from goodfit.report.document import Document
from goodfit.report.summaries import checks, comparisons, fits, groups, predictions, scores
from goodfit.report.summaries.detail import Detail
from goodfit.results.comparison import Comparison
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis
from goodfit.results.fit import Fit
from goodfit.results.grouped_comparisons import GroupedComparison
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.grouped_scores import ColumnScores, GroupedScore
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison
from goodfit.results.score import Score


def summarise(
    result: Any,
    *,
    full: bool = False,
    diagnosis: Diagnosis | GroupedDiagnosis | None = None,
    level: float = 0.95,
) -> Document:
    """`full` adds the longer tables. `diagnosis` is that of the result, or of its winner."""
    # An overflow shows as inf or n/a; printing must not warn about it as well.
    with np.errstate(all="ignore"):
        document = _describe(result, Detail(full, diagnosis, level))
    tables = (*document.tables, *([checks.check_table(diagnosis)] if diagnosis and full else []))
    return replace(
        document,
        verdict=tuple(filter(None, document.verdict)),
        tables=tuple(table for table in tables if table.rows),
        findings=gravest_first([*document.findings, *(diagnosis.findings if diagnosis else ())]),
    )


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return each finding once."""
    distinct = {(finding.code, finding.message): finding for finding in findings}
    return tuple(sorted(distinct.values(), key=lambda f: -list(Severity).index(f.severity)))


def _describe(result: Any, detail: Detail) -> Document:
    match result:
        case Fit():
            return fits.fit(result, detail)
        case Score():
            return scores.score(result, detail)
        case Comparison():
            return comparisons.comparison(result, detail)
        case GroupedScore():
            return groups.scores(result, detail)
        case ColumnScores():
            return groups.columns(result, detail)
        case GroupedFit():
            return groups.fits(result, detail)
        case GroupedComparison():
            return groups.comparisons(result, detail)
        case PredictionComparison():
            return predictions.comparison(result, detail)
        case GroupedPredictionComparison():
            return predictions.grouped(result, detail)
        case Diagnosis() | GroupedDiagnosis():
            return checks.diagnosis(result)
    raise TypeError(f"{type(result).__name__} is not a result of goodfit's.")
