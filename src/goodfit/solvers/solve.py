"""From a plan and its rows to a solution."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from goodfit.data.rows import Rows
from goodfit.families.catalogue import PLAIN, Scatter
from goodfit.families.family import Family
from goodfit.families.links import IDENTITY
from goodfit.families.normal import GAUSSIAN
from goodfit.families.observations import as_proportions, check_values
from goodfit.models.design import Design
from goodfit.models.encodings import learn_quantity
from goodfit.models.plan import Plan
from goodfit.models.quantity import Quantity
from goodfit.models.tracing import tried
from goodfit.solvers.following import solve_following, with_weight_bias
from goodfit.solvers.linear.likelihood import solve_generalised
from goodfit.solvers.linear.solve import solve_linear
from goodfit.solvers.nonlinear.likelihood import maximise_curve
from goodfit.solvers.nonlinear.solve import solve_curve
from goodfit.solvers.solution import Solution


def observed(family: Family, response: Quantity, rows: Rows) -> Rows:
    """Return the rows once the family is known to suit them; successes become proportions."""
    if trials := rows.selection.trials:
        return rows.reweighted(partial(as_proportions, response, trials))
    if not family.is_least_squares:
        rows.collect(partial(check_values, family, response, True))
    return rows


def solve(plan: Plan, rows: Rows, scatter: Scatter = PLAIN) -> Solution:
    response, mean = learn_quantity(plan.response, rows), plan.mean.learn(rows)
    family, link = scatter
    if family is not GAUSSIAN:
        rows = observed(family, response, rows)
    solver: Callable[..., Solution]
    if not isinstance(mean, Design):
        if plan.function:
            mean, rows = tried(plan.function, mean, rows)
        solver = solve_curve if family.is_least_squares else maximise_curve
    elif family.is_least_squares and link is IDENTITY and not mean.offsets:
        solver = solve_linear
    else:
        solver = partial(solve_generalised, link=link)
    if rows.selection.following:
        return solve_following(partial(solver, family=family), plan.text, response, mean, rows)
    solution = solver(plan.text, response, cast(Any, mean), rows, family)
    return with_weight_bias(solution) if rows.selection.weights else solution
