"""The right-hand side of `y = ...`: which names are columns, which are parameters."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

from goodfit.arrays import Floats
from goodfit.errors import GoodfitError, nearest, quoted
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.models.derivatives import Evaluator, Leaf, evaluator
from goodfit.models.expression import Builder, Expression
from goodfit.models.library import LIBRARY, Entry
from goodfit.models.misreadings import check_euler, doubtful_names, is_word_of_its_own, spelt_out
from goodfit.models.quantity import Quantity
from goodfit.models.syntax import MOST_CHARACTERS, Node, parse_expression
from goodfit.models.variables import constant

MOST_PARAMS = 200


@dataclass(frozen=True)
class Component:
    """One use of a library entry."""

    entry: Entry
    x: Expression
    names: Mapping[str, str]  # of the entry's parameters and derived quantities in this curve
    is_whole: bool = False  # the equation is nothing else

    @lazy
    def predictor(self) -> Quantity | None:
        """The entry's x, unless it involves parameters."""
        if self.x.params or not self.x.columns:
            return None
        return Quantity(f"The predictor of {self.entry.name}", self.x)


@dataclass(frozen=True)
class Equation:
    expression: Expression
    params: tuple[str, ...]
    components: tuple[Component, ...] = ()
    derived: Mapping[str, Expression] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    doubts: tuple[Finding, ...] = field(default=(), compare=False)  # about how names were read

    is_opaque: ClassVar[bool] = False
    context: ClassVar[None] = None

    def __hash__(self) -> int:
        return hash(self.expression)

    @lazy
    def columns(self) -> tuple[str, ...]:
        return self.expression.columns

    def evaluate(
        self, columns: Mapping[str, Any], params: Any, rows: int, slopes: bool = False
    ) -> Floats:
        """Return a row of values, then if `slopes` a row of derivatives for each parameter."""
        return (self._slopes if slopes else self._values).of(
            [*map(columns.__getitem__, self.columns), *params], rows
        )

    @lazy
    def _values(self) -> Evaluator:
        return evaluator(self.expression, (), (-1,), self._inputs)

    @lazy
    def _slopes(self) -> Evaluator:
        return evaluator(self.expression, self._inputs[len(self.columns) :], (-1,), self._inputs)

    @property
    def _inputs(self) -> tuple[Leaf, ...]:
        return (
            *(("column", name) for name in self.columns),
            *(("param", name) for name in self.params),
        )


def read_equation(
    body: Node, columns: Sequence[str], response: Collection[str], declared: Collection[str]
) -> Equation:
    """Build the curve. `declared` names were given a start or bounds, so they are parameters."""
    taken = _find_columns(body, columns, response, declared)
    check_euler(body, taken, declared)
    builder = Builder()
    calls = [node for node in body.walk() if node.kind == "call" and node.value in LIBRARY]
    own = [name for name in body.names() if name not in taken and name != "pi"]
    uses = Counter([*own, *(name for call in calls for name in _names_of(LIBRARY[call.value]))])
    params: dict[str, None] = {}
    components: list[Component] = []
    derived: dict[str, Expression] = {}
    fixed: dict[str, float] = {}

    def add_name(node: Node) -> int:
        if node.value in taken:
            return builder.add("column", leaf=taken[node.value])
        if node.value == "pi":
            return builder.number(math.pi)
        params[node.value] = None
        return builder.add("param", leaf=node.value)

    def add_entry(call: Node) -> int:
        entry, suffix = LIBRARY[call.value], f"_{calls.index(call) + 1}"
        repeated = any(uses[name] > 1 for name in _names_of(entry))
        names = {name: name + suffix * repeated for name in _names_of(entry)}
        if not call.children or any(node.kind != "keyword" for node in call.children[1:]):
            example = f"{entry.name}(x, {entry.params[0]}=0)"
            raise call.error(
                f"{entry.name}() takes one predictor, then any fixed values: {example}."
            )
        x = builder.add_tree(call.children[0], add_name, dict.fromkeys(LIBRARY, add_entry))
        for keyword in call.children[1:]:
            if keyword.value not in entry.params:
                raise keyword.error(f"{entry.name} has the parameters {quoted(entry.params)}.")
            fixed[names[keyword.value]] = constant(keyword.children[0])
        params.update(dict.fromkeys(names[name] for name in entry.params))

        def add_own(node: Node) -> int:
            if node.value in names:
                return builder.add("param", leaf=names[node.value])
            return x if node.value == "x" else builder.number(math.pi)

        components.append(Component(entry, builder.finish(x), names, call is body))
        for name, text in entry.derived.items():
            derived[names[name]] = builder.finish(builder.add_tree(_parsed(text), add_own))
        return builder.add_tree(_parsed(entry.stable or entry.expression), add_own)

    if len(own) + sum(len(LIBRARY[call.value].params) for call in calls) > MOST_PARAMS:
        raise GoodfitError(
            f"The equation has more than {MOST_PARAMS} parameters, which is the limit. "
            "For many coefficients, use a linear model ('y ~ ...') or by=."
        )
    root = builder.add_tree(body, add_name, dict.fromkeys(LIBRARY, add_entry))
    if not params:
        raise GoodfitError(
            f"Every name in {body.text[:80]!r} is a column, so there is nothing to fit. For a "
            "linear model write '~' in place of '='; to judge given predictions, use score."
        )
    predictors = [column for column in columns if column not in response]
    doubts = tuple(doubtful_names(body, taken, predictors, declared))
    return Equation(builder.finish(root), tuple(params), tuple(components), derived, fixed, doubts)


_parsed = lru_cache(maxsize=None)(parse_expression)


def _names_of(entry: Entry) -> tuple[str, ...]:
    return (*entry.params, *entry.derived)


def _find_columns(
    body: Node, columns: Sequence[str], response: Collection[str], declared: Collection[str]
) -> dict[str, str]:
    """Return the column that each name stands for, leaving the parameters out."""
    nodes = {node.value: node for node in body.walk() if node.is_name}
    taken = {name: name for name in nodes if name in columns}
    for name in taken:
        if name in response:
            raise nodes[name].error(
                f"{name!r} is the response, so it cannot also be on the right. If it is meant as "
                "a parameter, give it another name."
            )
    predictors = [column for column in columns if column not in response]
    # A name that is the whole argument of a library curve can only be a column.
    arguments = {
        node.children[0].value
        for node in body.walk()
        if node.kind == "call" and node.value in LIBRARY and node.children
    }
    undecided = [name for name in nodes if name not in (*taken, *declared, "pi")]
    alike = {
        name: matches
        for name in undecided
        if (matches := [c for c in predictors if c.strip().casefold() == name.strip().casefold()])
    }
    only_candidate = not taken and len(alike) == 1
    for name, matches in alike.items():
        must_be_column = only_candidate or name in arguments or nodes[name].kind == "quoted"
        if len(matches) > 1 or not must_be_column:
            raise nodes[name].error(
                f"{name!r} could be a parameter, or the column {quoted(matches, last='or')}. "
                f"Spell the column exactly, or give {name!r} a start value to make it a parameter."
            )
        taken[name] = matches[0]
    for name in undecided:
        if name not in taken:
            _check_parameter(nodes[name], predictors, bool(taken), name in arguments)
    if not taken and len(undecided) > 1:
        raise GoodfitError(
            f"None of {quoted(undecided)} is a column, so the curve has no predictor. "
            f"The columns are {quoted(columns, 20)}."
        )
    return taken


def _check_parameter(node: Node, predictors: list[str], has_predictor: bool, is_x: bool) -> None:
    name = node.value
    guess = next((column for column in predictors if _is_slip(name, column, predictors)), None)
    must_be_column = is_x or node.kind == "quoted" or not name.replace(".", "_").isidentifier()
    if must_be_column or (not has_predictor and len(name) > 2):
        guess = guess or nearest(name, predictors, 0.7) or spelt_out(name, predictors)
    elif guess and is_word_of_its_own(name, guess):
        return
    if must_be_column:
        hint = f"Did you mean {guess!r}?" if guess else f"The columns are {quoted(predictors, 20)}."
        raise node.error(f"There is no column {name!r}. {hint}")
    if guess:
        raise node.error(
            f"{name!r} is not a column, so it would become a parameter. Did you mean {guess!r}? "
            "If it is a parameter, give it a start value."
        )


def _is_slip(name: str, column: str, columns: list[str]) -> bool:
    """Return whether the name is one keystroke from the column, and not a name like x0 or t50."""
    stem = name.rstrip("0123456789")
    if stem != name:
        series = [c for c in columns if re.fullmatch(re.escape(stem) + r"\d+", c)]
        return len(series) > 1 and column == series[-1] and name[len(stem) :] not in ("0", "50")
    a, b = name.casefold(), column.strip().casefold()
    if max(len(a), len(b)) < 4 or abs(len(a) - len(b)) > 1 or len(b) > MOST_CHARACTERS:
        return False
    same = next((i for i, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), None)
    if same is None:
        return True
    a, b = a[same:], b[same:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
