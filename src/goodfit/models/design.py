"""The columns of a linear model, made a piece at a time."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any, cast

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.numbers import FLOAT, as_floats, origin_of
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError
from goodfit.frozen import lazy
from goodfit.models import variables
from goodfit.models.encodings import Encoding, Levels, Number, Powers, Splines, learn
from goodfit.models.formula import MOST_COLUMNS, Terms, too_wide
from goodfit.models.mean import MeanFunction
from goodfit.models.quantity import Quantity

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
        encoding, full = self.parts[0]
        if len(self.parts) == 1:
            measured = isinstance(encoding, Number) and not full and encoding.quantity
            return [measured.from_origin(chunk)] if measured else encoding.columns(chunk, full)
        columns = [encoding.columns(chunk, full) for encoding, full in self.parts]
        return [reduce(np.multiply, combination) for combination in _crossed(columns)]


def _crossed(lists: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """Return every combination, the first list varying fastest, as in R."""
    return [combination[::-1] for combination in itertools.product(*lists[::-1])]


class Design(MeanFunction):
    intercept: bool
    origins: Floats  # what `matrix` subtracts from each column

    kind = "linear"
    factors: Sequence[Levels] = ()
    offsets: tuple[Quantity, ...] = ()

    @property
    @abstractmethod
    def terms(self) -> tuple[Term, ...]: ...

    @abstractmethod
    def matrix(self, chunk: Chunk) -> Floats:
        """Return a row for each column of the design but the intercept, less its origin."""

    def relearn(self, rows: Rows) -> "Design":
        return self

    def with_terms(self, kept: Iterable[bool], intercept: bool) -> "Design":
        raise GoodfitError("This needs the model's terms. Fit it from a formula.")

    def free_of_references(self) -> "Design":
        return self

    def offset(self, chunk: Chunk) -> Any:
        return sum((quantity(chunk) for quantity in self.offsets), 0.0)

    def of_group(self, group: int) -> "Design":
        """Return the same columns, with a nested factor's named after that group's levels."""
        return self

    @lazy
    def params(self) -> tuple[str, ...]:
        names = [INTERCEPT] * self.intercept + [n for term in self.terms for n in term.columns]
        if len(set(names)) < len(names):
            # A column called Intercept, or one factor under two codings.
            names = [name + "'" * names[:place].count(name) for place, name in enumerate(names)]
        return tuple(names)

    def jacobian(self, chunk: Chunk, params: Floats) -> Floats:
        constant = np.ones((int(self.intercept), len(chunk)))
        return np.vstack([constant, self.matrix(chunk) + self.origins[:, None]])

    @property
    def is_straight(self) -> bool:
        names = (name for term in self.terms for name in term.variables)
        return not any(
            name.startswith(("log", "ln(")) and name not in self.predictors.names for name in names
        )


@dataclass(eq=False)
class FormulaDesign(Design):
    formula: Terms[variables.Variable]
    intercept: bool
    products: tuple[Product, ...]
    offsets: tuple[Quantity, ...] = ()

    def __post_init__(self) -> None:
        pairs = zip(self.products, self.terms, strict=True)
        self.origins = np.array([product.origin for product, term in pairs for _ in term.columns])
        encodings = [encoding for product in self.products for encoding, _ in product.parts]
        self.factors = list({e.name: e for e in encodings if isinstance(e, Levels)}.values())
        self.learns_span = any(
            _moves_span(encoding, self.intercept and len(product.parts) == 1)
            for product in self.products
            for encoding, _ in product.parts
        )

    def relearn(self, rows: Rows) -> "FormulaDesign":
        return Formula(self.formula._replace(intercept=self.intercept)).learn(rows)

    def with_terms(self, kept: Iterable[bool], intercept: bool) -> "FormulaDesign":
        """Return the design of some of the terms, coded as they are here."""
        return replace(
            self, intercept=intercept, products=tuple(itertools.compress(self.products, kept))
        )

    def of_group(self, group: int) -> "FormulaDesign":
        if not any(factor.nesting for factor in self.factors):
            return self
        products = (
            Product(
                tuple(
                    (e.of_group(group) if isinstance(e, Levels) else e, full) for e, full in p.parts
                )
            )
            for p in self.products
        )
        return replace(self, products=tuple(products))

    def free_of_references(self) -> "FormulaDesign":
        """Return the same model such that no term's columns lean on those of a sibling term.

        In a:b + a:c, c gets contrasts only because a:b happens to span a.
        """
        terms = [term for term in self.formula.terms if not _is_offset(term)]
        present, products = [*map(set, terms), set()], []
        for term, product in zip(terms, self.products, strict=True):
            leans = [variables.is_factor(v) and {*term} - {v} not in present for v in term]
            parts = zip(product.parts, leans, strict=True)
            products.append(Product(tuple((e, full or lean) for (e, full), lean in parts)))
        return replace(self, products=tuple(products))

    def is_defined(self, chunk: Chunk) -> Bools:
        parts = (encoding for product in self.products for encoding, _ in product.parts)
        quantities = [*self.offsets, *(e.quantity for e in parts if not isinstance(e, Levels))]
        values = [quantity.unchecked(chunk) for quantity in quantities]
        return np.asarray(np.isfinite(np.reshape(values, (-1, len(chunk)))).all(axis=0))

    @lazy
    def terms(self) -> tuple[Term, ...]:
        return tuple(product.term() for product in self.products)

    @property
    def predictors(self) -> Columns:
        return columns_of(self.formula)

    def matrix(self, chunk: Chunk) -> Floats:
        matrix = np.empty((len(self.origins), len(chunk)))
        place = 0
        for product in self.products:
            for column in product.columns(chunk):
                matrix[place] = column
                place += 1
        return matrix


def _moves_span(encoding: Encoding, beside_constant: bool) -> bool:
    """Beside a constant, a term that is only centred or made orthogonal spans the same."""
    if isinstance(encoding, Levels | Splines):
        return isinstance(encoding, Splines)
    if beside_constant and encoding.name.startswith(("center(", "scale(", "poly(")):
        return False
    return bool(encoding.quantity.statistics or (isinstance(encoding, Powers) and encoding.norms))


def _is_offset(term: tuple[variables.Variable, ...]) -> bool:
    found = any(isinstance(variable, variables.Offset) for variable in term)
    if found and len(term) > 1:
        raise GoodfitError("offset() has no coefficient, so it cannot interact. Add it on its own.")
    return found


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


@dataclass(eq=False)
class MatrixDesign(Design):
    """The caller's own matrix, which is read in place."""

    name: str
    intercept: bool
    origins: Floats

    @lazy
    def terms(self) -> tuple[Term, ...]:
        names = [f"x{place + 1}" for place in range(len(self.origins))]
        return tuple(Term(name, frozenset([name]), (name,)) for name in names)

    @property
    def predictors(self) -> Columns:
        return Columns((self.name,))

    def matrix(self, chunk: Chunk) -> Floats:
        values = chunk.values[self.name]
        columns = values.T if values.ndim == 2 else values[None]
        if columns.dtype != FLOAT and self.origins.any():
            return np.array([as_floats(*pair) for pair in zip(columns, self.origins, strict=True)])
        columns = as_floats(columns)
        return columns if columns.flags.aligned else columns.copy()


class Formula:
    """Terms that have yet to see the rows."""

    def __init__(self, terms: Terms[variables.Variable]) -> None:
        self._terms, self.predictors = terms, columns_of(terms)
        self._variables = tuple(dict.fromkeys(v for term in terms.terms for v in term))
        # Most data give the encodings that the last did, and then the same design serves.
        self._last: tuple[list[Encoding], FormulaDesign] | None = None

    def learn(self, rows: Rows) -> FormulaDesign:
        encodings, last = [learn(variable, rows) for variable in self._variables], self._last
        if last is None or last[0] != encodings:
            last = self._last = (
                encodings,
                self._design(dict(zip(self._variables, encodings, strict=True))),
            )
        return last[1]

    def _design(self, encodings: dict[variables.Variable, Encoding]) -> FormulaDesign:
        formula = self._terms
        products, width = [], int(formula.intercept)
        spanned: list[set[variables.Variable]] = [set()] if formula.intercept else []
        offsets = [
            cast(Number, encodings[term[0]]).quantity for term in formula.terms if _is_offset(term)
        ]
        for term in (term for term in formula.terms if not _is_offset(term)):
            parts = []
            for variable in term:
                spans = _is_spanned({*term} - {variable}, spanned)
                parts.append((encodings[variable], variables.is_factor(variable) and not spans))
            products.append(Product(tuple(parts)))
            spanned.append(set(term))
            width += math.prod(len(encoding.suffixes(full)) for encoding, full in parts)
            if width > MOST_COLUMNS:
                raise too_wide(products[-1].name, f"{width:,}")
        return FormulaDesign(formula, formula.intercept, tuple(products), tuple(offsets))


@dataclass(frozen=True)
class GivenMatrix:
    """The name of a matrix that has yet to be seen."""

    name: str
    intercept: bool

    @property
    def predictors(self) -> Columns:
        return Columns((self.name,))

    def learn(self, rows: Rows) -> MatrixDesign:
        first = rows.counts.examples.values[self.name][:1]
        if (width := first.size) + self.intercept > MOST_COLUMNS:
            raise too_wide(self.name, f"{width + self.intercept:,}")
        exact = first.dtype == FLOAT
        origins = (0.0,) * width if exact else tuple(map(origin_of, first.reshape(-1, width).T))
        return _matrix_design(self.name, self.intercept, origins)


@lru_cache(maxsize=64)
def _matrix_design(name: str, intercept: bool, origins: tuple[float, ...]) -> MatrixDesign:
    return MatrixDesign(name, intercept, np.array(origins))
