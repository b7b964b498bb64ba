"""The columns of a linear model, made a piece at a time."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar

import numpy as np

from goodfit.data.chunk import Chunk, Columns
from goodfit.data.numbers import as_floats, origin_of
from goodfit.data.rows import Observations
from goodfit.kernels.compiled import Floats
from goodfit.models import variables
from goodfit.models.encodings import Encoding, Levels, Number, Powers, Splines, learn
from goodfit.models.formula import MOST_COLUMNS, Terms, too_wide

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Term:
    name: str
    variables: frozenset[str]
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Product:
    """A term's encodings, each with a column for every level (`full`) or with contrasts."""

    parts: tuple[tuple[Encoding, bool], ...]

    @property
    def name(self) -> str:
        return ":".join(encoding.name for encoding, _ in self.parts)

    @property
    def origin(self) -> float:
        (encoding, _), *others = self.parts
        return encoding.quantity.origin if isinstance(encoding, Number) and not others else 0.0

    def term(self) -> Term:
        names = [[e.name + suffix for suffix in e.suffixes(full)] for e, full in self.parts]
        columns = tuple(":".join(combination) for combination in _crossed(names))
        return Term(self.name, frozenset(encoding.name for encoding, _ in self.parts), columns)

    def columns(self, chunk: Chunk) -> Sequence[Any]:
        if self.origin and isinstance(encoding := self.parts[0][0], Number):
            return [encoding.quantity.from_origin(chunk)]
        columns = [encoding.columns(chunk, full) for encoding, full in self.parts]
        return [reduce(np.multiply, combination) for combination in _crossed(columns)]


def _crossed(lists: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """Return every combination, the first list varying fastest, as in R."""
    return [combination[::-1] for combination in itertools.product(*lists[::-1])]


@dataclass(frozen=True)
class FormulaDesign:
    formula: Terms[variables.Variable]
    products: tuple[Product, ...]

    @classmethod
    def learn(cls, formula: Terms[variables.Variable], rows: Observations) -> "FormulaDesign":
        used = dict.fromkeys(variable for term in formula.terms for variable in term)
        encodings = {variable: learn(variable, rows) for variable in used}
        products, width = [], int(formula.intercept)
        spanned: list[set[variables.Variable]] = [set()] if formula.intercept else []
        for term in formula.terms:
            parts = []
            for variable in term:
                spans = _is_spanned({*term} - {variable}, spanned)
                parts.append((encodings[variable], variables.is_factor(variable) and not spans))
            products.append(Product(tuple(parts)))
            spanned.append(set(term))
            width += math.prod(len(encoding.suffixes(full)) for encoding, full in parts)
            if width > MOST_COLUMNS:
                raise too_wide(products[-1].name, f"{width:,}")
        return cls(formula, tuple(products))

    def relearn(self, rows: Observations) -> "FormulaDesign":
        return FormulaDesign.learn(self.formula, rows)

    def free_of_references(self) -> "FormulaDesign":
        """Return the same model such that no term's columns lean on those of a sibling term.

        In a:b + a:c, c gets contrasts only because a:b happens to span a.
        """
        present = [set(term) for term in self.formula.terms] + [set()]
        products = []
        for term, product in zip(self.formula.terms, self.products, strict=True):
            leans = [variables.is_factor(v) and {*term} - {v} not in present for v in term]
            parts = zip(product.parts, leans, strict=True)
            products.append(Product(tuple((e, full or lean) for (e, full), lean in parts)))
        return FormulaDesign(self.formula, tuple(products))

    @property
    def learns_span(self) -> bool:
        """Whether the span of the columns depends on the rows that they were learnt from."""
        return any(
            _moves_span(encoding, self.intercept and len(product.parts) == 1)
            for product in self.products
            for encoding, _ in product.parts
        )

    @property
    def factors(self) -> list[Levels]:
        encodings = (encoding for product in self.products for encoding, _ in product.parts)
        return list({e.name: e for e in encodings if isinstance(e, Levels)}.values())

    @property
    def intercept(self) -> bool:
        return self.formula.intercept

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(product.term() for product in self.products)

    @cached_property
    def origins(self) -> Floats:
        pairs = zip(self.products, self.terms, strict=True)
        return np.array([product.origin for product, term in pairs for _ in term.columns])

    @property
    def predictors(self) -> Columns:
        return columns_of(self.formula)

    def matrix(self, chunk: Chunk) -> Floats:
        """Return a row for each column of the design but the intercept, less its origin."""
        matrix = np.empty((len(self.origins), len(chunk)))
        columns = (column for product in self.products for column in product.columns(chunk))
        for target, column in zip(matrix, columns, strict=True):
            target[:] = column
        return matrix


def _moves_span(encoding: Encoding, beside_constant: bool) -> bool:
    """Beside a constant, a term that is only centred or made orthogonal spans the same."""
    if isinstance(encoding, Levels | Splines):
        return isinstance(encoding, Splines)
    if beside_constant and encoding.name.startswith(("center(", "scale(", "poly(")):
        return False
    return bool(encoding.quantity.statistics or (isinstance(encoding, Powers) and encoding.norms))


def _is_spanned(rest: set[variables.Variable], earlier: list[set[variables.Variable]]) -> bool:
    """Return whether an earlier term contains `rest`, and otherwise only factors."""
    return any(rest <= term and all(map(variables.is_factor, term - rest)) for term in earlier)


def columns_of(formula: Terms[variables.Variable]) -> Columns:
    values: dict[str, None] = {}
    labels: dict[str, None] = {}
    for variable in (variable for term in formula.terms for variable in term):
        if isinstance(variable, variables.Factor):
            labels[variable.column] = None
        else:
            numeric = variable if isinstance(variable, variables.Numeric) else variable.of
            values.update(dict.fromkeys(numeric.expression.columns))
    return Columns(tuple(values), tuple(labels))


@dataclass(frozen=True)
class MatrixDesign:
    """The caller's own matrix, which is read in place."""

    name: str
    intercept: bool
    origins: Floats

    factors: ClassVar[Sequence[Levels]] = ()
    learns_span: ClassVar[bool] = False

    @classmethod
    def learn(cls, name: str, intercept: bool, rows: Observations) -> "MatrixDesign":
        first = rows.survey.firsts.values[name]
        columns = first.reshape(len(first), -1).T
        if len(columns) + intercept > MOST_COLUMNS:
            raise too_wide(name, f"{len(columns) + intercept:,}")
        exact = first.dtype == np.float64
        return cls(name, intercept, np.array([0.0 if exact else origin_of(c) for c in columns]))

    def relearn(self, rows: Observations) -> "MatrixDesign":
        return self

    def free_of_references(self) -> "MatrixDesign":
        return self

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        names = [f"x{place + 1}" for place in range(len(self.origins))]
        return tuple(Term(name, frozenset([name]), (name,)) for name in names)

    @property
    def predictors(self) -> Columns:
        return Columns((self.name,))

    def matrix(self, chunk: Chunk) -> Floats:
        columns = chunk.values[self.name].reshape(len(chunk), len(self.origins)).T
        if self.origins.any():
            return np.array([as_floats(*pair) for pair in zip(columns, self.origins, strict=True)])
        return np.require(as_floats(columns), requirements="A")


Design = FormulaDesign | MatrixDesign


def names_of(design: Design) -> tuple[str, ...]:
    names = [INTERCEPT] * design.intercept + [
        name for term in design.terms for name in term.columns
    ]
    if len(set(names)) < len(names):
        # A column called Intercept, or one factor under two codings.
        names = [name + "'" * names[:place].count(name) for place, name in enumerate(names)]
    return tuple(names)
