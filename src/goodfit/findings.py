"""Findings, and the catalogue of their kinds that the docs and `goodfit explain` draw on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from goodfit.frozen import Frozen


class Severity(StrEnum):
    NOTE = "note"  # how to read a number
    WARNING = "warning"  # the model or a number is doubtful
    ERROR = "error"  # there is no fit

    def at_least(self, other: "Severity") -> bool:
        order = list(Severity)
        return order.index(self) >= order.index(other)

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Finding:
    """Something that a reader of a result should know, with the evidence and what to do."""

    code: str
    severity: Severity
    message: str
    advice: str
    evidence: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "evidence", Frozen(self.evidence))

    def __str__(self) -> str:
        return f"{self.severity} [{self.code}] {self.message} {self.advice}"


@dataclass(frozen=True)
class Kind:
    """One entry of the catalogue."""

    code: str
    severity: Severity
    meaning: str
    advice: str

    def found(
        self,
        message: str,
        *,
        advice: Any = None,
        severity: Any = None,
        **evidence: Any,
    ) -> Finding:
        return Finding(
            self.code, severity or self.severity, message, advice or self.advice, evidence
        )


CATALOGUE: dict[str, Kind] = {}


def _kind(code: str, severity: Severity, meaning: str, advice: str) -> Kind:
    CATALOGUE[code] = Kind(code, severity, meaning, advice)
    return CATALOGUE[code]


NOTE, WARNING, ERROR = Severity

CONSTANT_TARGET = _kind(
    "constant-target",
    WARNING,
    "Every observed value is the same, so there is no variation for R² to be a share of.",
    "Judge the errors by rmse or mae, and check that this is the right column.",
)
CONSTANT_PREDICTION = _kind(
    "constant-prediction",
    NOTE,
    "Every prediction is the same, so pearson_r and scale_loss are undefined.",
    "R² is then minus bias_loss: zero if the constant is the mean of y, otherwise negative.",
)
TOO_FEW_ROWS = _kind(
    "too-few-rows",
    WARNING,
    "A number needs more rows than there are, so it is undefined.",
    "Add rows, or use a model with fewer parameters.",
)
WORSE_THAN_MEAN = _kind(
    "worse-than-mean",
    WARNING,
    "R² is negative: the errors are larger than those of always predicting the mean.",
    "Look for an offset, mismatched units or misaligned rows.",
)
DECOMPOSITION_FAILS = _kind(
    "decomposition-fails",
    NOTE,
    "The total sum of squares is not the explained plus the residual one, or the predictions "
    "are biased, so R² is not a share of variance.",
    "Read R² only as a comparison with predicting the mean.",
)
NO_INTERCEPT = _kind(
    "no-intercept",
    NOTE,
    "No constant lies in the span of the model. R and statsmodels then print the uncentered R², "
    "which is usually far higher and cannot be compared with a centered one.",
    "Keep the intercept unless theory forces the fit through the origin.",
)
ROWS_DROPPED = _kind(
    "rows-dropped",
    NOTE,
    "Rows with a missing value were left out.",
    "Check that the gaps are unrelated to the response.",
)
ROWS_SKIPPED = _kind(
    "rows-skipped",
    NOTE,
    "Lines of the file that are not observations (titles, units, comments, totals) were skipped.",
    "Check that none of them holds data.",
)
READ_AS = _kind(
    "read-as",
    NOTE,
    "Values were converted on the way in: percentages to fractions, dates and times to days, "
    "or text to a factor.",
    "Read the parameters accordingly. If such values are labels, write C(column).",
)
AMBIGUOUS_NAME = _kind(
    "ambiguous-name",
    WARNING,
    "A parameter looks like a column that the equation does not use, or a column stands where a "
    "parameter usually does.",
    "Check the lists of columns and parameters, and rename one if it was misread.",
)
SIMILAR_LABELS = _kind(
    "similar-labels",
    NOTE,
    "Labels that differ only in letter case, spaces or a final point are kept apart.",
    "If they are one label, spell it one way.",
)
RANK_DEFICIENT = _kind(
    "rank-deficient",
    WARNING,
    "Some columns are combinations of earlier ones, so their coefficients are undefined.",
    "Remove the aliased terms; the fitted values stay the same.",
)
COLLINEAR = _kind(
    "collinear",
    WARNING,
    "A column repeats earlier ones to about seven digits, so the last digits of the data decide "
    "their separate coefficients.",
    "Remove one if it is a rounded copy of the others. For powers, use poly().",
)
EXACT_FIT = _kind(
    "exact-fit",
    NOTE,
    "The residuals are zero up to rounding, so errors and likelihoods measure only rounding.",
    "If these are measurements, check that the response was not computed from the predictors.",
)
NOT_CONVERGED = _kind(
    "not-converged",
    ERROR,
    "No best fit was found, so there are no parameters and no metrics.",
    "Check that the equation can take the shape of the data, or give start values or bounds. "
    "Count years, dates and timestamps from their start, as in (x - 2020).",
)
NOT_IDENTIFIABLE = _kind(
    "not-identifiable",
    WARNING,
    "Other values of some parameters fit equally well, so the data do not determine them.",
    "Fix one of them, simplify the model, or measure where they matter.",
)
UNBOUNDED = _kind(
    "unbounded",
    WARNING,
    "An interval has an open end: the data set no limit to a quantity on that side.",
    "Report the limit that there is, not the estimate. Measure further out, or fix a parameter.",
)
AT_BOUND = _kind(
    "at-bound",
    WARNING,
    "A parameter ended on one of its bounds: the bound, not the data, set its value.",
    "Widen the bound, or fix the parameter there if the limit is physical.",
)
NO_EFFECT = _kind(
    "no-effect",
    WARNING,
    "The data look flat: the curve fits no better than a constant, at the 5% level and allowing "
    "for the search.",
    "Report no effect rather than the parameters, or measure over a wider range.",
)
WRONG_SHAPE = _kind(
    "wrong-shape",
    WARNING,
    "The data follow a pattern, but the curve fits no better than a constant.",
    "Plot the data, and choose a curve that can take their shape.",
)
OUTSIDE_RANGE = _kind(
    "outside-range",
    WARNING,
    "A quantity such as an EC50 lies outside the measured range, so it is an extrapolation.",
    "Report it as beyond the range, or measure further out.",
)
REVERSED = _kind(
    "reversed",
    NOTE,
    "A library curve runs against its name: a decay grows, or its top is below its bottom.",
    "Read the parameters with their signs, or choose the curve that runs the other way.",
)
START_REPLACED = _kind(
    "start-replaced",
    WARNING,
    "The given start values led to a significantly worse fit, so the start search took over.",
    "Check that this is the solution you meant. Bounds keep a parameter within a region.",
)
EQUIVALENT_SOLUTION = _kind(
    "equivalent-solution",
    WARNING,
    "Other values of the parameters give exactly the same curve, so the data cannot choose.",
    "Choose on scientific grounds, and say which with start values or bounds.",
)
SEARCH_GAVE_UP = _kind(
    "search-gave-up",
    WARNING,
    "The start search never settled, and the residuals keep a pattern: a better fit may exist.",
    "Give start values. If they lead here too, the equation has the wrong shape.",
)
RESPONSE_TRANSFORMED = _kind(
    "response-transformed",
    NOTE,
    "The response was transformed, so R², sigma and a single fit's AIC are on that scale.",
    "Use compare to set it against a model of the response on another scale.",
)
TOO_CLOSE = _kind(
    "too-close",
    NOTE,
    "The data cannot separate the leading models.",
    "Choose on scientific grounds, or collect data where their predictions differ.",
)
LEAD_FROM_SEARCH = _kind(
    "lead-from-search",
    WARNING,
    "The best model leads by no more than its search for a frequency, peak or break would gain on "
    "noise, so its weight overstates the evidence.",
    "Prefer the simpler model, or fix the frequency or place if it was known beforehand.",
)
NOT_RANKED = _kind(
    "not-ranked",
    WARNING,
    "A model failed, or its criterion is undefined, so the comparison could not rank it.",
    "The ranking says nothing against that model; mend it or use another criterion.",
)
NO_LIKELIHOOD = _kind(
    "no-likelihood",
    NOTE,
    "Another library's model is not known to be the best fit of these rows with a known "
    "number of parameters, so it has no AIC, standard errors or leverage.",
    "Judge it on held-out rows, with score or compare_predictions.",
)
AS_FITTED = _kind(
    "as-fitted",
    NOTE,
    "Another library's model was fitted with something that changes how its numbers read, such as "
    "a scale, frequencies or random effects.",
    "Read the numbers accordingly.",
)
WINNER_DOUBTFUL = _kind(
    "winner-doubtful",
    WARNING,
    "The best of the compared models fails its own checks: best is not the same as adequate.",
    "Follow the winner's findings before relying on it.",
)
WEIGHTS_DIFFER = _kind(
    "weights-differ",
    NOTE,
    "The compared fits weight the same rows differently, so the ranking judges the weights too.",
    "Compare their criteria, not their R² or sigma.",
)
BETWEEN_GROUPS = _kind(
    "between-groups",
    WARNING,
    "The pooled R² comes mostly from differences between the groups, not from within them.",
    "Report the R² within groups beside the pooled one.",
)
CHI_SQUARE = _kind(
    "chi-square",
    WARNING,
    "The rows scatter more than their error bars allow (p < 0.01): the model or the bars are "
    "wrong.",
    "Look for a pattern in the residuals. If there is none, pass the bars as relative weights.",
)
OVERDISPERSION = _kind(
    "overdispersion",
    WARNING,
    "The counts vary more than the family allows, so errors and p-values are too small.",
    "Look for a missing term, or use family='negative-binomial' or cov='HC3'.",
)
NO_OVERDISPERSION = _kind(
    "no-overdispersion",
    NOTE,
    "The counts vary no more than Poisson counts do, so theta is infinite and this is the "
    "Poisson fit.",
    "Use family='poisson', which has one parameter fewer.",
)
SEPARATION = _kind(
    "separation",
    WARNING,
    "Some outcomes are predicted perfectly, so the likelihood rises for ever as a coefficient "
    "grows.",
    "Report the direction of the effect and its one limit; or merge rare levels, or add data.",
)
WEIGHTS_FROM_RESPONSE = _kind(
    "weights-from-response",
    WARNING,
    "The weights come from the observed values, which favours rows that err one way and biases "
    "the fit.",
    "Write fitted in place of the response, as in weights='1/fitted^2'.",
)
OUTSIDE_DOMAIN = _kind(
    "outside-domain",
    WARNING,
    "A prediction is impossible in this family, or rules out what was observed, so the deviance "
    "is undefined.",
    "Keep predicted means above 0, and probabilities between 0 and 1; or judge them by rmse.",
)
LACK_OF_FIT = _kind(
    "lack-of-fit",
    WARNING,
    "The model misses the means of replicates by more than their scatter explains.",
    "Try a model of another shape; a high R² does not excuse this.",
)
CURVATURE = _kind(
    "curvature",
    WARNING,
    "The residuals bend: they follow a pattern that the model misses.",
    "Add a curved term, transform a variable, or fit a curve.",
)
UNEQUAL_VARIANCE = _kind(
    "unequal-variance",
    WARNING,
    "The size of the residuals changes along the fit, so standard errors are unreliable.",
    "Use cov='HC3', or try other weights or another family.",
)
AUTOCORRELATION = _kind(
    "autocorrelation",
    WARNING,
    "Neighbouring residuals are correlated, so the rows carry less information than n suggests.",
    "Model the trend or drift, or use cluster-robust errors over blocks of rows.",
)
OUTLIER = _kind(
    "outlier",
    WARNING,
    "A row lies much further from the fit than the other rows' scatter explains.",
    "Check the row for a mistake; do not remove it only because it fits badly.",
)
INFLUENTIAL_POINT = _kind(
    "influential-point",
    WARNING,
    "One row largely decides the fit.",
    "Refit without it to see what rests on it, and add measurements near it.",
)
NON_NORMAL = _kind(
    "non-normal",
    WARNING,
    "The residuals are skewed or heavy-tailed, so prediction intervals are unreliable.",
    "Compare other families, or for a plain least-squares fit try transforming the response.",
)
CROSS_VALIDATED = _kind(
    "cross-validated",
    NOTE,
    "Each row was predicted by a fit that did not see it, and these errors are scored together.",
    "If rows are related, by subject or in time, hold them out together with by= or order=.",
)
NOT_PREDICTABLE = _kind(
    "not-predictable",
    WARNING,
    "Some held-out rows cannot be predicted from the others, so the pooled score is undefined.",
    "Merge rare levels, simplify the model, or hold out fewer rows at a time.",
)
SAMPLED = _kind(
    "sampled",
    NOTE,
    "A calculation that needs rows in memory used a random sample of them.",
    "A fault in a single row may lie outside the sample.",
)
