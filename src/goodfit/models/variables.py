"""What a formula's variables are, before anything has been learnt from the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from goodfit.models.expression import Builder, Expression, column_expression, of_columns
from goodfit.models.formula import MOST_COLUMNS
from goodfit.models.syntax import Node

Find = Callable[[str], str]
_CODINGS = {
    "Treatment": "treatment",
    "contr.treatment": "treatment",
    "Sum": "sum",
    "contr.sum": "sum",
}


@dataclass(frozen=True)
class Numeric:
    name: str = field(compare=False)
    # Its parameters are the means and standard deviations that scale() and its kin stand for.
    expression: Expression
    statistics: tuple[tuple[str, Expression], ...] = ()
    truth: bool = field(default=False, compare=False)  # true or false, so a factor as in R


@dataclass(frozen=True)
class Factor:
    name: str = field(compare=False)
    column: str
    reference: str | None = None
    coding: str = "treatment"


@dataclass(frozen=True)
class Polynomial:
    name: str = field(compare=False)
    of: Numeric
    degree: int
    raw: bool


@dataclass(frozen=True)
class Spline:
    name: str = field(compare=False)
    of: Numeric
    natural: bool
    degree: int
    knots: tuple[float, ...] | int  # the inner knots, or how many to put at quantiles


@dataclass(frozen=True)
class Offset:
    """A term whose coefficient is 1."""

    name: str = field(compare=False)
    of: Numeric


Variable = Numeric | Factor | Polynomial | Spline | Offset


def column_variable(column: str) -> Numeric:
    return Numeric(column, column_expression(column))


def numeric(node: Node, find: Find) -> Numeric:
    statistics: dict[str, Expression] = {}

    def standardise(builder: Builder, call: Node) -> int:
        if len(call.children) != 1:
            raise call.error(f"{call.value}() takes one argument.")
        inside = builder.add_tree(
            call.children[0], lambda n: builder.add("column", leaf=find(n.value))
        )
        key = call.children[0].text
        statistics[key] = builder.finish(inside)
        if call.value in ("mean", "sd"):
            return builder.add("param", leaf=f"{call.value} {key}")
        centred = builder.add("-", inside, builder.add("param", leaf=f"mean {key}"))
        if call.value == "center":
            return centred
        return builder.add("/", centred, builder.add("param", leaf=f"sd {key}"))

    expression = of_columns(
        node, find, dict.fromkeys(("center", "scale", "mean", "sd"), standardise)
    )
    name = find(node.value) if node.is_name and expression.columns else node.text
    return Numeric(name, expression, tuple(statistics.items()))


def variable(node: Node, find: Find, of_column: Callable[[str], Variable]) -> Variable:
    if node.is_name:
        return of_column(find(node.value))
    if node.kind == "call" and node.value in _CALLS:
        if _CALLS[node.value] is _factor and _is_comparison(node):
            return replace(numeric(node.children[0], find), name=node.text, truth=True)
        return _CALLS[node.value](node, find)
    return replace(numeric(node, find), truth=node.value == "I" and _is_comparison(node))


def _is_comparison(call: Node) -> bool:
    return [(n.kind, n.value[:1] in "<>") for n in call.children] == [("operator", True)]


def is_factor(variable: Variable) -> bool:
    return isinstance(variable, Factor) or (isinstance(variable, Numeric) and variable.truth)


def _arguments(call: Node, *names: str) -> dict[str, Node]:
    """Match a call's arguments to `names`, by position or keyword. The first is required."""
    found: dict[str, Node] = {}
    for place, child in enumerate(call.children):
        is_keyword = child.kind == "keyword"
        name = child.value if is_keyword else (*names, "")[min(place, len(names))]
        if name not in names or name in found:
            raise child.error(f"{call.value}() takes the arguments {', '.join(names)}.")
        found[name] = child.children[0] if is_keyword else child
    if names[0] not in found:
        raise call.error(f"{call.value}() needs its first argument, {names[0]}.")
    return found


def constant(node: Node) -> float:
    builder = Builder()

    def refuse(name: Node) -> int:
        raise name.error("A plain number is needed here.")

    item = builder.items[builder.add_tree(node, refuse)]
    if item.op != "number":
        raise node.error("A plain number is needed here.")
    return float(item.leaf)


def _whole(node: Node, least: int, most: int = MOST_COLUMNS) -> int:
    value = constant(node)
    if not (least <= value <= most and value.is_integer()):
        raise node.error(f"A whole number from {least} to {most:,} is needed here.")
    return int(value)


def _factor(call: Node, find: Find) -> Factor:
    given = _arguments(call, "column", "ref", "contr")
    column = given.pop("column")
    if column.kind == "call" and _CALLS.get(column.value) is _factor:
        factor = replace(_factor(column, find), name=call.text)
    elif column.is_name:
        factor = Factor(call.text, find(column.value))
    else:
        raise column.error(f"{call.value}() takes the name of a column.")
    for option in given.values():
        if option.kind in ("name", "call") and option.value in _CODINGS:
            factor = replace(factor, coding=_CODINGS[option.value])
            if not option.children:
                continue
            option = next(iter(_arguments(option, "reference").values()))
        if option.kind not in ("string", "number"):
            raise option.error("Give the reference level in quotes, as in C(g, ref='b'), or Sum.")
        factor = replace(factor, reference=option.value)
    return factor


def _polynomial(call: Node, find: Find) -> Polynomial:
    given = _arguments(call, "x", "degree", "raw")
    raw = given["raw"].text if "raw" in given else "F"
    if raw not in ("TRUE", "True", "T", "FALSE", "False", "F"):
        raise given["raw"].error("raw is TRUE or FALSE.")
    degree = _whole(given["degree"], 1, 50) if "degree" in given else 1
    return Polynomial(call.text, numeric(given["x"], find), degree, raw[0] == "T")


def _spline(call: Node, find: Find) -> Spline:
    natural = call.value == "ns"
    given = _arguments(call, "x", "df", "knots", *["degree"] * (not natural))
    degree = _whole(given["degree"], 1, 9) if "degree" in given else 3
    fixed = 1 if natural else degree
    knots: tuple[float, ...] | int = _whole(given["df"], fixed) - fixed if "df" in given else 0
    if "knots" in given:
        listed = given["knots"].children if given["knots"].kind == "list" else [given["knots"]]
        knots = tuple(sorted(map(constant, listed)))
    return Spline(call.text, numeric(given["x"], find), natural, degree, knots)


def _offset(call: Node, find: Find) -> Offset:
    return Offset(call.text, numeric(_arguments(call, "x")["x"], find))


_CALLS: dict[str, Callable[[Node, Find], Variable]] = {
    **dict.fromkeys(("C", "factor", "as.factor", "relevel"), _factor),
    **dict.fromkeys(("bs", "ns"), _spline),
    "poly": _polynomial,
    "offset": _offset,
}
