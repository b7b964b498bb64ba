"""Rebuilding a statsmodels result from its formula, or else from its design matrix."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from goodfit.adapters import linear
from goodfit.adapters.foreign import Foreign
from goodfit.adapters.statsmodels_rows import FittedRows
from goodfit.data.chunk import Columns
from goodfit.data.memory import Table
from goodfit.errors import GoodfitError
from goodfit.models import plan, variables
from goodfit.models.quantity import Quantity
from goodfit.models.spec import Spec
from goodfit.models.syntax import parse_expression
from goodfit.solvers.solution import Solution

_CONSTANTS = "const", "Intercept"
# In standard errors: twice as far as an iterative solver is allowed to stop short.
_SHORTFALL = 0.02


def respelt(text: str) -> str:
    return re.sub(r"""\bQ\((["'])(.*?)\1\)""", r"`\2`", re.sub(r"\b(np|numpy)\.", "", text))


def from_formula(rows: FittedRows, foreign: Foreign) -> Solution | None:
    """A formula that goodfit reads alike keeps its terms and factors, for bands and shares."""
    columns, formula = rows.columns(), getattr(rows.model, "formula", None)
    if not (columns and isinstance(formula, str)):
        return None
    left, _, right = respelt(formula).partition("~")
    if foreign.family.is_discrete:
        # The left side may be two columns, a proportion, or true and false.
        left, columns = f"`{foreign.response}`", {**columns, foreign.response: foreign.y}
    columns |= {offset.column: offset.values for offset in foreign.offsets}
    right += "".join(f" + offset({text})" for text in linear.offset_texts(foreign))
    with suppress(GoodfitError):
        read = plan.plan_model(Spec("gf.fit", f"{left}~{right}"), Table(columns))
        solution = linear.if_same(foreign, read._replace(text=foreign.name), columns)
        theirs = list(foreign.params.values())[: rows.model.exog.shape[1]]
        if solution and _has_coefficients(solution, theirs):
            return solution
    return None


def _has_coefficients(solution: Solution, theirs: list[float]) -> bool:
    """The same span is not enough: another reference level gives other coefficients."""
    if len(solution.names) != len(theirs):
        return False
    order, wanted = np.argsort(solution.estimates[0]), np.sort(theirs)
    slack = 1e-6 * np.abs(wanted) + 1e-12 * np.abs(wanted).max()
    if not solution.is_linear:
        slack += _SHORTFALL * np.nan_to_num(solution.std_errors[0, order])
    return bool((np.abs(solution.estimates[0, order] - wanted) <= slack).all())


def from_design(rows: FittedRows, foreign: Foreign) -> Solution | None:
    # A negative binomial model's names end with alpha.
    names = rows.model.exog_names[: rows.model.exog.shape[1]]
    if len(set(names)) < len(names):
        return None
    design = dict(zip(names, rows.take(rows.model.exog).T, strict=True))
    constant = [name for name in _CONSTANTS if name in design and (design[name] == 1).all()][:1]
    design = {name: column for name, column in design.items() if name not in constant}
    return linear.from_design(foreign, design, bool(constant), *_response(rows, foreign))


def _response(
    rows: FittedRows, foreign: Foreign
) -> tuple[variables.Numeric | None, dict[str, Any]]:
    """Return a transformed response and its columns, so that `compare` can undo the transform."""
    if foreign.family.is_discrete:
        return None, {}
    columns = rows.columns()
    with suppress(GoodfitError):
        source = Table(columns)
        found = variables.numeric(parse_expression(respelt(foreign.response)), source.find)
        if found.expression.columns and not found.statistics:
            chunk = next(source.chunks(Columns(found.expression.columns)))
            values = Quantity(found.name, found.expression)(chunk)
            if np.allclose(values, foreign.y, 1e-12, 0):
                return found, {name: columns[name] for name in found.expression.columns}
    return None, {}
