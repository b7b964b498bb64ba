"""The grammar that formulas, equations and weights share. Text becomes a tree; nothing is run."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from goodfit.errors import GoodfitError

MOST_CHARACTERS, MOST_FORMULA_CHARACTERS, MOST_LEVELS = 10_000, 100_000, 200

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<name>[^\W\d][\w.]*)
    | `(?P<quoted>[^`]+)`
    | (?P<string>"[^"]*"|'[^']*')
    | (?P<sign>\*\*|%in%|<=|>=|==|[-+*/^:~=(){}\[\],.<>−×·])
    | (?P<other>\S))""",
    re.VERBOSE,
)
_SPELLINGS = {"**": "^", "−": "-", "×": "*", "·": "*"}
_BINDING = {
    "<": 1,
    ">": 1,
    "<=": 1,
    ">=": 1,
    "+": 2,
    "-": 2,
    "*": 3,
    "/": 3,
    "%in%": 4,
    ":": 5,
    "^": 7,
}
_UNARY_BINDING = 6
_CLOSERS = {"(": ")", "{": "}", "[": "]"}

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Node:
    """`kind` is number, name, quoted, string, dot, operator, call, keyword or list."""

    kind: str
    value: str
    children: tuple["Node", ...]
    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def is_name(self) -> bool:
        return self.kind in ("name", "quoted")

    def error(self, message: str) -> GoodfitError:
        return _pointing(self.source, self.start, self.end, message)

    def walk(self, into: Callable[["Node"], bool] = lambda _: True) -> Iterator["Node"]:
        """Yield the nodes, children first. A loop, as a long sum is a very deep tree."""
        stack, order = [self], []
        while stack:
            order.append(stack.pop())
            if into(order[-1]):
                stack.extend(order[-1].children)
        return reversed(order)

    def reduce(
        self,
        visit: Callable[["Node", list[Value]], Value],
        into: Callable[["Node"], bool] = lambda _: True,
    ) -> Value:
        """Return visit(node, the children's values), from the leaves up."""
        values: dict[Node, Value] = {}
        for node in self.walk(into):
            children = [values.pop(child) for child in node.children] if into(node) else []
            values[node] = visit(node, children)
        return values[self]

    def names(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.is_name))


class ModelText(NamedTuple):
    response: Node
    sign: str  # "~" or "="
    body: Node


class _Token(NamedTuple):
    kind: str
    value: str
    start: int
    end: int


def _pointing(source: str, start: int, end: int, message: str) -> GoodfitError:
    first = max(0, start - 40)
    shown = "".join(c if c.isprintable() else " " for c in source[first : start + 36])
    marks = " " * (start - first) + "^" * max(1, min(end - start, 36))
    return GoodfitError(f"{message}\n    {shown}\n    {marks}")


class _Parser:
    def __init__(self, source: str, most: int) -> None:
        if len(source) > most:
            raise GoodfitError(
                f"The model has {len(source):,} characters; the limit is {most:,}. Shorten it, "
                "or compute parts of it as columns."
            )
        self.source, self.place = source, 0
        self.tokens = [_token(match) for match in _TOKEN.finditer(source.rstrip())]
        self.tokens.append(_Token("end", "", len(source), len(source)))

    @property
    def ahead(self) -> _Token:
        return self.tokens[self.place]

    def accept(self, *signs: str) -> bool:
        found = self.ahead.kind == "sign" and self.ahead.value in signs
        self.place += found
        return found

    def node(self, kind: str, value: str, start: int, *children: Node) -> Node:
        return Node(kind, value, children, self.source, start, self.tokens[self.place - 1].end)

    def unexpected(self, wanted: str) -> GoodfitError:
        token = self.ahead
        found = "the end" if token.kind == "end" else repr(token.value)
        message = f"Expected {wanted}, but found {found}."
        if token.kind == "other":
            message += " Put backticks around a column name that has spaces or signs in it."
        elif token.value == "==":
            message += " A model has one '='; a test for equality is not supported."
        elif (token.kind not in ("sign", "end") or token.value == "(") and self.place:
            message += " Write a product with '*', and a name with spaces inside backticks."
        return _pointing(self.source, token.start, token.end, message)

    def expression(self, binding: int = 0, depth: int = 0) -> Node:
        if depth > MOST_LEVELS:
            raise GoodfitError(
                f"The model is nested more than {MOST_LEVELS} levels deep. Flatten it."
            )
        start = self.ahead.start
        left = self.operand(depth)
        while self.ahead.kind == "sign" and _BINDING.get(sign := self.ahead.value, 0) > binding:
            self.place += 1
            # A power binds to the right, and takes a signed exponent.
            right = self.expression(_BINDING[sign] - (sign == "^"), depth + 1)
            left = self.node("operator", sign, start, left, right)
        return left

    def operand(self, depth: int) -> Node:
        token = self.ahead
        if self.accept("-", "+"):
            inside = self.expression(_UNARY_BINDING, depth + 1)
            return self.node("operator", token.value, token.start, inside)
        if self.accept("."):
            return self.node("dot", ".", token.start)
        if self.accept("(", "{"):
            inside = self.expression(0, depth + 1)
            if not self.accept(_CLOSERS[token.value]):
                raise self.unexpected(f"{_CLOSERS[token.value]!r}")
            return inside if token.value == "(" else self.node("call", "I", token.start, inside)
        if self.accept("["):
            return self.node("list", "", token.start, *self.arguments("]", depth))
        if token.kind not in ("number", "name", "quoted", "string"):
            raise self.unexpected("a name, a number or '('")
        self.place += 1
        if token.kind == "name" and self.accept("("):
            arguments = self.arguments(")", depth)
            return self.node(
                "list" if token.value == "c" else "call", token.value, token.start, *arguments
            )
        return self.node(token.kind, token.value, token.start)

    def arguments(self, closer: str, depth: int) -> list[Node]:
        found: list[Node] = []
        while not self.accept(closer):
            if found and not self.accept(","):
                raise self.unexpected(f"{closer!r} or ','")
            token = self.ahead
            if token.kind == "name" and self.tokens[self.place + 1][:2] == ("sign", "="):
                self.place += 2
                value = self.expression(0, depth + 1)
                found.append(self.node("keyword", token.value, token.start, value))
            else:
                found.append(self.expression(0, depth + 1))
        return found

    def finish(self, node: Node) -> Node:
        if self.ahead.kind != "end":
            raise self.unexpected("an operator or the end")
        return node


def _token(match: re.Match[str]) -> _Token:
    kind = str(match.lastgroup)
    value, (start, end) = match[kind], match.span(kind)
    if kind == "quoted":
        return _Token(kind, value, start - 1, end + 1)
    return _Token(
        kind, value[1:-1] if kind == "string" else _SPELLINGS.get(value, value), start, end
    )


def parse_expression(source: str) -> Node:
    parser = _Parser(source, MOST_CHARACTERS)
    return parser.finish(parser.expression())


def parse_model(source: str) -> ModelText:
    is_formula = "~" in source.partition("=")[0]
    parser = _Parser(source, MOST_FORMULA_CHARACTERS if is_formula else MOST_CHARACTERS)
    if "~" not in source and "=" not in source:
        raise GoodfitError(
            f"{source[:80]!r} is not a model. Write 'y ~ x' for a linear model, or "
            "'y = a*exp(b*x)' for a curve."
        )
    response = parser.expression()
    sign = parser.ahead.value
    if not parser.accept("~", "="):
        raise parser.unexpected("'~' or '='")
    return ModelText(response, sign, parser.finish(parser.expression()))
