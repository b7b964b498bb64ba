"""Wilkinson notation: from the right-hand side of `y ~ ...` to a list of terms."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from goodfit.errors import GoodfitError
from goodfit.models.syntax import Node

MOST_COLUMNS = 5_000

Variable = TypeVar("Variable", bound=Hashable)


class Terms(NamedTuple, Generic[Variable]):
    terms: list[tuple[Variable, ...]]
    intercept: bool


class _Sum(NamedTuple):
    terms: dict[frozenset[int], None]  # an ordered set, of sets of variables
    intercept: bool | None = None  # None: not mentioned


def expand(
    body: Node, variable: Callable[[Node], Variable], others: Callable[[], Sequence[Variable]]
) -> Terms[Variable]:
    """Return the terms in R's order: main effects, then pairs, and so on."""
    places: dict[Variable, int] = {}

    def main_effects(variables: Sequence[Variable]) -> _Sum:
        return _Sum({frozenset([places.setdefault(v, len(places))]): None for v in variables})

    def visit(node: Node, parts: list[_Sum]) -> _Sum:
        if node.kind == "number":
            return _Sum({}, {"0": False, "1": True}.get(node.value))
        if node.kind != "operator":
            return main_effects(others() if node.kind == "dot" else [variable(node)])
        _check(node, parts)
        if len(parts) == 1:
            parts = [_Sum({}), *parts]
        return _OPERATORS[node.value](node, *parts)

    if body.kind == "number" and body.value not in ("0", "1"):
        raise body.error("A formula takes no numbers but 0 and 1, for the intercept.")
    found = body.reduce(visit, lambda node: node.kind == "operator")
    variables = list(places)
    terms = [tuple(variables[v] for v in sorted(term)) for term in sorted(found.terms, key=len)]
    return Terms(terms, found.intercept is not False)


def _check(node: Node, parts: list[_Sum]) -> None:
    """Refuse what is meant as arithmetic, and would silently be read as something else."""
    sign, numbers = node.value, [child for child in node.children if child.kind == "number"]
    mend = f"In a formula {sign!r} combines terms. For arithmetic, write I({node.text[:60]})."
    if sign == "^":
        power = node.children[1]
        if len(parts[0].terms) < 2 or not (power.kind == "number" and power.value.isdecimal()):
            raise node.error(mend)
    elif sign in "+-":
        for number in numbers:
            if number.value not in ("0", "1"):
                raise number.error(f"A formula takes no numbers but 0 and 1. {mend}")
    elif (
        sign not in _OPERATORS
        or not all(part.terms for part in parts)
        or numbers
        or (len(parts[0].terms) == 1 and parts[0].terms == parts[1].terms)
    ):
        raise node.error(mend)


def _plus(_: Node, left: _Sum, right: _Sum) -> _Sum:
    left.terms.update(right.terms)
    return _Sum(left.terms, left.intercept if right.intercept is None else right.intercept)


def _minus(node: Node, left: _Sum, right: _Sum) -> _Sum:
    if right.terms and not any(term in left.terms for term in right.terms):
        raise node.children[-1].error(
            "In a formula '-' removes a term, and this one is not in the model. Write '+' to "
            "include it (the fit finds its sign), or use I(a - b) for a difference."
        )
    terms = {term: None for term in left.terms if term not in right.terms}
    return _Sum(terms, left.intercept if right.intercept is None else not right.intercept)


def _interaction(node: Node, left: _Sum, right: _Sum) -> _Sum:
    terms: dict[frozenset[int], None] = {}
    for a, b in itertools.product(left.terms, right.terms):
        terms[a | b] = None
        if len(terms) > MOST_COLUMNS:
            raise too_wide(node.text, "more than 5,000")
    return _Sum(terms)


def _cross(node: Node, left: _Sum, right: _Sum) -> _Sum:
    return _Sum({**left.terms, **right.terms, **_interaction(node, left, right).terms})


def _whole(part: _Sum) -> _Sum:
    return _Sum({frozenset().union(*part.terms): None})


def _nest(node: Node, left: _Sum, right: _Sum) -> _Sum:
    return _Sum({**left.terms, **_interaction(node, _whole(left), right).terms})


def _power(node: Node, base: _Sum, _: _Sum) -> _Sum:
    result = base
    for _count in range(1, min(int(node.children[1].value[:9]), len(base.terms))):
        result = _cross(node, result, base)
    return result


_OPERATORS: dict[str, Callable[[Node, _Sum, _Sum], _Sum]] = {
    "+": _plus,
    "-": _minus,
    ":": _interaction,
    "*": _cross,
    "/": _nest,
    "%in%": lambda node, left, right: _interaction(node, left, _whole(right)),
    "^": _power,
}


def too_wide(term: str, columns: str) -> GoodfitError:
    return GoodfitError(
        f"The term {term[:80]!r} brings the design to {columns} columns; the limit is "
        f"{MOST_COLUMNS:,}. If it is an ID column, leave it out or pass it as by= or cluster=."
    )
