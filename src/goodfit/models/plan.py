"""From a model string or function and a table's columns to something that can be solved."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from goodfit.data.chunk import Columns
from goodfit.data.rows import Observations
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, nearest
from goodfit.io.columns import ColumnKind, find_column
from goodfit.models import formula, functions, variables
from goodfit.models.curve import Curve, Form
from goodfit.models.design import FormulaDesign, columns_of
from goodfit.models.encodings import learn_quantity
from goodfit.models.equation import read_equation
from goodfit.models.library import LIBRARY
from goodfit.models.syntax import ModelText, Node, parse_model
from goodfit.models.tracing import tried
from goodfit.models.variables import Numeric, Variable
from goodfit.solvers.linear.solve import solve_linear
from goodfit.solvers.nonlinear.solve import solve_curve
from goodfit.solvers.solution import Solution

_parsed = lru_cache(maxsize=256)(parse_model)


@dataclass(frozen=True)
class CurveOptions:
    start: Mapping[str, Any] = field(default_factory=dict)
    bounds: Mapping[str, Any] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    shared: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.start, *self.bounds, *self.fixed, *self.shared]))

    def only(self, names: Collection[str]) -> "CurveOptions":
        """Return the options for these parameters alone."""
        parts = self.start, self.bounds, self.fixed
        start, bounds, fixed = ({k: v for k, v in part.items() if k in names} for part in parts)
        return CurveOptions(start, bounds, fixed)

    def curve(self, form: Form) -> Curve:
        return Curve.of(form, self.start, self.bounds, self.fixed, self.shared)


@dataclass(frozen=True)
class LinearModel:
    text: str
    response: Numeric
    terms: formula.Terms[Variable]

    @property
    def columns(self) -> Columns:
        return Columns(self.response.expression.columns) | columns_of(self.terms)

    def solve(self, rows: Observations) -> Solution:
        design = FormulaDesign.learn(self.terms, rows)
        return solve_linear(self.text, learn_quantity(self.response, rows), design, rows)


@dataclass(frozen=True)
class CurveModel:
    text: str
    response: Numeric
    curve: Curve
    function: Callable[..., Any] | None = None

    @property
    def columns(self) -> Columns:
        return Columns(self.response.expression.columns + self.curve.form.columns)

    def solve(self, rows: Observations) -> Solution:
        curve = self.curve
        if self.function:
            curve, rows = tried(self.function, curve, rows)
        return solve_curve(self.text, learn_quantity(self.response, rows), curve, rows)


Model = LinearModel | CurveModel


def mentioned_in(model: Any) -> list[str]:
    """Return the names in a model string, some of which are columns."""
    if not isinstance(model, str):
        raise GoodfitError(
            f"The model is a {type(model).__name__}. Give a string such as 'y ~ x' or "
            "'y = a*exp(b*x)', or a function f(x, a, b), and then the data."
        )
    return _names_in(_parsed(model))


@lru_cache(maxsize=256)
def _names_in(parsed: ModelText) -> list[str]:
    return parsed.response.names() + parsed.body.names()


def parameters_in(text: str) -> set[str]:
    """Return the names that may be parameters of the model."""
    parsed = _parsed(text)
    if parsed.sign == "~":
        return set()
    calls = [
        node.value for node in parsed.body.walk() if node.kind == "call" and node.value in LIBRARY
    ]
    suffixes = ["", *(f"_{place + 1}" for place in range(len(calls)))]
    return {
        *parsed.body.names(),
        *(p + s for call in calls for p in LIBRARY[call].params for s in suffixes),
    }


def read_model(
    text: str, source: Source, options: CurveOptions, reserved: Collection[str]
) -> Model:
    """`reserved` columns serve as weights or groups, so '.' leaves them out."""
    parsed = _parsed(text)
    response = _response(parsed.response, source.names)
    if parsed.sign == "=":
        equation = _equation(parsed.body, source.names, response.expression.columns, options.names)
        return CurveModel(text, response, options.curve(equation))
    terms = _terms(parsed, source, response, reserved)
    if options.names:
        raise GoodfitError(
            f"{text!r} is a linear model, which has no start values, bounds or shared parameters. "
            "Leave them out, or write it as an equation, such as 'y = a + b*x'."
        )
    return LinearModel(text, response, terms)


_equation = lru_cache(maxsize=256)(read_equation)


@lru_cache(maxsize=256)
def _response(node: Node, columns: tuple[str, ...]) -> Numeric:
    response = variables.numeric(node, lambda name: find_column(name, columns))
    if not response.expression.columns:
        raise node.error("The left side must be a column, or a transform of one.")
    return response


def column_term(source: Source, column: str, truths: bool = True) -> Variable:
    if (kind := source.kind(column)) is ColumnKind.LABEL:
        return variables.Factor(column, column)
    return replace(variables.column_variable(column), truth=truths and kind is ColumnKind.TRUTH)


def _terms(
    parsed: ModelText, source: Source, response: Numeric, reserved: Collection[str]
) -> formula.Terms[Variable]:
    def variable(node: Node) -> Variable:
        found = variables.variable(node, source.find, partial(column_term, source))
        if found == response:
            raise node.error(f"{found.name} is the response. Remove it from the right side.")
        return found

    def others() -> list[Variable]:
        taken = {*response.expression.columns, *reserved}
        # A first column without a name holds the row names that R and pandas write.
        names = source.names[source.names[0] in ("(column 1)", "Unnamed: 0", "") :]
        return [column_term(source, name) for name in names if name not in taken]

    try:
        terms = formula.expand(parsed.body, variable, others)
    except GoodfitError:
        if _is_curve(parsed.body, source.names):
            raise GoodfitError(
                "This looks like a curve with parameters to fit, but '~' starts a linear model. "
                f"Write it with '=': {f'{parsed.response.text} = {parsed.body.text}'[:200]!r}."
            ) from None
        raise
    if not terms.terms and not terms.intercept:
        raise parsed.body.error("The model has no terms and no intercept. Add at least one.")
    return terms


def _is_curve(body: Node, columns: tuple[str, ...]) -> bool:
    nodes = list(body.walk(lambda node: node.kind != "keyword"))
    if any(node.kind == "call" and node.value in LIBRARY for node in nodes):
        return True
    names = {node.value for node in nodes if node.kind == "name"} - {"pi", "Sum", "Treatment"}
    strangers = [name for name in names if not nearest(name, columns, 0.75)]
    multiplies = any(node.kind == "operator" and node.value in "*/^" for node in nodes)
    has_structure = any(node.kind == "call" for node in nodes) or len(strangers) > 1
    return (
        multiplies
        and len(strangers) < len(names)
        and any(has_structure or len(s) < 3 for s in strangers)
    )


def read_function(
    function: Callable[..., Any],
    source: Source,
    x: tuple[str, ...],
    y: str | None,
    options: CurveOptions,
) -> CurveModel:
    """Columns that are not named are the function's first argument and 'y', or the only two."""
    predictor, params = functions.signature_of(function, options.names)
    if not x:
        x = (predictor if predictor.casefold() in map(str.casefold, source.names) else "x",)
    try:
        columns = tuple(map(source.find, x))
        others = [name for name in source.names if name not in columns and not name.startswith("(")]
        response = source.find(y or (others[0] if len(others) == 1 else "y"))
    except GoodfitError as error:
        raise GoodfitError(f"{error} With a function, name the columns in x= and y=.") from None
    text = f"{response} = {getattr(function, '__name__', 'f')}({', '.join((*columns, *params))})"
    curve = options.curve(functions.read_function(function, columns, params))
    return CurveModel(text, variables.column_variable(response), curve, function)
