"""Another library's linear or generalised linear model, solved again from its own design."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from goodfit.adapters.foreign import PREDICTED, Foreign, reproduces
from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Selection
from goodfit.data.numbers import as_floats
from goodfit.data.rows import Rows
from goodfit.families.catalogue import Scatter
from goodfit.families.observations import trials_of
from goodfit.families.terms import prior_weights, terms
from goodfit.metrics import likelihood
from goodfit.models import variables
from goodfit.models.design import Design, Formula
from goodfit.models.encodings import learn_quantity
from goodfit.models.formula import MOST_COLUMNS, Terms
from goodfit.models.plan import Plan
from goodfit.models.syntax import parse_expression
from goodfit.models.variables import Numeric, Variable, column_variable
from goodfit.solvers.linear.likelihood import solve_generalised
from goodfit.solvers.solution import Solution
from goodfit.solvers.solve import observed, solve

# Direct solvers agree far more closely; leaving out one row in a million moves a fit further.
_TOLERANCE = 1e-7
# Iterative solvers stop early. This is a hundredth of a standard error, squared.
_MOST_LOSS = 1e-4


def from_design(
    foreign: Foreign,
    design: Mapping[str, Any],
    intercept: bool,
    response: Numeric | None = None,
    measured: Mapping[str, Any] | None = None,
) -> Solution | None:
    """`measured` holds the columns of a `response` that is a transform."""
    if len(design) + intercept > MOST_COLUMNS:
        return None
    response, measured = response or column_variable(foreign.response), measured or {}
    taken = {foreign.response, *measured}
    # An offset's column may be a predictor too.
    taken |= {
        o.column for o in foreign.offsets if not np.array_equal(design.get(o.column, ()), o.values)
    }
    columns = {name + "'" * (name in taken): column for name, column in design.items()}
    own: list[Variable] = [*map(column_variable, columns), *_offsets(foreign)]
    formula = Formula(Terms([(variable,) for variable in own], intercept))
    return if_same(
        foreign,
        Plan.of(foreign.name, response, formula, Selection(Columns())),
        {**measured, **columns},
    )


def offset_texts(foreign: Foreign) -> list[str]:
    """Return what a formula would have inside each offset()."""
    return [f"log(`{o.column}`)" if o.logged else f"`{o.column}`" for o in foreign.offsets]


def _offsets(foreign: Foreign) -> list[variables.Offset]:
    return [
        variables.Offset(f"offset({text})", variables.numeric(parse_expression(text), str))
        for text in offset_texts(foreign)
    ]


def if_same(foreign: Foreign, plan: Plan, columns: Mapping[str, Any]) -> Solution | None:
    """Return goodfit's fit of these rows, if the foreign predictions are those of that fit."""
    solution = _solve(foreign, plan, foreign.observe(columns, plan.selection.required))
    if not solution.converged[0]:
        return None
    rows, chunk = solution.rows, solution.rows.gather()
    if not solution.is_linear and _is_as_likely(foreign, solution):
        return solution
    same = reproduces(rows, solution.predict(chunk), solution.residuals(chunk), _TOLERANCE)
    return solution if same and not _estimates_theta(foreign) else None


def _solve(foreign: Foreign, plan: Plan, rows: Rows) -> Solution:
    assert foreign.link is not None
    if not foreign.holds_further:
        return solve(plan, rows, Scatter(foreign.family, foreign.link))
    response, design = learn_quantity(plan.response, rows), cast(Design, plan.mean.learn(rows))
    rows = observed(foreign.family, response, rows)
    return solve_generalised(
        plan.text, response, design, rows, foreign.family, foreign.link, held=foreign.further
    )


def _estimates_theta(foreign: Foreign) -> bool:
    return foreign.family.pilot is not None and not foreign.holds_further


@np.errstate(all="ignore")
def _is_as_likely(foreign: Foreign, solution: Solution) -> bool:
    """Near the maximum, the deviance rises by the squared distance in standard errors."""
    chunk, family = solution.rows.gather(), solution.family
    y, w = solution.response(chunk), prior_weights(chunk)

    def loss(mu: Any, further: float) -> float:
        if _estimates_theta(foreign):
            return -2 * float(family.log_density(y, mu, w, further, trials_of(chunk)).sum())
        return float(terms(family, None, ("loss",), len(y), y=y, mu=mu, w=w, a=further).sum())

    ours = loss(solution.predict(chunk), likelihood.further(solution.moments)[0])
    theirs = loss(as_floats(chunk.values[PREDICTED]), foreign.further)
    unit = likelihood.scale(solution.moments)[0] ** 2
    return bool(abs(theirs - ours) <= _MOST_LOSS * unit + 1e-12 * abs(ours))
