"""The findings that any solution can have: about its robust errors, weights and stray rows."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk
from goodfit.data.cleaning import FITTED
from goodfit.errors import quoted
from goodfit.findings import Severity
from goodfit.rules import Described, Rule
from goodfit.solvers.solution import Solution

# In standard errors. At this much, a 95% interval covers 88%.
_MOST_WEIGHT_BIAS = 0.75
_LISTED_ROWS = 100


def _has_no_robust_errors(solution: Solution) -> Any:
    sandwich = solution.sandwich
    if sandwich is None or sandwich.kind not in ("HC2", "HC3"):
        return False
    return np.isnan(sandwich.mixing).any(axis=(1, 2)) & (sandwich.df > 0) & solution.converged


def _without_scatter(solution: Solution) -> Described:
    names = solution.named(solution.without_scatter)
    message = (
        f"A robust error is undefined for {quoted(names)}: the model fits the one row or cluster "
        "that it would come from."
    )
    return message, {"parameters": names}


def _weights_from_response(solution: Solution) -> Described:
    rule, column = solution.rows.selection.weights, solution.response.name
    assert rule and solution.weight_bias is not None
    shift = float(solution.weight_bias[0])
    better = re.sub(rf"`{re.escape(column)}`|\b{re.escape(column)}\b", FITTED, rule.name)
    message = (
        f"The weights depend on the observed {column!r}, so a row's own noise sets its weight. "
        f"That shifts an estimate by {shift:.2g} standard errors."
    )
    option = "sigma" if solution.family.known_dispersion else "weights"
    return message, {"shift": shift, "advice": f"Let them follow the fit: {option}={better!r}."}


def _discounted(solution: Solution) -> Described:
    def select(chunk: Chunk) -> Chunk:
        shares = solution.terms("deviance_weight/w", chunk)
        return chunk.take(np.flatnonzero(shares < solution.family.least_weight))

    rows = chunks.concatenate(solution.rows.collect(select))
    most = float(solution.terms("say", rows).max(initial=0))
    message = (
        f"The fit discounts {rows.rows.describe(range(len(rows)))}: more than 4 scales away, such "
        f"a row has at most {most:.2g} of the say of one on the curve."
    )
    return message, {
        "advice": "Check these rows for mistakes. The estimates hardly depend on them.",
        "count": len(rows),
        "rows": rows.rows[:_LISTED_ROWS].to_array().tolist(),
        "numbering": rows.rows.numbering,
    }


def _is_separated_curve(solution: Solution) -> Any:
    t = solution.moments
    if not (solution.mean.kind == "curve" and t.deviances and t.family.is_binomial):
        return False
    return (t.deviances.free == 0) & (t.deviances.deviance < 1e-6) & (t.yy > 0)


GENERAL_RULES: tuple[Rule[Solution], ...] = (
    Rule(
        kinds.SEPARATION,
        _is_separated_curve,
        lambda _: (
            "The curve predicts every outcome perfectly, so the data set no limit to how steep "
            "it is.",
            {},
        ),
    ),
    Rule(
        replace(kinds.OUTLIER, severity=Severity.NOTE),
        lambda s: s.moments.deviances is not None and s.moments.deviances.discounted > 0,
        _discounted,
    ),
    Rule(
        kinds.WEIGHTS_FROM_RESPONSE,
        lambda s: s.weight_bias is not None and s.weight_bias > _MOST_WEIGHT_BIAS,
        _weights_from_response,
    ),
    Rule(
        kinds.INFLUENTIAL_POINT,
        _has_no_robust_errors,
        lambda _: ("A row has leverage 1, so HC2 and HC3 errors are undefined; HC1 is not.", {}),
    ),
    Rule(kinds.TOO_FEW_ROWS, lambda s: s.without_scatter.any(axis=1), _without_scatter),
    Rule(
        kinds.TOO_FEW_ROWS,
        lambda s: s.sandwich is not None and s.sandwich.kind == "cluster" and s.sandwich.df == 0,
        lambda _: ("All rows are in one cluster; cluster-robust errors need at least two.", {}),
    ),
)
