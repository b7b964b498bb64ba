"""Parts of a sum that have the same shape, so that exchanging their parameters changes nothing."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from goodfit.models.expression import Expression

Block = tuple[str, ...]


@lru_cache(maxsize=256)
def exchangeable(expression: Expression) -> list[list[Block]]:
    """Return families of blocks; the parameters of a family's blocks correspond by position."""
    blocks: list[tuple[set[str], list[tuple[bool, int]]]] = []
    for term in _terms(expression):
        names, terms = set(_spell(expression, [term])[1]), [term]
        for linked in [block for block in blocks if block[0] & names]:
            blocks.remove(linked)
            names, terms = names | linked[0], linked[1] + terms
        blocks.append((names, terms))
    families = defaultdict(list)
    for _, terms in blocks:
        shape, params = _spell(expression, terms)
        families[shape].append(params)
    return [family for family in families.values() if len(family) > 1 and family[0]]


def _terms(expression: Expression) -> list[tuple[bool, int]]:
    """Return whether each term of the outermost sum is subtracted, and its item."""
    terms, stack = [], [(False, len(expression.items) - 1)]
    while stack:
        minus, place = stack.pop()
        op, args, _ = expression.items[place]
        if op in ("+", "-"):
            stack += [(minus != (op == "-"), args[1]), (minus, args[0])]
        else:
            terms.append((minus, place))
    return terms


def _spell(expression: Expression, terms: list[tuple[bool, int]]) -> tuple[Any, Block]:
    """Return the terms' shape, with parameters numbered as they appear, and their names."""
    shape: list[Any] = [minus for minus, _ in terms]
    seen: dict[int, int] = {}
    stack = [place for _, place in reversed(terms)]
    while stack:
        place = stack.pop()
        op, args, leaf = expression.items[place]
        shape.append(seen.get(place, (op, None if op == "param" else leaf)))
        if place not in seen:
            seen[place] = len(seen)
            stack.extend(reversed(args))
    items = [expression.items[place] for place in seen]
    return tuple(shape), tuple(item.leaf for item in items if item.op == "param")
