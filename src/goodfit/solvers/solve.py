"""From a plan and its rows to a solution."""

from goodfit.data.rows import Rows
from goodfit.models.design import Design
from goodfit.models.encodings import learn_quantity
from goodfit.models.plan import Plan
from goodfit.models.tracing import tried
from goodfit.solvers.linear.solve import solve_linear
from goodfit.solvers.nonlinear.solve import solve_curve
from goodfit.solvers.solution import Solution


def solve(plan: Plan, rows: Rows) -> Solution:
    response, mean = learn_quantity(plan.response, rows), plan.mean.learn(rows)
    if isinstance(mean, Design):
        return solve_linear(plan.text, response, mean, rows)
    if plan.function:
        mean, rows = tried(plan.function, mean, rows)
    return solve_curve(plan.text, response, mean, rows)
