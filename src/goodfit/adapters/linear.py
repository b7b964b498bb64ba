"""Another library's least-squares line, solved again from its own design."""

from collections.abc import Mapping
from typing import Any

from goodfit.adapters.foreign import Foreign, reproduces
from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Selection
from goodfit.models.design import Formula
from goodfit.models.formula import MOST_COLUMNS, Terms
from goodfit.models.plan import Plan
from goodfit.models.variables import Numeric, Variable, column_variable
from goodfit.solvers.solution import Solution
from goodfit.solvers.solve import solve

# Direct solvers agree far more closely; leaving out one row in a million moves a fit further.
_TOLERANCE = 1e-7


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
    columns = {name + "'" * (name in taken): column for name, column in design.items()}
    terms: Terms[Variable] = Terms([(column_variable(name),) for name in columns], intercept)
    return if_same(
        foreign,
        Plan.of(foreign.name, response, Formula(terms), Selection(Columns())),
        {**measured, **columns},
    )


def if_same(foreign: Foreign, plan: Plan, columns: Mapping[str, Any]) -> Solution | None:
    """Equal predictions mean that the foreign fit satisfies these rows' normal equations."""
    rows = foreign.observe(columns, plan.selection.required)
    solution, chunk = solve(plan, rows), rows.gather()
    same = reproduces(rows, solution.predict(chunk), solution.residuals(chunk), _TOLERANCE)
    return solution if same else None
