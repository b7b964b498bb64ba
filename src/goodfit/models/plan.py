"""A request bound to a table's columns: all that is known before any row has been read."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Selection
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, nearest
from goodfit.io.columns import ColumnKind, find_column
from goodfit.models import formula, functions, variables
from goodfit.models.curve import Curve, Form
from goodfit.models.design import Formula, GivenMatrix
from goodfit.models.equation import read_equation
from goodfit.models.formula import Terms
from goodfit.models.library import LIBRARY
from goodfit.models.roles import select
from goodfit.models.spec import Constraints, Passed, Roles, Spec
from goodfit.models.syntax import ModelText, Node, parse_model
from goodfit.models.tracing import trace
from goodfit.models.variables import Numeric, Variable

_parsed = lru_cache(maxsize=256)(parse_model)


class Plan(NamedTuple):
    text: str
    response: Numeric
    mean: Formula | GivenMatrix | Curve
    selection: Selection
    function: Callable[..., Any] | None = None  # that the curve was recorded from

    @classmethod
    def of(
        cls, text: str, response: Numeric, mean: Formula | GivenMatrix | Curve, roles: Selection
    ) -> "Plan":
        required = Columns(response.expression.columns) | mean.predictors
        return cls(text, response, mean, replace(roles, required=required))


class Schema:
    """A table's columns. It notes which kinds were asked for, as a plan depends on no others."""

    def __init__(self, source: Source) -> None:
        self._source, self.names, self.find = source, source.names, source.find
        self.kinds: dict[str, ColumnKind] = {}

    def kind(self, name: str) -> ColumnKind:
        self.kinds[name] = self._source.kind(name)
        return self.kinds[name]


@lru_cache(maxsize=256)
def _latest(*key: Hashable) -> list[tuple[dict[str, ColumnKind], Plan]]:
    """Return the place of the latest plan for a request and a table's names."""
    return []


def plan_model(spec: Spec, source: Source) -> Plan:
    """Return the plan of a model string."""
    declared = spec.declared
    place = _latest(spec.model, spec.roles, spec.constraints, declared, source.names)
    for kinds, plan in place:
        if not kinds or list(map(source.kind, kinds)) == list(kinds.values()):
            return _started(plan, spec)
    schema = Schema(source)
    plan = _bind(spec, schema, declared)
    place[:] = [(schema.kinds, plan)]
    return _started(plan, spec)


def _started(plan: Plan, spec: Spec, function: Callable[..., Any] | None = None) -> Plan:
    if not ((spec.start or function) and isinstance(plan.mean, Curve)):
        return plan
    curve = plan.mean.starting_at(spec.start, dict(spec.constraints.bounds))
    return Plan(plan.text, plan.response, curve, plan.selection, function)


def _bind(spec: Spec, schema: Schema, declared: tuple[str, ...]) -> Plan:
    roles, parsed = select(spec.roles, schema.names), _parsed(spec.model)
    response = _response(parsed.response, schema.names)
    if parsed.sign == "=":
        equation = read_equation(parsed.body, schema.names, response.expression.columns, declared)
        return Plan.of(spec.model, response, Curve.of(equation, spec.constraints), roles)
    # '.' leaves out the columns that already have a part to play.
    reserved = (*roles.by, roles.cluster, *(r.name for r in (roles.weights, roles.trials) if r))
    terms = _terms(parsed, schema, response, [name for name in reserved if name])
    if declared:
        raise GoodfitError(
            f"{spec.model!r} is a linear model, which has no start values, bounds or shared "
            "parameters. Leave them out, or write it as an equation, such as 'y = a + b*x'."
        )
    return Plan.of(spec.model, response, Formula(terms), roles)


def plan_function(function: Callable[..., Any], spec: Spec, source: Source) -> Plan:
    """Columns that are not named are the function's first argument and 'y', or the only two."""
    predictor, params = functions.signature_of(function, spec.declared)
    named = predictor.casefold() in map(str.casefold, source.names)
    try:
        columns = tuple(map(source.find, spec.x or (predictor if named else "x",)))
        others = [n for n in source.names if n not in columns and not isinstance(n, Passed)]
        response = source.find(spec.y or (others[0] if len(others) == 1 else "y"))
    except GoodfitError as error:
        raise GoodfitError(f"{error} With a function, name the columns in x= and y=.") from None
    text = f"{response} = {spec.model}({', '.join((*columns, *params))})"
    form = trace(function, columns, params)
    bind = _bind_form.__wrapped__ if form.is_opaque else _bind_form
    return _started(
        bind(text, response, form, spec.roles, spec.constraints, source.names), spec, function
    )


@lru_cache(maxsize=256)
def _bind_form(
    text: str,
    response: str,
    form: Form,
    roles: Roles,
    constraints: Constraints,
    names: tuple[str, ...],
) -> Plan:
    return Plan.of(
        text, variables.column_variable(response), Curve.of(form, constraints), select(roles, names)
    )


@lru_cache(maxsize=64)
def plan_matrix(intercept: bool, roles: Roles, names: tuple[str, ...]) -> Plan:
    """Return the plan of the column "y" on the matrix "X"."""
    text, response = "y ~ X" if intercept else "y ~ 0 + X", variables.column_variable("y")
    return Plan.of(text, response, GivenMatrix("X", intercept), select(roles, names))


def plan_columns(
    response: str, columns: Sequence[str], intercept: bool, roles: Roles, source: Source
) -> Plan:
    """The columns are a design already, so those of true and false are not recoded."""
    terms = Terms(
        [(column_term(Schema(source), name, truths=False),) for name in columns], intercept
    )
    text = f"{response} ~ {'' if intercept else '0 + '}."
    return Plan.of(
        text, variables.column_variable(response), Formula(terms), select(roles, source.names)
    )


def mentioned_in(model: Any) -> list[str]:
    """Return the names in a model string, some of which are columns."""
    if not isinstance(model, str):
        raise GoodfitError(
            f"The model is a {type(model).__name__}. Give a string such as 'y ~ x' or "
            "'y = a*exp(b*x)', or a function f(x, a, b), and then the data."
        )
    return _names_in(model)


@lru_cache(maxsize=256)
def _names_in(text: str) -> list[str]:
    parsed = _parsed(text)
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


def _response(node: Node, columns: tuple[str, ...]) -> Numeric:
    response = variables.numeric(node, lambda name: find_column(name, columns))
    if not response.expression.columns:
        raise node.error("The left side must be a column, or a transform of one.")
    return response


def column_term(source: Schema, column: str, truths: bool = True) -> Variable:
    if (kind := source.kind(column)) is ColumnKind.LABEL:
        return variables.Factor(column, column)
    return replace(variables.column_variable(column), truth=truths and kind is ColumnKind.TRUTH)


def _terms(
    parsed: ModelText, source: Schema, response: Numeric, reserved: Collection[str]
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
