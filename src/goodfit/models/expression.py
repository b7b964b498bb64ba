"""Arithmetic on columns and parameters, as a flat list in which equal parts appear once."""

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from goodfit.errors import listed, nearest
from goodfit.frozen import lazy
from goodfit.models.syntax import Node, parse_expression

UNARY = (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "abs"),
    *("sin", "cos", "tan", "arctan", "sinh", "cosh", "tanh", "erf", "erfc"),
)
_SYNONYMS = {"ln": "log", "atan": "arctan", "pmin": "min", "pmax": "max"}
FUNCTIONS = (*UNARY, "min", "max", *_SYNONYMS)
_OTHER_READINGS = "Write a product with '*', and a column name such as `c (mM)` in backticks."
_FOLDED = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Item(NamedTuple):
    """A leaf ("column", "param" or "number", with its name or value), or an operation on items."""

    op: str
    args: tuple[int, ...] = ()
    leaf: Any = None


@dataclass(frozen=True)
class Expression:
    items: tuple[Item, ...]  # each after its arguments; the last is the result

    def __hash__(self) -> int:
        return self._hash

    @lazy
    def _hash(self) -> int:
        return hash(self.items)

    def __reduce__(self) -> tuple[Any, ...]:
        # Hashes of text differ between processes, so the cached one must not travel.
        return Expression, (self.items,)

    @lazy
    def columns(self) -> tuple[str, ...]:
        return tuple(item.leaf for item in self.items if item.op == "column")

    @lazy
    def params(self) -> tuple[str, ...]:
        return tuple(item.leaf for item in self.items if item.op == "param")

    @lazy
    def bare_column(self) -> str | None:
        return self.columns[0] if len(self.items) == 1 and self.columns else None

    def part(self, root: int) -> "Expression":
        """Return the expression for one item, without the items that it does not use."""
        used = {root}
        for place in range(root, -1, -1):
            if place in used:
                used.update(self.items[place].args)
        places = {old: new for new, old in enumerate(sorted(used))}
        kept = (self.items[old] for old in places)
        return Expression(
            tuple(Item(op, tuple(map(places.__getitem__, a)), v) for op, a, v in kept)
        )

    def depends_on(self, op: str, names: Collection[str] | None = None) -> list[bool]:
        """Return for each item whether it involves a leaf of this kind (and of these names)."""
        found: list[bool] = []
        for item in self.items:
            own = item.op == op and (names is None or item.leaf in names)
            found.append(own or any(found[arg] for arg in item.args))
        return found

    def is_linear_in(self, params: Collection[str]) -> bool:
        degrees: list[int] = []
        for item in self.items:
            inner = [degrees[arg] for arg in item.args]
            if not inner:
                degrees.append(item.op == "param" and item.leaf in params)
            elif item.op in ("+", "-", "negate"):
                degrees.append(max(inner))
            elif item.op in ("*", "times") or (item.op == "/" and not inner[1]):
                degrees.append(min(sum(inner), 2))
            else:
                degrees.append(2 * any(inner))
        return degrees[-1] <= 1


class Builder:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self._places: dict[Item, int] = {}

    def add(self, op: str, *args: int, leaf: Any = None) -> int:
        values = [self.items[arg].leaf for arg in args if self.items[arg].op == "number"]
        # Constants are worked out, so that x^(-1/2) is known to have a fixed power.
        if op == "negate" and values:
            return self.number(-values[0])
        if op in _FOLDED and len(values) == 2 and (op != "/" or values[1]):
            return self.number(_FOLDED[op](*values))
        item = Item(op, args, leaf)
        if item not in self._places:
            self._places[item] = len(self.items)
            self.items.append(item)
        return self._places[item]

    def number(self, value: float) -> int:
        return self.add("number", leaf=float(value))

    def add_tree(
        self,
        root: Node,
        name: Callable[[Node], int],
        calls: Mapping[str, Callable[[Node], int]] | None = None,
    ) -> int:
        """Add parsed arithmetic. `name` adds a name, and `calls` add further functions."""
        calls = calls or {}

        def is_plain(node: Node) -> bool:
            return node.kind == "operator" or (
                node.kind == "call" and node.value in (*FUNCTIONS, "I")
            )

        def visit(node: Node, args: list[int]) -> int:
            if node.is_name:
                return name(node)
            if node.kind == "number":
                if math.isinf(float(node.value)):
                    raise node.error(f"{node.value} is too large for a float64 number.")
                return self.number(float(node.value))
            if node.kind == "operator":
                return self._operate(node, args)
            if node.kind != "call":
                raise node.error(
                    f"{node.text!r} has no meaning in arithmetic. Use names and numbers."
                )
            if node.value in calls:
                return calls[node.value](node)
            if not is_plain(node):
                raise _unknown_function(node, [*FUNCTIONS, *calls])
            return self._call(node, args)

        return root.reduce(visit, is_plain)

    def _operate(self, node: Node, args: list[int]) -> int:
        sign = node.value
        if len(args) == 1:
            return self.add("negate", *args) if sign == "-" else args[0]
        if sign in (":", "%in%"):
            raise node.error(f"{sign!r} belongs to formulas ('y ~ a:b'). To multiply, use '*'.")
        if sign[0] in "<>":
            less = self.add("<", *(args if sign in ("<", ">=") else args[::-1]))
            return self.add("-", self.number(1), less) if "=" in sign else less
        return self.add(sign, *args)

    def _call(self, node: Node, args: list[int]) -> int:
        function = _SYNONYMS.get(node.value, node.value)
        if function in ("min", "max") and len(args) >= 2:
            result = args[0]
            for arg in args[1:]:
                result = self.add(function, result, arg)
            return result
        if function == "log" and len(args) == 2:
            return self.add("/", self.add("log", args[0]), self.add("log", args[1]))
        if function in ("min", "max") or len(args) != 1:
            wanted = "two or more arguments, compared row by row"
            raise node.error(
                f"{node.value}() takes {wanted if function[0] == 'm' else 'one argument'}."
            )
        return args[0] if function == "I" else self.add(function, *args)

    def finish(self, root: int) -> Expression:
        return Expression(tuple(self.items)).part(root)


def _unknown_function(node: Node, known: list[str]) -> Exception:
    guess = nearest(node.value.rpartition(".")[2], known, 0.7)
    mend = f"Did you mean {guess}()?" if guess else _OTHER_READINGS
    return node.error(
        f"There is no function {node.value!r}. {mend} "
        f"The functions are {listed([*UNARY, 'min', 'max'], 20)}."
    )


def column_expression(column: str) -> Expression:
    return Expression((Item("column", (), column),))


def of_columns(
    root: Node,
    find: Callable[[str], str],
    calls: Mapping[str, Callable[[Builder, Node], int]] | None = None,
) -> Expression:
    """Return arithmetic in which every name is a column, or pi."""
    builder = Builder()

    def name(node: Node) -> int:
        if node.text == "pi" and not _is_column(node.value, find):
            return builder.number(math.pi)
        return builder.add("column", leaf=find(node.value))

    bound = {
        key: lambda node, call=call: call(builder, node) for key, call in (calls or {}).items()
    }
    return builder.finish(builder.add_tree(root, name, bound))


def _is_column(name: str, find: Callable[[str], str]) -> bool:
    try:
        return find(name) == name
    except ValueError:
        return False


def opaque_expression(columns: Sequence[str], params: Sequence[str]) -> Expression:
    """Return an expression that shows only what it depends on."""
    leaves = [Item("column", (), name) for name in columns]
    leaves += [Item("param", (), name) for name in params]
    return Expression((*leaves, Item("opaque", tuple(range(len(leaves))))))


@lru_cache(maxsize=256)
def of_definitions(
    definitions: tuple[tuple[str, str], ...], wanted: tuple[str, ...]
) -> tuple[Expression, tuple[int, ...]]:
    """Return formulas that may name each other as one expression, and the items that are `wanted`.

    A name that has no definition is a column. These are goodfit's own formulas, never a user's.
    """
    builder, texts = Builder(), dict(definitions)

    def add(text: str) -> int:
        return builder.add_tree(parse_expression(text), name)

    def name(node: Node) -> int:
        return (
            add(texts[node.value])
            if node.value in texts
            else builder.add("column", leaf=node.value)
        )

    items = tuple(map(add, wanted))
    return Expression(tuple(builder.items)), items
