"""Parts of a sum that have the same shape, so that exchanging their parameters changes nothing."""

from collections import Counter, defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

from goodfit.models.expression import Expression, Item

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


@lru_cache(maxsize=256)
def alike_params(expression: Expression) -> frozenset[str]:
    """Return the parameters that change places with others when alike terms of any sum do."""
    found: set[str] = set()
    for place, item in enumerate(expression.items):
        if item.op in ("+", "-", "*", "min", "max"):
            # The two sides of these can change places as the terms of a sum can.
            *inner, last = expression.part(place).items
            as_sum = last if last.op == "-" else last._replace(op="+")
            terms = separate_terms(Expression((*inner, as_sum)))
            counts = Counter(term.shape for term in terms)
            alike = {name for term in terms if counts[term.shape] > 1 for name in term.own}
            found.update(alike and alike.difference(_without(expression, place).params))
    return frozenset(
        found.union(*(block for family in exchangeable(expression) for block in family))
    )


def _without(expression: Expression, place: int) -> Expression:
    items = list(expression.items)
    items[place] = Item("number", (), 0.0)
    return Expression(tuple(items)).part(len(items) - 1)


class SeparateTerm(NamedTuple):
    expression: Expression  # with its sign
    shape: Any
    own: Block  # the parameters that no other term has


def separate_terms(expression: Expression) -> list[SeparateTerm]:
    terms = _terms(expression)
    spelt = [_spell(expression, [term]) for term in terms]
    uses = Counter(name for _, names in spelt for name in names)
    found = []
    for (minus, place), (shape, names) in zip(terms, spelt, strict=True):
        items = expression.part(place).items
        signed = Expression((*items, Item("negate", (len(items) - 1,))) if minus else items)
        found.append(SeparateTerm(signed, shape, tuple(name for name in names if uses[name] == 1)))
    return found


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
