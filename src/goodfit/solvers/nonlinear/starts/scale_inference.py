"""Where an expression itself says how large each parameter should be.

The argument of exp is of order one; the two sides of a sum are comparable; the whole is like y.
From such an anchor the expression can be inverted down to a parameter, which gives it a value in
the data's own units without anything being known about the model.
"""

import itertools
import math
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Bools
from goodfit.models.curve import Curve
from goodfit.models.expression import Expression

_SATURATING = ("exp", "expm1", "tanh", "erf", "erfc", "arctan", "sinh", "cosh", "log1p")
_LOGARITHMS = ("log", "log2", "log10")
_PERIODIC = ("sin", "cos", "tan")
GUESSWORK = 10


class Link(NamedTuple):
    """One step up from an item: the parent's operation, the item's side, and the other side."""

    op: str
    side: int
    sibling: int | None
    sibling_varies: bool  # from row to row


class Route(NamedTuple):
    cost: float
    # "response", "balance", "crossing", "unit", "exponent", "base" or "angle"
    anchor: str
    links: tuple[Link, ...]  # from the anchor, whose link is first, down to the parameter

    @property
    def frequency_of(self) -> int | None:
        """If the parameter is a frequency, the item of the equation that it scales."""
        scaled = (link.sibling for link in self.links if link.sibling_varies and link.op in "*/")
        return next(scaled, None) if self.anchor == "angle" else None

    @property
    def is_phase(self) -> bool:
        return self.anchor == "angle" and all(
            link.sibling is None or link.op in "+-" for link in self.links
        )


@lru_cache(maxsize=256)
def _plan(
    expression: Expression, wanted: tuple[str, ...], known: tuple[str, ...]
) -> list[tuple[str, Route]]:
    """Return the wanted parameters, in an order in which they can be anchored, and their routes."""
    places = {item.leaf: place for place, item in enumerate(expression.items) if item.op == "param"}
    waiting, found = [name for name in wanted if name in places], []
    settled = set(known)
    while waiting:
        routes = _routes(expression, set(places) - settled)
        # With very many parameters, several are settled at a time to keep the planning short.
        ranked = sorted(waiting, key=lambda name: routes[places[name]].cost)
        for name in ranked[: 1 + len(wanted) // 16]:
            found.append((name, routes[places[name]]))
            settled.add(name)
            waiting.remove(name)
    return found


def _routes(expression: Expression, unknown: set[str]) -> list[Route]:
    items = expression.items
    undecided, varies = expression.depends_on("param", unknown), expression.depends_on("column")
    parents = defaultdict(list)
    for place, item in enumerate(items):
        for side, arg in enumerate(item.args):
            parents[arg].append((place, side))
    routes = [Route(math.inf, "", ())] * len(items)
    routes[-1] = Route(4, "response", (Link("", 0, None, False),))
    for place in range(len(items) - 2, -1, -1):
        for parent, side in parents[place] if undecided[place] else ():
            op, args = items[parent].op, items[parent].args
            at_zero = op in ("min", "max") and items[args[1 - side]].leaf == 0
            if op == "times" or at_zero:
                # A gate, such as np.where or a cut at zero, says nothing of the size behind it.
                op, args = "gate", (place,)
            sibling = args[1 - side] if len(args) == 2 else None
            if op == "*" and sibling == place:
                op, sibling = "square", None
            link = Link(op, side, sibling, sibling is not None and varies[sibling])
            open_sibling = sibling is not None and undecided[sibling]
            route = _extend(routes[parent], link, open_sibling, varies[place])
            routes[place] = min(routes[place], route, key=lambda candidate: candidate.cost)
    return routes


def _extend(above: Route, link: Link, open_sibling: bool, varies: bool) -> Route:
    def anchored(anchor: str, cost: float = 0) -> Route:
        return Route(cost, anchor, (link,))

    def through(cost: float = 0) -> Route:
        return Route(above.cost + cost, above.anchor, (*above.links, link))

    if link.op in ("+", "-"):
        if above.anchor == "angle" and len(above.links) == 1:
            return through()
        if not open_sibling:
            return anchored("balance")
        # With nothing above to go by, the terms of a sum are probably pure numbers.
        return anchored("unit", GUESSWORK - 1) if above.cost >= GUESSWORK else through(2 - varies)
    if link.op in ("min", "max", "<"):
        return (
            through(3)
            if open_sibling and link.op != "<"
            else anchored("crossing", open_sibling * 9)
        )
    if link.op in ("*", "/"):
        return through(GUESSWORK * open_sibling)
    if link.op == "^" and link.side == 1:
        return anchored("unit" if varies else "exponent")
    if link.op == "^":
        route = through(GUESSWORK * open_sibling)
        return anchored("base", 5) if link.sibling_varies and route.cost > 5 else route
    if link.op in _LOGARITHMS:
        return through() if above.cost <= 3 else anchored("unit", 3)
    if link.op in _PERIODIC:
        return anchored("angle")
    return anchored("unit") if link.op in _SATURATING else through()


def routes_of(curve: Curve) -> dict[int, Route]:
    """Return how each searched parameter gets a size, in an order in which that can be done."""
    if curve.form.is_opaque:
        return {}
    wanted = tuple(itertools.compress(curve.names, curve.searched))
    fixed = tuple(itertools.compress(curve.names, ~curve.free))
    return {
        curve.names.index(name): route
        for name, route in _plan(curve.form.expression, wanted, fixed)
    }


def phases_of(curve: Curve) -> Bools:
    found = np.zeros(len(curve.names), bool)
    if curve.periodic:
        found[[j for j, route in routes_of(curve).items() if route.is_phase]] = True
    return found
